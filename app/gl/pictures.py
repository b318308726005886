"""Pictures that live in GL textures, and textures for pictures that live elsewhere."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from ...gpu.transfer import Image
from ..picture import Picture, TextureSlot, picture_of
from .objects import Texture, read_texture

if TYPE_CHECKING:
    from .interop import DeviceUpload


@contextmanager
def _reading_from(texture: int) -> Iterator[None]:
    framebuffer = int(GL.glGenFramebuffers(1))
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, framebuffer)
    GL.glFramebufferTexture2D(GL.GL_READ_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_TEXTURE_2D, texture, 0)
    try:
        yield
    finally:
        GL.glDeleteFramebuffers(1, [framebuffer])


def copy_texture(source: int, target: Texture) -> None:
    with _reading_from(source):
        GL.glBindTexture(GL.GL_TEXTURE_2D, target.id)
        GL.glCopyTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, 0, 0, target.width, target.height)


def read_screen(width: int, height: int, *, as_floats: bool = False) -> NDArray[Any]:
    """The bound framebuffer as (H, W, 3), top row first."""
    pixels = np.empty((height, width, 4), np.float32 if as_floats else np.uint8)
    GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_FLOAT if as_floats else GL.GL_UNSIGNED_BYTE, pixels)
    return np.ascontiguousarray(pixels[::-1, :, :3])


class TexturePicture(Picture):
    """The first channels of an RGBA32F texture that it does not own. Only the context's thread may use it."""

    def __init__(self, texture: Texture, channels: int = 3) -> None:
        self._id, self._shape = texture.id, (texture.height, texture.width, channels)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    def array(self) -> Image:
        # Asking for the texture's own four channels makes the driver's part a plain copy.
        return read_texture(self._id, self.width, self.height, channels=4)[..., : self._shape[2]]

    def texture(self, slot: TextureSlot) -> int:
        return self._id

    def region(self, rows: slice, columns: slice) -> Image:
        values = np.empty((rows.stop - rows.start, columns.stop - columns.start, 4), np.float32)
        with _reading_from(self._id):
            GL.glReadPixels(columns.start, rows.start, *values.shape[1::-1], GL.GL_RGBA, GL.GL_FLOAT, values)
        return values[..., : self._shape[2]]

    def detached(self) -> Picture:
        return picture_of(self.array())


class Slot:
    """A texture that takes the size of whatever is put in it. It does not upload the same picture twice running."""

    def __init__(self) -> None:
        self._limit_px = int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE))
        self._texture: Texture | None = None
        self._form: tuple[int, ...] = ()
        self._device_upload: DeviceUpload | None = None
        self._held: tuple[Picture, int] | None = None

    def holds(self, picture: Picture) -> bool:
        return self._held is not None and self._held[0] is picture

    def texture_of(self, picture: Picture) -> int:
        if self._held is None or not self.holds(picture):
            self._held = picture, picture.texture(self)
        return self._held[1]

    def size_of(self, picture: Picture) -> tuple[int, int]:
        """Of its texture."""
        stride = self._stride(picture.shape)
        return math.ceil(picture.width / stride), math.ceil(picture.height / stride)

    def _stride(self, shape: tuple[int, ...]) -> int:
        """Only every nth pixel is shown of a picture that is larger than a texture may be."""
        return math.ceil(max(shape[:2]) / self._limit_px)

    def _texture_for(self, shape: tuple[int, ...]) -> Texture:
        if self._texture is None or shape != self._form:
            self.close()
            self._texture = Texture(shape[1], shape[0], GL.GL_R32F if len(shape) == 2 else GL.GL_RGBA32F)
            if len(shape) == 2:  # grey, not red
                for channel in (GL.GL_TEXTURE_SWIZZLE_G, GL.GL_TEXTURE_SWIZZLE_B):
                    GL.glTexParameteri(GL.GL_TEXTURE_2D, channel, GL.GL_RED)
            self._form = shape
        return self._texture

    def fill(self, pixels: Image) -> int:
        stride = self._stride(pixels.shape)
        thinned = pixels[::stride, ::stride]
        texture = self._texture_for(thinned.shape)
        texture.upload(thinned)
        return texture.id

    def fill_from_device(self, pixels: Any) -> int:
        from .interop import DeviceUpload

        if self._stride(pixels.shape) == 1:
            texture = self._texture_for(tuple(pixels.shape))
            self._device_upload = self._device_upload or DeviceUpload(texture.width, texture.height)
            if self._device_upload.copy(pixels, texture):
                return texture.id
        return self.fill(pixels.get())

    def close(self) -> None:
        for owned in (self._device_upload, self._texture):
            if owned is not None:
                owned.close()
        self._texture = self._device_upload = self._held = None
