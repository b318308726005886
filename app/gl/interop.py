"""Moves pixels between GL textures and CUDA on an NVIDIA GPU, never through the host."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any

import numpy as np
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_1_0 as raw_gl

from ...gpu.cuda.interop import RGBA_BYTES, InteropUnavailableError, SharedBuffer, device_of_gl_context
from ...gpu.cuda.runtime import libraries
from ...gpu.cuda.runtime.api import CudaError, Stream, on_device
from ...gpu.cuda.runtime.arrays import DeviceImage
from ...gpu.engine import EngineUnavailableError
from .objects import FORMAT_OF_CHANNELS, Texture


class _PixelBuffer:
    """CUDA gets a pointer to a buffer but not to a texture. All images share one, since each map is a handover."""

    def __init__(self, image_px: int, images: int = 1) -> None:
        self.image_px, self.images = image_px, images  # smaller images fit too
        self._image_bytes = image_px * RGBA_BYTES
        self._id = int(GL.glGenBuffers(1))
        with self._bound(GL.GL_PIXEL_PACK_BUFFER) as target:
            GL.glBufferData(target, images * self._image_bytes, None, GL.GL_DYNAMIC_COPY)
            # The result comes first. The denoiser writes only colour, so it keeps the alpha of 1 that it starts with.
            ones = np.ones((image_px, 4), np.float32)
            GL.glBufferSubData(target, 0, ones.nbytes, ones)
        try:
            self.shared = SharedBuffer(self._id)
        except InteropUnavailableError:
            GL.glDeleteBuffers(1, [self._id])
            raise

    def mapped(self, stream: Stream, size: tuple[int, int]) -> AbstractContextManager[list[DeviceImage]]:
        return self.shared.mapped(stream, size[1], size[0], self._image_bytes)

    @contextmanager
    def _bound(self, target: int) -> Iterator[int]:
        GL.glBindBuffer(target, self._id)
        try:
            yield target
        finally:
            GL.glBindBuffer(target, 0)

    def copy_from(self, texture: int, size: tuple[int, int], index: int) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
        sides = GL.GL_TEXTURE_WIDTH, GL.GL_TEXTURE_HEIGHT
        found = tuple(int(GL.glGetTexLevelParameteriv(GL.GL_TEXTURE_2D, 0, side)) for side in sides)
        if found != size:
            raise ValueError(f"texture {texture} is {found[0]}x{found[1]}, not {size[0]}x{size[1]}")
        with self._bound(GL.GL_PIXEL_PACK_BUFFER):
            # PyOpenGL's wrapper would read into a new host array; the raw call takes an offset into the buffer.
            offset = ctypes.c_void_p(index * self._image_bytes)
            raw_gl.glGetTexImage(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA, GL.GL_FLOAT, offset)

    def copy_result_to(self, texture: Texture, channels: int = 4) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture.id)
        with self._bound(GL.GL_PIXEL_UNPACK_BUFFER):
            size, layout = (texture.width, texture.height), FORMAT_OF_CHANNELS[channels]
            GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, *size, layout, GL.GL_FLOAT, ctypes.c_void_p(0))

    def close(self) -> None:
        with suppress(CudaError):  # a context that has failed refuses this too
            self.shared.close()
        GL.glDeleteBuffers(1, [self._id])


class InteropPath:
    """Lends textures to CUDA device `device`. Needs a current GL context, and that context's thread."""

    def __init__(self) -> None:
        self._buffer: _PixelBuffer | None = None
        self.device = device_of_gl_context()
        with on_device(self.device):
            self.stream = Stream()
            # Some set-ups name a device and only then refuse to share with it.
            with closing(_PixelBuffer(1)) as trial, trial.mapped(self.stream, (1, 1)):
                pass

    @contextmanager
    def lent(self, sources: Sequence[int], target: Texture) -> Iterator[tuple[list[DeviceImage], DeviceImage]]:
        """The RGBA32F sources in CUDA memory, and an image whose pixels then go to the target.

        Enqueue the work on `stream`. Nothing waits for it: GL's later commands see the result.
        """
        size, image_px, count = (target.width, target.height), target.width * target.height, len(sources) + 1
        with on_device(self.device):
            if (buffer := self._buffer) is None or buffer.image_px < image_px or buffer.images < count:
                # It only grows, because registering a buffer with CUDA is slow.
                room = (max(buffer.image_px, image_px), max(buffer.images, count)) if buffer else (image_px, count)
                self.close()
                buffer = self._buffer = _PixelBuffer(*room)
            for index, texture in enumerate(sources, 1):
                buffer.copy_from(texture, size, index)
            with buffer.mapped(self.stream, size) as (result, *images):
                yield images[: len(sources)], result
            # Only after the unmap: GL may not read a mapped buffer.
            buffer.copy_result_to(target)

    def close(self) -> None:
        if self._buffer:
            self._buffer.close()
            self._buffer = None


class DeviceUpload:
    """Copies CuPy arrays of one size into a texture."""

    def __init__(self, width: int, height: int) -> None:
        self._buffer: _PixelBuffer | None = None
        with suppress(EngineUnavailableError, InteropUnavailableError):
            self._device = device_of_gl_context()
            with on_device(self._device):
                self._buffer = _PixelBuffer(width * height)

    def copy(self, pixels: Any, texture: Texture) -> bool:
        """False if the driver will not share with GL, or the array is on another GPU."""
        if self._buffer is None or pixels.device.id != self._device:
            return False
        try:
            with on_device(self._device):
                self._buffer.shared.fill(libraries.cupy().ascontiguousarray(pixels, np.float32))
        except InteropUnavailableError:
            self.close()
            return False
        self._buffer.copy_result_to(texture, pixels.shape[2] if pixels.ndim == 3 else 1)
        return True

    def close(self) -> None:
        if self._buffer:
            self._buffer.close()
            self._buffer = None
