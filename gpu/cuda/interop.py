"""Lends OpenGL buffers to CUDA. It makes no GL call, but all of it needs the GL context to be current."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .runtime import libraries
from .runtime.api import CudaError, Stream, call, find_device
from .runtime.arrays import DeviceImage, caller_stream

RGBA_BYTES = 16


class InteropUnavailableError(CudaError):
    """The driver will not share this GL context's buffers, so frames have to be copied through the host."""


def _sharing(name: str, *arguments: Any) -> Any:
    try:
        return call(name, *arguments)
    except CudaError as error:
        raise InteropUnavailableError(str(error)) from None


def device_of_gl_context() -> int:
    find_device(None)  # with no driver or GPU, this gives the clearer reason
    try:
        count, devices = call("cudaGLGetDevices", 1, libraries.cudart().cudaGLDeviceList.cudaGLDeviceListAll)
    except CudaError as error:
        raise InteropUnavailableError(f"OpenGL does not run on an NVIDIA GPU ({error})") from None
    if count < 1:
        raise InteropUnavailableError("OpenGL does not run on an NVIDIA GPU")
    return int(devices[0])


class SharedBuffer:
    """Close it before its GL buffer is resized or deleted."""

    def __init__(self, gl_buffer: int) -> None:
        flags = libraries.cudart().cudaGraphicsRegisterFlags.cudaGraphicsRegisterFlagsNone
        self._resource = _sharing("cudaGraphicsGLRegisterBuffer", gl_buffer, int(flags))

    @contextmanager
    def _lent(self, stream: int) -> Iterator[tuple[int, int]]:
        """Its address, which is new each time, and its size, after all that GL has been asked to do."""
        _sharing("cudaGraphicsMapResources", 1, self._resource, stream)
        try:
            start, size_bytes = _sharing("cudaGraphicsResourceGetMappedPointer", self._resource)
            yield int(start), int(size_bytes)
        finally:
            # GL's next commands wait, on the GPU, for what the stream holds by now.
            _sharing("cudaGraphicsUnmapResources", 1, self._resource, stream)

    @contextmanager
    def mapped(self, stream: Stream, height: int, width: int, spacing_bytes: int) -> Iterator[list[DeviceImage]]:
        """The colour channels of the RGBA32F images that start every `spacing_bytes`."""
        shape, strides = (height, width, 3), (width * RGBA_BYTES, RGBA_BYTES, 4)
        with self._lent(stream.handle) as (start, size_bytes):
            yield [
                DeviceImage(address, shape, strides, np.dtype(np.float32), stream.handle)
                for address in range(start, start + size_bytes - spacing_bytes + 1, spacing_bytes)
            ]

    def fill(self, array: Any) -> None:
        """Copies a packed CUDA array to the buffer's start, after the work that its stream holds."""
        interface = array.__cuda_array_interface__
        shape, item_bytes = interface["shape"], np.dtype(interface["typestr"]).itemsize
        packed = tuple(item_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        given = interface.get("strides") or packed
        if any(size > 1 and ours != theirs for size, ours, theirs in zip(shape, packed, given, strict=True)):
            raise ValueError("only a C-contiguous array can be copied to a GL buffer")
        stream = interface.get("stream") or caller_stream()
        with self._lent(stream) as (start, room_bytes):
            if (size_bytes := item_bytes * math.prod(shape)) > room_bytes:
                raise ValueError(f"an array of {size_bytes} bytes does not fit a GL buffer of {room_bytes}")
            kind = libraries.cudart().cudaMemcpyKind.cudaMemcpyDeviceToDevice
            call("cudaMemcpyAsync", start, interface["data"][0], size_bytes, kind, stream)

    def close(self) -> None:
        call("cudaGraphicsUnregisterResource", self._resource)
