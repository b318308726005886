"""Moves pixels between GL textures and CUDA on an NVIDIA card, never through the host."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import numpy as np
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_1_0 as raw_gl

from ...gpu.cuda.images import DeviceImage
from ...gpu.cuda.interop import RGBA_BYTES, SharedBuffer, device_of_gl_context
from ...gpu.cuda.libraries import cupy, first_line
from ...gpu.cuda.runtime import CudaError, Stream, on_device
from ...gpu.engine import EngineUnavailableError
from ...weights.errors import GrainlessError
from .objects import FORMAT_OF_CHANNELS, Texture


class InteropUnavailableError(GrainlessError):
    """CUDA cannot share this GL context's buffers, so frames have to be copied through the host."""


class _PixelBuffer:
    """CUDA gets a pointer to a buffer but not to a texture. All images share one, since each map is a handover."""

    def __init__(self, width: int, height: int, images: int = 1) -> None:
        self.size, self.images = (width, height), images
        self._image_bytes = width * height * RGBA_BYTES
        self._id = int(GL.glGenBuffers(1))
        with self._bound(GL.GL_PIXEL_PACK_BUFFER) as target:
            GL.glBufferData(target, images * self._image_bytes, None, GL.GL_DYNAMIC_COPY)
            # The result comes first. The denoiser writes only colour, so it keeps the alpha of 1 that it starts with.
            ones = np.ones((height, width, 4), np.float32)
            GL.glBufferSubData(target, 0, ones.nbytes, ones)
        try:
            self.shared = SharedBuffer(self._id, height, width)
        except CudaError as error:
            GL.glDeleteBuffers(1, [self._id])
            raise InteropUnavailableError(str(error)) from None

    @contextmanager
    def _bound(self, target: int) -> Iterator[int]:
        GL.glBindBuffer(target, self._id)
        try:
            yield target
        finally:
            GL.glBindBuffer(target, 0)

    def _bind_texture(self, texture: int) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
        sides = GL.GL_TEXTURE_WIDTH, GL.GL_TEXTURE_HEIGHT
        size = tuple(int(GL.glGetTexLevelParameteriv(GL.GL_TEXTURE_2D, 0, side)) for side in sides)
        if size != self.size:
            raise ValueError(f"texture {texture} is {size[0]}x{size[1]}, not {self.size[0]}x{self.size[1]}")

    def copy_from(self, texture: int, index: int) -> None:
        self._bind_texture(texture)
        with self._bound(GL.GL_PIXEL_PACK_BUFFER):
            # PyOpenGL's wrapper would read into a new host array; the raw call takes an offset into the buffer.
            offset = ctypes.c_void_p(index * self._image_bytes)
            raw_gl.glGetTexImage(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA, GL.GL_FLOAT, offset)

    def copy_result_to(self, texture: int, channels: int = 4) -> None:
        self._bind_texture(texture)
        with self._bound(GL.GL_PIXEL_UNPACK_BUFFER):
            layout = FORMAT_OF_CHANNELS[channels]
            GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, *self.size, layout, GL.GL_FLOAT, ctypes.c_void_p(0))

    def close(self) -> None:
        with suppress(CudaError):  # a context that has failed refuses this too
            self.shared.close()
        GL.glDeleteBuffers(1, [self._id])


class InteropPath:
    """Lends textures to CUDA device `device`. Needs a current GL context, and that context's thread."""

    def __init__(self) -> None:
        self._buffer: _PixelBuffer | None = None
        try:
            self.device = device_of_gl_context()
            with on_device(self.device):
                self.stream = Stream()
                # Some set-ups name a device and only then refuse to share with it.
                with closing(_PixelBuffer(1, 1)) as trial, trial.shared.mapped(self.stream):
                    pass
        except (CudaError, EngineUnavailableError, RuntimeError) as error:
            raise InteropUnavailableError(first_line(error)) from None

    @contextmanager
    def lent(self, sources: Sequence[int], target: Texture) -> Iterator[tuple[list[DeviceImage], DeviceImage]]:
        """The RGBA32F sources in CUDA memory, and an image whose pixels then go to the target.

        Enqueue the work on `stream`. Nothing waits for it: GL's later commands see the result.
        """
        size = target.width, target.height
        with on_device(self.device):
            if self._buffer is None or self._buffer.size != size or self._buffer.images <= len(sources):
                self.close()
                self._buffer = _PixelBuffer(*size, len(sources) + 1)
            for index, texture in enumerate(sources, 1):
                self._buffer.copy_from(texture, index)
            with ExitStack() as mapping:
                try:
                    result, *images = mapping.enter_context(self._buffer.shared.mapped(self.stream))
                except CudaError as error:
                    raise InteropUnavailableError(str(error)) from None
                yield images[: len(sources)], result
            # Only after the unmap: GL may not read a mapped buffer.
            self._buffer.copy_result_to(target.id)

    def close(self) -> None:
        if self._buffer:
            self._buffer.close()
            self._buffer = None


class CardUpload:
    """Copies CuPy arrays of one size into a texture."""

    def __init__(self, width: int, height: int) -> None:
        self._buffer: _PixelBuffer | None = None
        with suppress(CudaError, EngineUnavailableError, InteropUnavailableError):
            self._device = device_of_gl_context()
            with on_device(self._device):
                self._buffer = _PixelBuffer(width, height)

    def copy(self, pixels: Any, texture: Texture) -> bool:
        """False if the driver will not share with GL, or the array is on another card."""
        if self._buffer is None or pixels.device.id != self._device:
            return False
        try:
            with on_device(self._device):
                self._buffer.shared.fill(cupy().ascontiguousarray(pixels, np.float32))
        except CudaError:
            self.close()
            return False
        self._buffer.copy_result_to(texture.id, pixels.shape[2] if pixels.ndim == 3 else 1)
        return True

    def close(self) -> None:
        if self._buffer:
            self._buffer.close()
            self._buffer = None
