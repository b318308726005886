"""Runs the path tracer's shaders into colour, albedo and normal textures."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from OpenGL import GL

from ...gpu.transfer import Image
from ...weights.errors import GrainlessError
from ..camera import Camera
from ..gl.objects import Framebuffer, ScreenProgram, Texture, read_texture, shader_text
from . import packing
from .scene import Scene

_SHADERS = [f"tracer{part}.glsl" for part in ("_sampling", "_shapes", "_materials", "_lights", "")]
# Drivers kill a draw that takes seconds, and llvmpipe cuts long loops short.
_SAMPLES_PER_DRAW = 16


class Sequence(IntEnum):
    BLUE_NOISE = 0
    STRATIFIED = 1
    INDEPENDENT = 2


@dataclass(frozen=True)
class Style:
    """Choices in which renderers differ. Training varies them."""

    sequence: Sequence = Sequence.BLUE_NOISE
    filter_sigma_px: float = 0.42  # close to Cycles' Blackman-Harris filter
    mirror_roughness: float = 0.15  # the guides look through smoother glass and metal


class Film:
    """The running mean of colour, albedo and normal."""

    def __init__(self, width: int, height: int) -> None:
        largest = int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE))
        if not 0 < min(width, height) <= max(width, height) <= largest:
            raise GrainlessError(f"cannot render at {width}x{height}: this OpenGL device takes 1 to {largest} a side")
        self.width, self.height = width, height
        self.samples = 0  # set it to 0 to start again
        self.textures = [Texture(width, height) for _ in range(3)]
        bound = int(GL.glGetIntegerv(GL.GL_FRAMEBUFFER_BINDING))
        self.framebuffer = Framebuffer(self.textures)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, bound)

    def read(self) -> Image:
        """(H, W, 9)."""
        return np.dstack([read_texture(texture.id, self.width, self.height) for texture in self.textures])

    def close(self) -> None:
        self.framebuffer.close()
        for texture in self.textures:
            texture.close()


class Renderer:
    def __init__(self, scene: Scene, seed: int = 0) -> None:
        self._definitions = packing.definitions(scene)
        self._program = ScreenProgram(self._definitions + shader_text(*_SHADERS))
        self.load(scene, Style(), seed)

    def load(self, scene: Scene, style: Style, seed: int) -> None:
        """Swaps in a scene with the same kinds of shapes and as many lamps, without compiling again."""
        if packing.definitions(scene) != self._definitions:
            raise ValueError("this scene has other shapes than the one that the shaders were compiled for")
        self._scene, self._seed, self._time_s = scene, seed, 0.0
        self._program.set(
            **packing.fixed_uniforms(scene),
            **packing.placement_uniforms(scene, self._time_s),
            sequence=int(style.sequence),
            filter_sigma_px=style.filter_sigma_px,
            mirror_alpha=style.mirror_roughness**2,
        )

    def add_samples(self, film: Film, camera: Camera, samples: int, time_s: float = 0.0) -> None:
        """Leaves the framebuffer binding and the viewport as they were, and blending and the scissor test off."""
        if time_s != self._time_s:
            self._time_s = time_s
            self._program.set(**packing.placement_uniforms(self._scene, time_s))
        self._program.set(
            size_px=(film.width, film.height), **packing.camera_uniforms(camera, film.width / film.height)
        )
        bound, viewport = int(GL.glGetIntegerv(GL.GL_FRAMEBUFFER_BINDING)), GL.glGetIntegerv(GL.GL_VIEWPORT)
        film.framebuffer.bind()
        GL.glDisable(GL.GL_SCISSOR_TEST)
        GL.glBlendEquation(GL.GL_FUNC_ADD)
        GL.glBlendFunc(GL.GL_CONSTANT_ALPHA, GL.GL_ONE_MINUS_CONSTANT_ALPHA)
        for done in range(0, samples, _SAMPLES_PER_DRAW):
            self._draw(film, min(samples - done, _SAMPLES_PER_DRAW))
        GL.glDisable(GL.GL_BLEND)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, bound)
        GL.glViewport(*viewport)

    def _draw(self, film: Film, samples: int) -> None:
        (GL.glEnable if film.samples else GL.glDisable)(GL.GL_BLEND)
        film.samples += samples
        GL.glBlendColor(0, 0, 0, samples / film.samples)
        self._seed = (self._seed + 1) % 2**31
        self._program.set(seed=self._seed, samples=samples, sample_bits=(samples - 1).bit_length())
        self._program.draw()

    def close(self) -> None:
        self._program.close()
