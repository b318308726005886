"""Which engine opens, with the machine's devices stood in for."""

import pytest

from grainless.gpu import Denoiser, GrainlessError, backends
from grainless.gpu.cpu import engine as cpu_engine
from grainless.gpu.engine import EngineUnavailableError
from grainless.gpu.vulkan import devices
from grainless.gpu.vulkan import engine as vulkan_engine
from grainless.gpu.vulkan.devices import VulkanDevice


def refusing(reason):
    def refuse(*_arguments, **_options):
        raise EngineUnavailableError(reason)

    return refuse


@pytest.fixture
def machine(monkeypatch):
    def fit(*, nvidia, vulkan_hardware):
        monkeypatch.setattr(backends, "has_nvidia_gpu", lambda: nvidia)
        monkeypatch.setattr(devices, "list_devices", lambda: (VulkanDevice("a device", vulkan_hardware),))
        monkeypatch.setattr(backends, "_open_cuda", lambda device: "cuda")
        monkeypatch.setattr(vulkan_engine, "VulkanEngine", lambda device, **options: "vulkan")
        monkeypatch.setattr(cpu_engine, "CpuEngine", lambda thread_count: "cpu")

    return fit


@pytest.mark.parametrize(
    ("nvidia", "vulkan_hardware", "chosen"), [(True, True, "cuda"), (False, True, "vulkan"), (False, False, "cpu")]
)
def test_auto_prefers_cuda_then_a_real_gpu(machine, nvidia, vulkan_hardware, chosen):
    machine(nvidia=nvidia, vulkan_hardware=vulkan_hardware)
    notices = []
    assert (backends.open_engine("auto", None, notices), notices) == (chosen, [])


def test_auto_says_why_it_passed_over_a_gpu_and_a_named_backend_fails(machine, monkeypatch):
    machine(nvidia=True, vulkan_hardware=False)
    monkeypatch.setattr(backends, "_open_cuda", refusing("the known answer is wrong"))
    notices = []
    assert backends.open_engine("auto", None, notices) == "cpu"
    assert notices == ["not using CUDA: the known answer is wrong"]
    with pytest.raises(GrainlessError, match="known answer"):
        Denoiser(backend="cuda")


def test_an_unused_gpu_names_the_extra(machine, monkeypatch):
    machine(nvidia=True, vulkan_hardware=False)
    monkeypatch.setattr(backends.importlib.util, "find_spec", lambda name: None)
    assert "`cuda` extra" in backends.unused_gpu_hint()


def test_ncnn_serves_where_the_kernel_was_not_built(monkeypatch):
    monkeypatch.setattr(cpu_engine, "instruction_sets", refusing("the C kernel was not built"))
    with Denoiser(backend="cpu") as denoiser:
        assert isinstance(denoiser.engine, vulkan_engine.NcnnCpuEngine)
        assert "ncnn serves as the CPU engine" in denoiser.notices[0]
