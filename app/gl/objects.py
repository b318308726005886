"""Owners of the GL objects that the path tracer and the canvas are made of. All need a current context."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from ...gpu.transfer import Image
from ...weights.errors import GrainlessError

SHADER_FOLDER = Path(__file__).resolve().parents[2] / "shaders"

FORMAT_OF_CHANNELS = {1: GL.GL_RED, 2: GL.GL_RG, 3: GL.GL_RGB, 4: GL.GL_RGBA}
_STORAGE = {"uint8": "8", "int16": "16I", "int32": "32I", "uint32": "32UI", "float16": "16F", "float32": "32F"}


def shader_text(*names: str) -> str:
    """The named files of shaders/, joined."""
    return "\n".join((SHADER_FOLDER / name).read_text(encoding="utf-8") for name in names)


def read_texture(texture: int, width: int, height: int, channels: int = 3) -> Image:
    pixels = np.empty((height, width, channels), np.float32)
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
    GL.glGetTexImage(GL.GL_TEXTURE_2D, 0, FORMAT_OF_CHANNELS[channels], GL.GL_FLOAT, pixels)
    return pixels


class Texture:
    def __init__(self, width: int, height: int, internal_format: int = GL.GL_RGBA32F) -> None:
        self.width, self.height = width, height
        self.id = int(GL.glGenTextures(1))
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.id)
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, internal_format, width, height, 0, GL.GL_RGBA, GL.GL_FLOAT, None)
        for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, GL.GL_NEAREST)
        for name in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, GL.GL_CLAMP_TO_EDGE)

    def upload(self, pixels: NDArray[Any]) -> None:
        """Takes (H, W) or (H, W, 1 to 4)."""
        layout = FORMAT_OF_CHANNELS[pixels.shape[2] if pixels.ndim == 3 else 1]
        floats = np.ascontiguousarray(pixels, np.float32)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.id)
        GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, self.width, self.height, layout, GL.GL_FLOAT, floats)

    def close(self) -> None:
        GL.glDeleteTextures([self.id])


class DataTexture:
    """A texture of fixed contents: a buffer that a shader indexes, or a picture that it filters."""

    def __init__(self, texels: NDArray[Any], *, is_picture: bool = False) -> None:
        """The last axis holds a texel's channels. A picture repeats across, but not down."""
        texels, channels = np.ascontiguousarray(texels), texels.shape[-1]
        stored = getattr(GL, f"GL_{'RGBA'[:channels]}{_STORAGE[texels.dtype.name]}")
        self.target = GL.GL_TEXTURE_2D if is_picture else GL.GL_TEXTURE_BUFFER
        size = max(texels.shape[:2]) if is_picture else texels.size // channels
        if size > (most := GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE if is_picture else GL.GL_MAX_TEXTURE_BUFFER_SIZE)):
            raise GrainlessError(f"the scene needs a texture {size:,} long; this OpenGL device takes {int(most):,}")
        self.id, self._buffer = int(GL.glGenTextures(1)), int(GL.glGenBuffers(1))
        GL.glBindTexture(self.target, self.id)
        try:
            if is_picture:
                self._fill_picture(texels, stored)
            else:
                GL.glBindBuffer(self.target, self._buffer)
                GL.glBufferData(self.target, texels.nbytes, texels.view(np.uint8), GL.GL_STATIC_DRAW)
                GL.glTexBuffer(self.target, stored, self._buffer)
        except GL.GLError as error:
            self.close()
            if error.err != GL.GL_OUT_OF_MEMORY:
                raise
            raise GrainlessError("the scene does not fit in this OpenGL device's memory") from None

    def _fill_picture(self, texels: NDArray[Any], stored: int) -> None:
        height, width, channels = texels.shape
        given = GL.GL_UNSIGNED_BYTE if texels.dtype == np.uint8 else GL.GL_FLOAT
        GL.glTexImage2D(self.target, 0, stored, width, height, 0, FORMAT_OF_CHANNELS[channels], given, texels)
        for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(self.target, name, GL.GL_LINEAR)
        GL.glTexParameteri(self.target, GL.GL_TEXTURE_WRAP_T, GL.GL_CLAMP_TO_EDGE)

    def close(self) -> None:
        GL.glDeleteTextures([self.id])
        GL.glDeleteBuffers(1, [self._buffer])


