"""Denoises GL textures on an NVIDIA card: texture to buffer to CUDA and back, never through the host."""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import numpy as np
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_1_0 as raw_gl

from ...gpu import Denoiser
from ...gpu.cuda.interop import RGBA_BYTES, SharedBuffer, device_of_gl_context
from ...gpu.cuda.libraries import first_line
from ...gpu.cuda.runtime import CudaError, Stream, on_device
from ...gpu.engine import EngineUnavailableError
from ...weights.errors import GrainlessError

_RESULT = 3  # its place in the buffer, after colour, albedo and normal


class InteropUnavailableError(GrainlessError):
    """CUDA cannot share this GL context's buffers, so frames have to be copied through the host."""


class _PixelBuffer:
    """CUDA gets a pointer to a buffer but not to a texture. All images share one, since each map is a handover."""

    def __init__(self, width: int, height: int) -> None:
        self.size = width, height
        self._image_bytes = width * height * RGBA_BYTES
        self._id = int(GL.glGenBuffers(1))
        with self._bound(GL.GL_PIXEL_PACK_BUFFER) as target:
            GL.glBufferData(target, (_RESULT + 1) * self._image_bytes, None, GL.GL_DYNAMIC_COPY)
            # The denoiser writes only colour, so the result keeps the alpha of 1 that it starts with.
            ones = np.ones((height, width, 4), np.float32)
            GL.glBufferSubData(target, _RESULT * self._image_bytes, ones.nbytes, ones)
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

    def copy_result_to(self, texture: int) -> None:
        self._bind_texture(texture)
        with self._bound(GL.GL_PIXEL_UNPACK_BUFFER):
            offset = ctypes.c_void_p(_RESULT * self._image_bytes)
            GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, *self.size, GL.GL_RGBA, GL.GL_FLOAT, offset)

    def close(self) -> None:
        with suppress(CudaError):  # a context that has failed refuses this too
            self.shared.close()
        GL.glDeleteBuffers(1, [self._id])


class InteropPath:
    """Needs a current GL context, and that context's thread. The denoiser must be on CUDA device `device`."""

    def __init__(self) -> None:
        self._buffer: _PixelBuffer | None = None
        try:
            self.device = device_of_gl_context()
            with on_device(self.device):
                self._stream = Stream()
                # Some set-ups name a device and only then refuse to share with it.
                with closing(_PixelBuffer(1, 1)) as trial, trial.shared.mapped(self._stream):
                    pass
        except (CudaError, EngineUnavailableError, RuntimeError) as error:
            raise InteropUnavailableError(first_line(error)) from None

    def denoise(
        self,
        denoiser: Denoiser,
        width: int,
        height: int,
        color_texture: int,
        albedo_texture: int | None,
        normal_texture: int | None,
        target_texture: int,
        **options: Any,
    ) -> None:
        """Takes RGBA32F textures. It returns once the work is enqueued; GL's later commands see the result."""
        textures = color_texture, albedo_texture, normal_texture
        with on_device(self.device):
            if self._buffer is None or self._buffer.size != (width, height):
                self.close()
                self._buffer = _PixelBuffer(width, height)
            for index, texture in enumerate(textures):
                if texture is not None:
                    self._buffer.copy_from(texture, index)
            with ExitStack() as mapping:
                try:
                    images = mapping.enter_context(self._buffer.shared.mapped(self._stream))
                except CudaError as error:
                    raise InteropUnavailableError(str(error)) from None
                inputs = [None if texture is None else images[index] for index, texture in enumerate(textures)]
                denoiser(*inputs, out=images[_RESULT], stream=self._stream.handle, **options)
            # Only after the unmap: GL may not read a mapped buffer.
            self._buffer.copy_result_to(target_texture)

    def close(self) -> None:
        if self._buffer:
            self._buffer.close()
            self._buffer = None
