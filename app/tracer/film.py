"""The textures that the path tracer draws into."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from OpenGL import GL

from ...gpu.transfer import Image
from ...weights.errors import GrainlessError
from ..gl.objects import Framebuffer, Texture, read_texture
from ..gl.pictures import copy_texture


@contextmanager
def _keeping_target() -> Iterator[None]:
    bound, viewport = int(GL.glGetIntegerv(GL.GL_FRAMEBUFFER_BINDING)), GL.glGetIntegerv(GL.GL_VIEWPORT)
    try:
        yield
    finally:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, bound)
        GL.glViewport(*viewport)


@contextmanager
def drawing_into(framebuffer: Framebuffer) -> Iterator[None]:
    with _keeping_target():
        framebuffer.bind()
        GL.glDisable(GL.GL_SCISSOR_TEST)
        GL.glDisable(GL.GL_BLEND)
        yield


class Film:
    """The running mean of colour, albedo and normal, and the motion or variance that was drawn last."""

    def __init__(self, width: int, height: int) -> None:
        largest = int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE))
        if not 0 < min(width, height) <= max(width, height) <= largest:
            raise GrainlessError(f"cannot render at {width}x{height}: this OpenGL device takes 1 to {largest} a side")
        self.width, self.height = width, height
        self.samples = self.draws = 0
        self.textures, self.squares = [Texture(width, height) for _ in range(3)], Texture(width, height)
        self.derived = Texture(width, height)  # a frame that moves has no variance, and one at rest no motion
        self._owners = 1
        with _keeping_target():
            self.framebuffer = Framebuffer([*self.textures, self.squares])
            self.derived_framebuffer = Framebuffer([self.derived])

    def clear(self) -> None:
        self.samples = self.draws = 0

    def wipe(self, rows: range) -> None:
        """Zeroes them, while it is drawn into."""
        GL.glEnable(GL.GL_SCISSOR_TEST)
        GL.glScissor(0, rows.start, self.width, len(rows))
        for index in range(len(self.textures) + 1):
            GL.glClearBufferfv(GL.GL_COLOR, index, (0.0, 0.0, 0.0, 0.0))
        GL.glDisable(GL.GL_SCISSOR_TEST)

    def read(self) -> Image:
        """(H, W, 9)."""
        return np.dstack([read_texture(texture.id, self.width, self.height) for texture in self.textures])

    @property
    def is_shared(self) -> bool:
        return self._owners > 1

    def shared(self) -> "Film":
        """Itself, with one more owner. It lasts until each has closed it."""
        self._owners += 1
        return self

    def copy(self) -> "Film":
        """Of the running mean."""
        film = Film(self.width, self.height)
        film.samples, film.draws = self.samples, self.draws
        with _keeping_target():
            for source, target in zip((*self.textures, self.squares), (*film.textures, film.squares), strict=True):
                copy_texture(source.id, target)
        return film

    def close(self) -> None:
        self._owners -= 1
        if self._owners:
            return
        self.framebuffer.close()
        self.derived_framebuffer.close()
        for texture in (*self.textures, self.squares, self.derived):
            texture.close()
