"""A call's arrays as our kernels see them: where each lies, its layout, and the stream that its owner works on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...engine import Job
from . import libraries
from .api import OutOfMemoryError

ABSENT = (0, 0, 0, 0, 0, 0)
_LEGACY_DEFAULT_STREAM = 1  # as arrays name it; a stream object gives 0


@dataclass(frozen=True)
class DeviceImage:
    """(height, width, channels) in the GPU's memory, which it does not own. Any CUDA library can take it."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    stream: int | None = None

    @classmethod
    def packed(cls, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> "DeviceImage":
        pixel_bytes = shape[2] * dtype.itemsize
        return cls(address, shape, (shape[1] * pixel_bytes, pixel_bytes, dtype.itemsize), dtype)

    @classmethod
    def of(cls, array: Any) -> "DeviceImage":
        interface = array.__cuda_array_interface__
        address, shape, dtype = int(interface["data"][0]), tuple(interface["shape"]), np.dtype(interface["typestr"])
        strides = tuple(interface.get("strides") or cls.packed(address, shape, dtype).strides)
        if any(size % dtype.itemsize for size in (address, *strides)):
            raise ValueError(f"a CUDA array of {dtype} must be aligned to {dtype.itemsize} bytes")
        return cls(address, shape, strides, dtype, interface.get("stream"))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        layout = {"shape": self.shape, "strides": self.strides, "typestr": self.dtype.str}
        return {"version": 3, "data": (self.address, False), "stream": self.stream, **layout}

    @property
    def argument(self) -> tuple[int, ...]:
        """The kernels' struct Image."""
        row_bytes, pixel_bytes, channel_bytes = self.strides
        is_half = self.dtype.itemsize == 2
        is_float4 = not is_half and (pixel_bytes, channel_bytes) == (16, 4) and (self.address | row_bytes) % 16 == 0
        return self.address, *self.strides, is_half, is_float4

    def thinned(self, step_px: int) -> "DeviceImage":
        """`[::step_px, ::step_px]`."""
        (height, width, channels), (row_bytes, pixel_bytes, channel_bytes) = self.shape, self.strides
        shape = -(-height // step_px), -(-width // step_px), channels
        return replace(self, shape=shape, strides=(row_bytes * step_px, pixel_bytes * step_px, channel_bytes))

    def _extent(self) -> tuple[int, int]:
        reaches = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        low, high = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
        return self.address + low, self.address + high + self.dtype.itemsize

    def may_overlap(self, other: "DeviceImage") -> bool:
        (start, end), (other_start, other_end) = self._extent(), other._extent()
        return start < other_end and other_start < end


def check_device(addresses: Iterable[int], device: int) -> None:
    """A kernel that reads another GPU's memory would end the whole context."""
    cudart = libraries.cudart()
    for address in addresses:
        status, memory = cudart.cudaPointerGetAttributes(address)
        if not status and memory.device != device and memory.type == cudart.cudaMemoryType.cudaMemoryTypeDevice:
            raise ValueError(f"an array is on CUDA device {memory.device}, but the denoiser is on device {device}")


def caller_stream(given: Any = None) -> int:
    """CuPy's current stream, unless one is given."""
    handle = libraries.cupy().cuda.get_current_stream().ptr if given is None else stream_handle(given)
    return handle or _LEGACY_DEFAULT_STREAM


def stream_handle(stream: Any) -> int:
    """Of a CuPy, PyTorch or cuda.core stream, or a bare handle."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
    if isinstance(handle, bool) or not hasattr(handle, "__int__") or isinstance(handle, float):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {type(stream).__name__}")
    return int(handle)


def new_array(shape: tuple[int, ...]) -> Any:
    """Of float32, from CuPy's pool, for use on the current stream."""
    try:
        return libraries.cupy().empty(shape, np.float32)
    except MemoryError as error:
        raise OutOfMemoryError(libraries.first_line(error)) from None


class CallArrays:
    """Every frame pays for this, so each array's interface, which CuPy builds anew on each access, is read once."""

    def __init__(self, job: Job, device: int) -> None:
        self.on_host = isinstance(job.image, np.ndarray)
        self.by_role, self.addresses = {}, {}
        self.streams = set() if self.on_host else {caller_stream(job.stream)}
        self.layouts = []  # all that the kernels' arguments depend on, but for the addresses
        self.shape: tuple[int, ...] = job.image.shape if self.on_host else ()
        for role, array in (("image", job.image), ("albedo", job.albedo), ("normal", job.normal), ("out", job.out)):
            if array is None:
                if role != "out":
                    continue
                array = np.empty(self.shape, np.float32) if self.on_host else new_array(self.shape)
            self.by_role[role] = array
            if self.on_host:
                continue
            interface = array.__cuda_array_interface__
            self.addresses[role] = address = interface["data"][0]
            self.shape, strides = tuple(interface["shape"]), interface.get("strides")
            self.layouts.append((role, interface["typestr"], strides and tuple(strides), address % 16))
            if stream := interface.get("stream"):
                self.streams.add(stream)
        check_device(self.addresses.values(), device)
        self.result: Any = self.by_role["out"]
