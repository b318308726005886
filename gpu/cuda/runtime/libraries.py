"""Loads CuPy, CUDA's libraries and cuDNN, each on first use: the rest of this folder imports without them."""

import ctypes
import importlib
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from ...engine import EngineUnavailableError
from ...packages import package_folder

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
    module = _import("cupy", "CuPy")
    # CuPy 13 opens NVRTC by its bare name, which finds the wheel's only if that is loaded already.
    _open_helper("CuPy", "nvrtc")
    return module


@cache
def cudart() -> Any:
    return _import("cuda.bindings.runtime", "cuda-bindings")


@cache
def driver() -> Any:
    return _import("cuda.bindings.driver", "cuda-bindings")


@cache
def nvrtc() -> Any:
    return _import("cuda.bindings.nvrtc", "cuda-bindings")


def cudnn_wheel_folder() -> Path | None:
    return package_folder("nvidia.cudnn")


def _cudnn_name(part: str = "") -> str:
    return f"cudnn{part}64_9.dll" if sys.platform == "win32" else f"libcudnn{part}.so.9"


def _cudnn_folder() -> Path | None:
    """PyTorch's own comes first: a process can hold only one cuDNN, and PyTorch needs its release exactly.

    It has one on Windows. On Linux it depends on NVIDIA's wheel, as we do.
    """
    places = (package_folder("torch"), "lib"), (cudnn_wheel_folder(), "bin" if sys.platform == "win32" else "lib")
    return next((root / inner for root, inner in places if root and (root / inner / _cudnn_name()).exists()), None)


def _open_cudnn(folder: Path | None) -> ctypes.CDLL:
    if folder is None:
        return ctypes.CDLL(_cudnn_name())
    if sys.platform == "win32":
        # For the parts that it opens later, such as cudnn_cnn. Some ways of loading a DLL heed only PATH.
        os.add_dll_directory(str(folder))
        os.environ["PATH"] = os.pathsep.join(filter(None, [os.environ.get("PATH"), str(folder)]))
    # cuDNN opens its parts by bare name, and would mix in those of another cuDNN on the library path.
    for part in _CUDNN_PARTS:
        if (path := folder / _cudnn_name(f"_{part}")).exists():
            ctypes.CDLL(str(path))
    return ctypes.CDLL(str(folder / _cudnn_name()))


def _open_helper(user: str, name: str, beside: Path | None = None) -> None:
    """PyTorch for Windows keeps cuBLASLt beside its cuDNN."""
    try:
        if beside and (bundled := sorted(beside.glob(f"{name}64_*.dll"))):
            ctypes.CDLL(str(bundled[-1]))
        else:
            _import("cuda.pathfinder", "cuda-pathfinder").load_nvidia_dynamic_lib(name)
    except (OSError, RuntimeError):
        raise EngineUnavailableError(f"{user} needs the library {name}: {_HOW_TO_INSTALL}") from None


@cache
def cudnn() -> Any:
    folder = _cudnn_folder()
    # cuDNN opens these by bare name too, and some releases abort the whole process if cuBLASLt is not found.
    _open_helper("cuDNN", "nvrtc")  # never PyTorch's: it must be the one that CuPy and the bindings use
    _open_helper("cuDNN", "cublasLt", folder)
    try:
        library = _open_cudnn(folder)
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
