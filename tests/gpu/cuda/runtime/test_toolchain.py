"""What the real cuDNN, NVRTC and CuPy can say with no GPU."""

import ctypes
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from grainless.gpu.cuda import best, convergence, probe, temporal
from grainless.gpu.cuda.ops import launch
from grainless.gpu.cuda.ops.cudnn_conv import WORKSPACE_BYTES, CudnnCandidates
from grainless.gpu.cuda.ops.steps import Convolve, forms_of, layer_steps
from grainless.gpu.cuda.runtime import cudnn, libraries
from grainless.gpu.cuda.runtime.api import Stream
from grainless.gpu.engine import EngineUnavailableError
from grainless.gpu.network import build_network
from grainless.weights.catalogue import CATALOGUE
from grainless.weights.store import WeightStore
from grainless.weights.tza import read_tza
from tests.gpu.cuda.stand_in.cudnn import ARCHITECTURES
from tests.gpu.cuda.support import needs_oidn, random_network


@pytest.fixture(scope="module")
def convolutions():
    """Of every layer of every model, in every form: at 1080p, at the smallest size, and in the largest tile."""
    networks = [build_network(read_tza(WeightStore().find(name)), name) for name in CATALOGUE]
    networks += [random_network((8, 16, 24) * 5)]
    layers = {
        (layer.weight.shape, layer.source_channels, layer.level): layer for each in networks for layer in each.layers
    }
    return {
        step.convolution
        for layer in layers.values()
        for form in forms_of(layer)
        for size in ((1088, 1920), (16, 16), (2176, 3840))
        for step in layer_steps(layer, form, *size)
        if isinstance(step, Convolve)
    }


@needs_oidn
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_cudnn_plans_every_layer_on_tensor_cores(install_stand_in, convolutions, architecture):
    install_stand_in(architecture)
    handle = cudnn.Handle(Stream())
    for convolution in convolutions:
        candidates = CudnnCandidates(handle, convolution)
        plan = candidates.at(0)
        assert plan, (convolution, candidates.last_refusal)
        assert plan.on_tensor_cores and plan.workspace_bytes <= WORKSPACE_BYTES, convolution


def test_constants_are_those_of_cudnns_header(cuda_extra):
    header = (libraries.cudnn_wheel_folder() / "include" / "cudnn_graph.h").read_text()
    stated = {
        name: int(value) for name, value in re.findall(r"CUDNN_(\w+)(?: CUDNN_DEPRECATED_ENUM)? *= *(\d+)", header)
    }
    # Older headers leave the members of these two to be counted.
    for enumeration in ("cudnnBackendAttributeType_t", "cudnnBackendDescriptorType_t", "cudnnBackendNumericalNote_t"):
        members = re.findall(r"^ *CUDNN_(\w+)", re.search(rf"{{([^{{}}]*)}} {enumeration}", header)[1], re.MULTILINE)
        stated = {name: index for index, name in enumerate(members)} | stated
    ours = {name: value for name, value in vars(cudnn).items() if name.isupper() and isinstance(value, int)}
    ours |= {f"BACKEND_{kind.name}_DESCRIPTOR": kind for kind in cudnn.Kind}
    ours |= {f"TYPE_{kind.name}": kind for kind in cudnn.Type}
    ours |= {f"ATTR_{name}": value for name, (value, _) in cudnn.ATTRIBUTES.items()}
    assert ours == {name: stated[name] for name in ours}


def test_cudnn_is_called_with_the_types_in_its_header(real_cudnn):
    """ctypes would cut a pointer to 32 bits without a word, which goes unnoticed while the heap lies low."""
    header = (libraries.cudnn_wheel_folder() / "include" / "cudnn_graph.h").read_text()
    code = "".join(path.read_text(encoding="utf-8") for path in Path(cudnn.__file__).parents[1].rglob("*.py"))
    names = set(re.findall(r'(?:call\("|[.])(cudnn[A-Z]\w+)', code))
    assert len(names) > 10
    for name in names:
        stated = [
            each for each in re.search(rf"CUDNNWINAPI\s+{name}\(([^)]*)\)", header)[1].split(",") if each != "void"
        ]
        sizes = [8 if re.search(r"\*|Handle_t|Descriptor_t|Stream_t|64_t|size_t", each) else 4 for each in stated]
        assert [ctypes.sizeof(kind) for kind in getattr(real_cudnn, name).argtypes] == sizes, name


