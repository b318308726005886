"""Opens an engine by name, or the best one that this machine has."""

import ctypes
import importlib.util
import sys

from .cpu.cores import thread_count_for
from .engine import Engine, EngineUnavailableError


def has_nvidia_gpu() -> bool:
    """Asks the driver itself, so it answers without the `cuda` extra."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return bool(driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0)


def unused_gpu_hint() -> str | None:
    if importlib.util.find_spec("cupy") is None and has_nvidia_gpu():
        return "an NVIDIA GPU is going unused: install the `cuda` extra, grainless[cuda]"
    return None


def _open_cuda(device: int | None) -> Engine:
    from .cuda.engine import CudaEngine

    return CudaEngine(device)


def _open_vulkan(device: int | None, thread_count: int, *, allow_software: bool = True) -> Engine:
    from .vulkan.engine import VulkanEngine

    return VulkanEngine(device, allow_software=allow_software, thread_count=thread_count)


def _open_cpu(thread_count: int, notices: list[str]) -> Engine:
    from .cpu.engine import CpuEngine

    try:
        return CpuEngine(thread_count=thread_count)
    except EngineUnavailableError as error:
        from .vulkan.engine import NcnnCpuEngine

        notices.append(f"{error}; ncnn serves as the CPU engine, and is slower")
        return NcnnCpuEngine(thread_count)


def open_engine(backend: str, device: int | None, notices: list[str], threads: int | None = None) -> Engine:
    """A backend that is named opens or raises. `auto` moves on, and adds a notice where a GPU is passed over."""
    thread_count = thread_count_for(threads)
    if backend == "cuda":
        return _open_cuda(device)
    if backend == "vulkan":
        return _open_vulkan(device, thread_count)
    if backend == "cpu":
        return _open_cpu(thread_count, notices)
    if has_nvidia_gpu():
        try:
            return _open_cuda(device)
        except EngineUnavailableError as error:
            notices.append(f"not using CUDA: {error}")

    from .vulkan.devices import has_real_gpu

    if has_real_gpu():
        try:
            return _open_vulkan(device, thread_count, allow_software=False)
        except EngineUnavailableError as error:
            notices.append(f"not using Vulkan: {error}")
    return _open_cpu(thread_count, notices)
