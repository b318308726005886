"""ncnn against the real OIDN: through Vulkan (lavapipe, where there is no GPU), and on the CPU without our kernel."""

import sys

import ncnn
import numpy as np
import pytest

from grainless.gpu import Denoiser, GrainlessError
from grainless.gpu.vulkan import devices, engine
from grainless.gpu.vulkan.devices import list_devices
from tests.gpu.test_backends import refusing
from tests.support.modes import MODES
from tests.support.oracle import FP32_TOLERANCE, oidn_denoise, relative_error

ONE_OF_EACH_SHAPE_AND_CURVE = ["rt_hdr_alb_nrm", "rt_ldr_alb_small", "rt_nrm_large", "rtlightmap_hdr"]


@pytest.fixture
def without_kernel(monkeypatch):
    monkeypatch.setattr(engine, "instruction_sets", refusing("not built"))

    def open_denoiser(quality):
        denoiser = Denoiser(quality=quality, backend="cpu")
        denoiser.engine = engine.NcnnCpuEngine()
        return denoiser

    return open_denoiser


def assert_matches_oidn(denoiser, mode, render):
    expected = oidn_denoise(*mode.images(render), quality=mode.quality, **mode.options)
    assert relative_error(denoiser(*mode.images(render), **mode.options), expected) <= FP32_TOLERANCE


@pytest.mark.parametrize("name", ONE_OF_EACH_SHAPE_AND_CURVE)
def test_vulkan_matches_oidn(name, render):
    mode = next(mode for mode in MODES if mode.name == name)
    with Denoiser(quality=mode.quality, backend="vulkan") as denoiser:
        assert_matches_oidn(denoiser, mode, render.crop(45, 70))
        assert_matches_oidn(denoiser, mode, render.crop(1, 1))
        assert denoiser.timings == {}
        assert denoiser.total_ms > 0


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.name)
def test_the_cpu_fall_back_matches_oidn(mode, render, without_kernel):
    with without_kernel(mode.quality) as denoiser:
        assert_matches_oidn(denoiser, mode, render.crop(45, 70))


@pytest.mark.parametrize("backend", ["vulkan", "without the kernel"])
def test_tiles_repair_and_feature_maps_agree_with_our_kernel(backend, render, without_kernel):
    color, albedo = render.mirrored_to(20, 300)[:2]
    color[7, 7], color[12, 200] = np.inf, 1e10
    other = Denoiser(quality="realtime", backend=backend) if backend == "vulkan" else without_kernel("realtime")
    with Denoiser(quality="realtime", backend="cpu") as ours, other:
        maps = (denoiser.feature_maps("enc_conv2", color, albedo) for denoiser in (other, ours))
        np.testing.assert_allclose(*maps, atol=1e-3)
        other.engine.max_tile_px = 0  # the smallest that the overlap allows
        assert relative_error(other(color, albedo), ours(color, albedo)) <= FP32_TOLERANCE


def test_devices_are_listed_as_ncnn_sees_them_and_software_can_be_refused():
    software = [index for index, device in enumerate(list_devices()) if not device.is_hardware]
    assert [device.name for device in list_devices()] == [
        ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())
    ]
    with pytest.raises(GrainlessError, match="software device"):
        engine.VulkanEngine(software[0], allow_software=False)
    with pytest.raises(GrainlessError, match="no Vulkan device 99"):
        Denoiser(backend="vulkan", device=99)


def test_a_mac_finds_the_moltenvk_in_ncnns_wheel(monkeypatch, tmp_path):
    bundled = tmp_path / ".dylibs" / "libMoltenVK.dylib"
    bundled.parent.mkdir()
    bundled.touch()
    monkeypatch.setattr(devices, "package_folder", {"ncnn": tmp_path}.get)
    with monkeypatch.context() as on_a_mac:
        on_a_mac.setattr(devices.ctypes, "CDLL", str)
        on_a_mac.setattr(sys, "platform", "darwin")
        opened = devices._loader()
    assert opened == str(bundled)