def _layout_assertions(module):
    """C++ that compiles only if each field of each kernel's argument lies where NumPy packs it."""

    def fields(layout, path="", start=0):
        for name, (kind, offset) in layout.fields.items():
            if kind.names:
                yield from fields(kind, f"{path}{name}.", start + offset)
            elif kind.shape:
                for place, index in enumerate(np.ndindex(kind.shape)):
                    element = path + name + "".join(f"[{at}]" for at in index)
                    yield element, start + offset + place * kind.base.itemsize, kind.base
            else:
                yield path + name, start + offset, kind

    for kernel, layout in module.ARGUMENTS.items():
        struct = re.search(rf"\b{kernel}\(const (\w+) a\)", module.source_text())[1]
        yield f"static_assert(sizeof({struct}) == {layout.itemsize});"
        for path, offset, kind in fields(layout):
            member = f"(({struct}*)0)->{path}"
            yield f'static_assert(__INTADDR__(&{member}) == {offset} && sizeof({member}) == {kind.itemsize}, "{path}");'
            yield f'static_assert(is_float<decltype(+{member})> == {int(kind.kind == "f")}, "{path}");'


def _compile(source, architecture):
    """With CuPy's options. test_real_cupy.py goes through CuPy itself."""
    from cuda.bindings import nvrtc

    options = [*launch.COMPILE_OPTIONS, "-ftz=true", "--device-as-default-execution-space", f"-arch=sm_{architecture}"]
    options += ["--ptxas-options=-v"]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    outputs = []
    for kind in ("ProgramLog", "PTX", "CUBIN"):
        outputs.append(bytes(getattr(nvrtc, f"nvrtcGet{kind}Size")(program)[1] or 1))
        getattr(nvrtc, f"nvrtcGet{kind}")(program, outputs[-1])
        assert not status, outputs[0].decode()
    nvrtc.nvrtcDestroyProgram(program)
    return outputs[0].decode(), outputs[1].decode(), outputs[2]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("module", [launch, temporal, best, convergence], ids=["frame", "blend", "best", "convergence"])
def test_nvrtc_compiles_every_kernel(cuda_extra, module, architecture):
    traits = "template <class> constexpr bool is_float = false; template <> constexpr bool is_float<float> = true;"
    log, ptx, cubin = _compile("\n".join([module.source_text(), traits, *_layout_assertions(module)]), architecture)
    assert "warning" not in log and cubin.startswith(b"\x7fELF")
    kernels = {body.partition("(")[0]: body for body in ptx.split(".entry ")[1:]}
    assert sorted(kernels) == sorted(module.ARGUMENTS)
    for name in kernels.keys() & {"pool", "join", "encode"}:
        assert re.search(r"ld\.global(\.nc)?\.v4", kernels[name]), f"{name} does not load 16 bytes at once"
        assert set(re.findall(r"st\.global\.(\w+)", kernels[name])) == {"v4"}, f"{name} has a narrow store"


# CuPy's Stream complains as it is deleted if it could not be made.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_the_real_cupy_takes_our_calls(cuda_extra):
    """With no driver each call must get as far as asking for one."""
    cupy = libraries.cupy()
    module = cupy.RawModule(code=launch.source_text(), options=launch.COMPILE_OPTIONS)
    assert hasattr(cupy.cuda.Stream, "__enter__") and hasattr(cupy.cuda.Stream.null, "ptr")
    assert issubclass(cupy.cuda.memory.OutOfMemoryError, MemoryError)
    assert issubclass(cupy.cuda.driver.CUDADriverError, RuntimeError)
    for use in (
        lambda: module.get_function("pool"),
        lambda: cupy.cuda.Stream(non_blocking=True),
        lambda: cupy.cuda.get_current_stream().ptr,
        lambda: cupy.empty((1, 1, 3), "float32"),
        lambda: cupy.get_default_memory_pool().free_all_blocks(),
    ):
        try:
            use()
        except RuntimeError as error:
            assert re.search("cudaErrorInsufficientDriver|cudaErrorNoDevice", str(error))


@pytest.mark.parametrize("absent", ["nvrtc", "cublasLt"])
def test_cudnn_is_not_started_without_a_library_that_it_needs(cuda_extra, monkeypatch, absent):
    from cuda import pathfinder

    def load(name):
        if name == absent:
            raise pathfinder.DynamicLibNotFoundError(name)

    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", load)
    with pytest.raises(EngineUnavailableError, match=absent):
        libraries.cudnn.__wrapped__()


def test_no_package_of_the_cuda_extra_can_move_to_another_cuda():
    project = tomllib.loads((Path(__file__).parents[4] / "pyproject.toml").read_text(encoding="utf-8"))
    wanted = [text.partition(";")[0] for text in project["project"]["optional-dependencies"]["cuda"]]
    assert any(text.startswith("nvidia-cublas") for text in wanted)
    assert [text for text in wanted if not re.search(r"cu(da)?13|<14", text)] == []


def test_probe_names_what_it_finds(stand_in):
    found = probe.describe()
    assert found.pop("cudnn").startswith("9.")
    assert found == {"driver": "CUDA 12.9", "cupy": "stand-in", "card": "Stand-in (sm_86)"}


def test_probe_never_raises(monkeypatch):
    for name in ("cupy", "cudart", "cudnn"):
        monkeypatch.setattr(libraries, name, lambda: 1 / 0)
    assert probe.describe() == dict.fromkeys(["driver", "cupy", "cudnn", "card"])
