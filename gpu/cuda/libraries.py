"""Loads CuPy, the CUDA runtime and cuDNN, each on first use: the rest of this folder imports without them."""

import ctypes
import importlib
import importlib.util
import sys
from functools import cache
from pathlib import Path
from typing import Any

from ..engine import EngineUnavailableError

_HOW_TO_INSTALL = "install grainless with its `cuda` extra"
# In the order in which they need each other. Older 9.x releases lack some.
_CUDNN_PARTS = ("graph", "engines_precompiled", "engines_runtime_compiled", "engines_tensor_ir", "heuristic", "ext")


def first_line(error: BaseException) -> str:
    lines = (line.strip() for line in str(error).splitlines())
    return next((line for line in lines if line.strip("=")), type(error).__name__)


def _import(module: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise EngineUnavailableError(f"{package} is not installed: {_HOW_TO_INSTALL}") from None
    except (ImportError, OSError, RuntimeError) as error:
        raise EngineUnavailableError(f"{package} does not load: {first_line(error)}") from None


@cache
def cupy() -> Any:
    return _import("cupy", "CuPy")


@cache
def cudart() -> Any:
    return _import("cuda.bindings.runtime", "cuda-bindings")


def cudnn_wheel_folder() -> Path | None:
    try:
        spec = importlib.util.find_spec("nvidia.cudnn")
    except ImportError:
        return None
    return next(map(Path, spec.submodule_search_locations or ()), None) if spec else None


def _open_cudnn() -> ctypes.CDLL:
    folder, pattern = ("bin", "cudnn{}64_9.dll") if sys.platform == "win32" else ("lib", "libcudnn{}.so.9")
    wheel = cudnn_wheel_folder()
    if wheel is None or not (wheel / folder / pattern.format("")).exists():
        return ctypes.CDLL(pattern.format(""))
    # cuDNN opens its parts by bare name, and would mix in those of another cuDNN on the library path.
    for part in _CUDNN_PARTS:
        if (path := wheel / folder / pattern.format(f"_{part}")).exists():
            ctypes.CDLL(str(path))
    return ctypes.CDLL(str(wheel / folder / pattern.format("")))


@cache
def cudnn() -> Any:
    pathfinder = _import("cuda.pathfinder", "cuda-pathfinder")
    # cuDNN opens these by bare name too, and some releases abort the whole process if cuBLASLt is not found.
    for helper in ("nvrtc", "cublasLt"):
        try:
            pathfinder.load_nvidia_dynamic_lib(helper)
        except (OSError, RuntimeError):
            raise EngineUnavailableError(f"cuDNN needs the library {helper}: {_HOW_TO_INSTALL}") from None
    try:
        library = _open_cudnn()
    except OSError as error:
        raise EngineUnavailableError(f"cuDNN 9 does not load ({first_line(error)}): {_HOW_TO_INSTALL}") from None

    pointer, integer, count = ctypes.c_void_p, ctypes.c_int, ctypes.c_int64
    for name, result, arguments in (
        ("cudnnGetVersion", ctypes.c_size_t, []),
        ("cudnnGetErrorString", ctypes.c_char_p, [integer]),
        ("cudnnGetLastErrorString", None, [pointer, ctypes.c_size_t]),
        ("cudnnCreate", integer, [pointer]),
        ("cudnnDestroy", integer, [pointer]),
        ("cudnnSetStream", integer, [pointer, pointer]),
        ("cudnnBackendCreateDescriptor", integer, [integer, pointer]),
        ("cudnnBackendDestroyDescriptor", integer, [pointer]),
        ("cudnnBackendSetAttribute", integer, [pointer, integer, integer, count, pointer]),
        ("cudnnBackendGetAttribute", integer, [pointer, integer, integer, count, pointer, pointer]),
        ("cudnnBackendFinalize", integer, [pointer]),
        ("cudnnBackendExecute", integer, [pointer, pointer, pointer]),
    ):
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library
