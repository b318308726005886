"""Denoises GL textures on an NVIDIA card: texture to buffer to CUDA and back, never through the host."""

import ctypes
from contextlib import ExitStack, closing, suppress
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


class InteropUnavailableError(GrainlessError):
    """CUDA cannot share this GL context's buffers, so frames have to be copied through the host."""


class _PixelBuffer:
    """CUDA gets a pointer to a buffer but not to a texture, so pixels pass through one of these."""

    def __init__(self, width: int, height: int, is_target: bool) -> None:
        self._size = width, height
        self._id = int(GL.glGenBuffers(1))
        # The denoiser writes only colour, so the target keeps the alpha of 1 that it starts with.
        pixels = np.ones((height, width, 4), np.float32) if is_target else None
        GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, self._id)
        GL.glBufferData(GL.GL_PIXEL_PACK_BUFFER, width * height * RGBA_BYTES, pixels, GL.GL_DYNAMIC_COPY)
        GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, 0)
        try:
            self.shared = SharedBuffer(self._id, height, width, read_only=not is_target)
        except CudaError as error:
            GL.glDeleteBuffers(1, [self._id])
            raise InteropUnavailableError(str(error)) from None

    def _bind(self, texture: int) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
        sides = GL.GL_TEXTURE_WIDTH, GL.GL_TEXTURE_HEIGHT
        size = tuple(int(GL.glGetTexLevelParameteriv(GL.GL_TEXTURE_2D, 0, side)) for side in sides)
        if size != self._size:
            raise ValueError(f"texture {texture} is {size[0]}x{size[1]}, not {self._size[0]}x{self._size[1]}")

    def copy_from(self, texture: int) -> None:
        self._bind(texture)
        GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, self._id)
        # PyOpenGL's wrapper would read into a new host array; the raw call takes an offset into the buffer.
        raw_gl.glGetTexImage(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA, GL.GL_FLOAT, ctypes.c_void_p(0))
        GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, 0)

    def copy_to(self, texture: int) -> None:
        self._bind(texture)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, self._id)
        GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, *self._size, GL.GL_RGBA, GL.GL_FLOAT, ctypes.c_void_p(0))
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)

    def close(self) -> None:
        with suppress(CudaError):  # a context that has failed refuses this too
            self.shared.close()
        GL.glDeleteBuffers(1, [self._id])


class InteropPath:
    """Needs a current GL context, and that context's thread. The denoiser must be on CUDA device `device`."""

    def __init__(self) -> None:
        self._buffers: dict[str, _PixelBuffer] = {}
        self._size = (0, 0)
        try:
            self.device = device_of_gl_context()
            with on_device(self.device):
                self._stream = Stream()
                # Some set-ups name a device and only then refuse to share with it.
                with closing(_PixelBuffer(1, 1, is_target=True)) as trial, trial.shared.mapped(self._stream):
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
        given = {"color": color_texture, "albedo": albedo_texture, "normal": normal_texture}
        inputs = {role: texture for role, texture in given.items() if texture is not None}
        if (width, height) != self._size:
            self.close()
            self._size = width, height
        with on_device(self.device):
            for role in (*inputs, "target"):
                if role not in self._buffers:
                    self._buffers[role] = _PixelBuffer(width, height, is_target=role == "target")
            for role, texture in inputs.items():
                self._buffers[role].copy_from(texture)
            # Unmap first: GL may not read a mapped buffer.
            with ExitStack() as maps:
                try:
                    images = {
                        role: maps.enter_context(self._buffers[role].shared.mapped(self._stream))
                        for role in (*inputs, "target")
                    }
                except CudaError as error:
                    raise InteropUnavailableError(str(error)) from None
                guides = images.get("albedo"), images.get("normal")
                denoiser(images["color"], *guides, out=images["target"], stream=self._stream.handle, **options)
            self._buffers["target"].copy_to(target_texture)

    def close(self) -> None:
        while self._buffers:
            self._buffers.popitem()[1].close()
