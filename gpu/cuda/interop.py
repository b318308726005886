"""Lends OpenGL buffers to CUDA. It makes no GL call, but all of it needs the GL context to be current."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from . import libraries
from .images import DeviceImage
from .runtime import CudaError, Stream, call, find_card

RGBA_BYTES = 16


def device_of_gl_context() -> int:
    find_card(None)  # with no driver or card, this gives the clearer reason
    count, devices = call("cudaGLGetDevices", 1, libraries.cudart().cudaGLDeviceList.cudaGLDeviceListAll)
    if count < 1:
        raise CudaError("OpenGL does not run on an NVIDIA card")
    return int(devices[0])


class SharedBuffer:
    """A GL buffer of RGBA32F pixels. Close it before that buffer is resized or deleted."""

    def __init__(self, gl_buffer: int, height: int, width: int, read_only: bool) -> None:
        flags = libraries.cudart().cudaGraphicsRegisterFlags
        use = flags.cudaGraphicsRegisterFlagsReadOnly if read_only else flags.cudaGraphicsRegisterFlagsNone
        self._resource = call("cudaGraphicsGLRegisterBuffer", gl_buffer, int(use))
        self._height, self._width = height, width

    @contextmanager
    def mapped(self, stream: Stream) -> Iterator[DeviceImage]:
        """Its colour channels, after all that GL has been asked to do. The address is new each time."""
        call("cudaGraphicsMapResources", 1, self._resource, stream.handle)
        try:
            address, size_bytes = call("cudaGraphicsResourceGetMappedPointer", self._resource)
            if size_bytes < self._height * self._width * RGBA_BYTES:
                raise CudaError(f"a GL buffer of {size_bytes} bytes cannot hold {self._width}x{self._height} pixels")
            strides = self._width * RGBA_BYTES, RGBA_BYTES, 4
            yield DeviceImage(
                int(address), (self._height, self._width, 3), strides, np.dtype(np.float32), stream.handle
            )
        finally:
            # GL's next commands wait, on the card, for what the stream holds by now.
            call("cudaGraphicsUnmapResources", 1, self._resource, stream.handle)

    def close(self) -> None:
        call("cudaGraphicsUnregisterResource", self._resource)
