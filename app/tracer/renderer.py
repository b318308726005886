"""Runs the path tracer's shaders into colour, albedo, normal, motion and variance textures."""

import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np
from OpenGL import GL

from ...gpu.transfer import Image
from ...weights.errors import GrainlessError
from ..camera import Camera
from ..gl.objects import Framebuffer, ScreenProgram, Texture, read_texture, shader_text
from ..gl.pictures import copy_texture
from . import packing
from .scene import Pose, Scene

_SHADERS = [f"tracer{part}.glsl" for part in ("_sampling", "_shapes", "_materials", "_lights", "")]
_MOTION_SHADERS = ["tracer_shapes.glsl", "tracer_motion.glsl"]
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


@contextmanager
def _keeping_target() -> Iterator[None]:
    bound, viewport = int(GL.glGetIntegerv(GL.GL_FRAMEBUFFER_BINDING)), GL.glGetIntegerv(GL.GL_VIEWPORT)
    try:
        yield
    finally:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, bound)
        GL.glViewport(*viewport)


@contextmanager
def _drawing_into(framebuffer: Framebuffer) -> Iterator[None]:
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


class Renderer:
    """Drawing leaves the framebuffer binding and the viewport as they were, and blending and the scissor test off."""

    def __init__(self, scene: Scene, seed: int = 0, *, editable: bool = False) -> None:
        """Unless it is `editable`, the shapes' places are compiled in, which is faster on software GL."""
        room = int(GL.glGetIntegerv(GL.GL_MAX_FRAGMENT_UNIFORM_COMPONENTS))
        if (needed := packing.uniform_components(scene)) > room:
            fitting = len(scene.shapes) * room // needed - 1
            raise GrainlessError(f"the scene has {len(scene.shapes)} shapes; this OpenGL device takes about {fitting}")
        self._editable, self._definitions = editable, packing.definitions(scene, editable)
        self._program = ScreenProgram(self._definitions + shader_text(*_SHADERS))
        self._motion_program = ScreenProgram(self._definitions + shader_text(*_MOTION_SHADERS))
        self._variance_program = ScreenProgram(shader_text("tracer_variance.glsl"))
        self.load(scene, Style(), seed)

    def can_load(self, scene: Scene) -> bool:
        """It differs in nothing that is compiled in, such as the kinds of shapes and the number of lamps."""
        return packing.definitions(scene, self._editable) == self._definitions

    def load(self, scene: Scene, style: Style, seed: int) -> None:
        if not self.can_load(scene):
            raise ValueError("this scene has other shapes than the one that the shaders were compiled for")
        self._scene, self._seed, self._draw_seed = scene, seed, seed
        self._time_s: float | None = None
        fixed = packing.fixed_uniforms(scene)
        self._motion_program.set(details=fixed["details"])
        self._program.set(
            **fixed,
            sequence=int(style.sequence),
            filter_sigma_px=style.filter_sigma_px,
            mirror_alpha=style.mirror_roughness**2,
        )

    def add_samples(
        self,
        film: Film,
        camera: Camera,
        samples: int,
        time_s: float = 0.0,
        frame: int | None = None,
        rows: range | None = None,
        aspect: float | None = None,
    ) -> None:
        """The seed and `frame` decide the noise, whatever was drawn before. With no frame, each call has new noise.

        The samples of a strip of `rows` count once the last strip is drawn. `aspect` is by default the film's.
        """
        if frame is not None:
            self._draw_seed = zlib.crc32(f"{self._seed} {frame}".encode())
        self._place(time_s)
        view = packing.camera_uniforms(camera, aspect or film.width / film.height)
        self._program.set(size_px=(film.width, film.height), **view)
        # Draws of one size have one variance.
        rows, draws = rows or range(film.height), -(-samples // _SAMPLES_PER_DRAW)
        with _drawing_into(film.framebuffer):
            GL.glViewport(0, rows.start, film.width, len(rows))
            GL.glBlendEquation(GL.GL_FUNC_ADD)
            GL.glBlendFunc(GL.GL_CONSTANT_ALPHA, GL.GL_ONE_MINUS_CONSTANT_ALPHA)
            for start, end in pairwise(samples * index // draws for index in range(draws + 1)):
                self._draw(end - start, film.samples + start)
            GL.glDisable(GL.GL_BLEND)
        if rows.stop == film.height:
            film.samples, film.draws = film.samples + samples, film.draws + draws

    def draw_motion(self, film: Film, pose: Pose, earlier: Pose, aspect: float | None = None) -> None:
        """Fills `film.derived` with the way from each pixel at `pose` to where its surface was at `earlier`."""
        self._place(pose.time_s)
        uniforms = packing.motion_uniforms(self._scene, pose, earlier, aspect or film.width / film.height)
        self._motion_program.set(size_px=(film.width, film.height), **uniforms)
        with _drawing_into(film.derived_framebuffer):
            self._motion_program.draw()

    def draw_variance(self, film: Film) -> None:
        """Fills `film.derived` with that of the colour. It needs two draws or more."""
        self._variance_program.set(draws=float(film.draws))
        with _drawing_into(film.derived_framebuffer):
            self._variance_program.draw(mean=film.textures[0].id, squares=film.squares.id)

    def distance_ahead(self, pose: Pose) -> float | None:
        """To the surface in the middle of the picture, if there is one."""
        with closing(Film(1, 1)) as film:
            self.draw_motion(film, pose, pose)
            return float(read_texture(film.derived.id, 1, 1)[0, 0, 2]) or None

    def _place(self, time_s: float) -> None:
        if time_s != self._time_s:
            self._time_s = time_s
            placement = packing.placement_uniforms(self._scene, time_s)
            self._program.set(**placement)
            self._motion_program.set(**placement)

    def _draw(self, samples: int, earlier_samples: int) -> None:
        (GL.glEnable if earlier_samples else GL.glDisable)(GL.GL_BLEND)
        GL.glBlendColor(0, 0, 0, samples / (earlier_samples + samples))
        self._draw_seed = (self._draw_seed + 1) % 2**31
        self._program.set(seed=self._draw_seed, samples=samples, sample_bits=(samples - 1).bit_length())
        self._program.draw()

    def close(self) -> None:
        self._program.close()
        self._motion_program.close()
        self._variance_program.close()
