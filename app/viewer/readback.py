"""Brings pictures that live in GL textures to the host, and copies them between textures."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from ...gpu.transfer import Image
from ..frame import Frame, TextureFrame
from ..gl.objects import Texture, read_texture
from ..picture import pictures
from ..state.viewer import Result

_TRACER_ORIGINS = {"color": "colour", "albedo": "albedo", "normal": "normal"}


def _read_rgb(texture: int, width: int, height: int) -> Image:
    # Asking for the texture's own four channels makes the driver's part a plain copy.
    return read_texture(texture, width, height, channels=4)[..., :3]


def frame_on_host(frame: Frame | TextureFrame) -> Frame:
    if isinstance(frame, Frame):
        return frame
    color, albedo, normal = (_read_rgb(t, frame.width, frame.height) for t in (frame.color, frame.albedo, frame.normal))
    return Frame(frame.name, pictures(color=color, albedo=albedo, normal=normal), origins=_TRACER_ORIGINS)


def pictures_on_host(result: Result) -> tuple[Frame, Image | None]:
    """The source frame and its denoised colour."""
    frame, denoised = frame_on_host(result.frame), result.denoised
    return frame, _read_rgb(denoised, frame.width, frame.height) if isinstance(denoised, int) else denoised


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


def read_pixel(picture: Image | int, column: int, row: int) -> tuple[float, ...]:
    if not isinstance(picture, int):
        return tuple(np.atleast_1d(picture[row, column]).tolist())
    values = np.empty(4, np.float32)
    with _reading_from(picture):
        GL.glReadPixels(column, row, 1, 1, GL.GL_RGBA, GL.GL_FLOAT, values)
    return tuple(values[:3].tolist())


def read_screen(width: int, height: int) -> NDArray[np.uint8]:
    """The bound framebuffer as (H, W, 3), top row first."""
    pixels = np.empty((height, width, 4), np.uint8)
    GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
    return np.ascontiguousarray(pixels[::-1, :, :3])