class Framebuffer:
    """Draws into textures that it does not own."""

    def __init__(self, targets: Sequence[Texture]) -> None:
        self._size = targets[0].width, targets[0].height
        self.id = int(GL.glGenFramebuffers(1))
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.id)
        attachments = [GL.GL_COLOR_ATTACHMENT0 + index for index in range(len(targets))]
        for attachment, target in zip(attachments, targets, strict=True):
            GL.glFramebufferTexture2D(GL.GL_FRAMEBUFFER, attachment, GL.GL_TEXTURE_2D, target.id, 0)
        GL.glDrawBuffers(len(attachments), attachments)

    def bind(self) -> None:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.id)
        GL.glViewport(0, 0, *self._size)

    def close(self) -> None:
        GL.glDeleteFramebuffers(1, [self.id])


class Target:
    """A texture to draw into, which is made anew when another size or format is asked for."""

    def __init__(self) -> None:
        self._parts: tuple[Framebuffer, Texture] | None = None
        self._form: object = None

    @property
    def texture(self) -> Texture:
        assert self._parts is not None
        return self._parts[1]

    def bind(self, size: tuple[int, int], internal_format: int) -> None:
        if self._parts is None or self._form != (size, internal_format):
            self.close()
            texture, self._form = Texture(*size, internal_format), (size, internal_format)
            self._parts = Framebuffer([texture]), texture
        self._parts[0].bind()

    def close(self) -> None:
        for part in self._parts or ():
            part.close()
        self._parts = None


class ScreenProgram:
    """A fragment shader that covers the viewport. The text comes without a #version line."""

    def __init__(self, fragment_text: str) -> None:
        self.id = int(GL.glCreateProgram())
        logs = []
        for stage, text in ((GL.GL_VERTEX_SHADER, shader_text("screen.vert")), (GL.GL_FRAGMENT_SHADER, fragment_text)):
            shader = GL.glCreateShader(stage)
            GL.glShaderSource(shader, f"#version 330 core\n{text}")
            GL.glCompileShader(shader)
            logs.append(GL.glGetShaderInfoLog(shader))
            GL.glAttachShader(self.id, shader)
            GL.glDeleteShader(shader)
        GL.glLinkProgram(self.id)
        if not GL.glGetProgramiv(self.id, GL.GL_LINK_STATUS):
            logs.append(GL.glGetProgramInfoLog(self.id))
            GL.glDeleteProgram(self.id)
            log = " ".join(entry.decode(errors="replace") for entry in logs if entry)
            raise GrainlessError(f"this OpenGL driver refused a shader: {' '.join(log.split())}")
        self._vertex_array = int(GL.glGenVertexArrays(1))
        self._locations: dict[str, int] = {}

    def location(self, name: str) -> int:
        if name not in self._locations:
            self._locations[name] = int(GL.glGetUniformLocation(self.id, name))
        return self._locations[name]

    def set(self, **uniforms: Any) -> None:
        """Takes ints, bools, floats, float vectors, and (n, 2 to 4) arrays of float vectors."""
        GL.glUseProgram(self.id)
        for name, value in uniforms.items():
            if isinstance(value, int | np.integer):
                GL.glUniform1i(self.location(name), int(value))
            elif (vectors := np.atleast_2d(np.ascontiguousarray(value, np.float32))).size:
                getattr(GL, f"glUniform{vectors.shape[1]}fv")(self.location(name), len(vectors), vectors)

    def draw(self, **textures: int | DataTexture) -> None:
        """Binds 2D textures, or data textures, to the samplers so named, from unit 0 up, and draws."""
        GL.glUseProgram(self.id)
        for unit, (name, texture) in enumerate(textures.items()):
            GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
            GL.glBindTexture(
                *((texture.target, texture.id) if isinstance(texture, DataTexture) else (GL.GL_TEXTURE_2D, texture))
            )
            GL.glUniform1i(self.location(name), unit)
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glBindVertexArray(self._vertex_array)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)

    def close(self) -> None:
        # A bound program outlives its deletion, and imgui would then try to bind it again.
        GL.glUseProgram(0)
        GL.glDeleteVertexArrays(1, [self._vertex_array])
        GL.glDeleteProgram(self.id)
