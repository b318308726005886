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
    """A GL buffer of RGBA32F images, one after another. Close it before that buffer is resized or deleted."""

    def __init__(self, gl_buffer: int, height: int, width: int) -> None:
        flags = libraries.cudart().cudaGraphicsRegisterFlags.cudaGraphicsRegisterFlagsNone
        self._resource = call("cudaGraphicsGLRegisterBuffer", gl_buffer, int(flags))
        self._shape, self._strides = (height, width, 3), (width * RGBA_BYTES, RGBA_BYTES, 4)

    @contextmanager
    def mapped(self, stream: Stream) -> Iterator[list[DeviceImage]]:
        """Each image's colour channels, after all that GL has been asked to do. The addresses are new each time."""
        call("cudaGraphicsMapResources", 1, self._resource, stream.handle)
        try:
            start, size_bytes = map(int, call("cudaGraphicsResourceGetMappedPointer", self._resource))
            image_bytes = self._shape[0] * self._strides[0]
            yield [
                DeviceImage(address, self._shape, self._strides, np.dtype(np.float32), stream.handle)
                for address in range(start, start + size_bytes - image_bytes + 1, image_bytes)
            ]
        finally:
            # GL's next commands wait, on the card, for what the stream holds by now.
            call("cudaGraphicsUnmapResources", 1, self._resource, stream.handle)

    def close(self) -> None:
        call("cudaGraphicsUnregisterResource", self._resource)
