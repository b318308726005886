"""Runs the path tracer's shaders into colour, albedo, normal, motion and variance textures."""

import zlib
from contextlib import ExitStack, closing
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray
from OpenGL import GL

from ...weights.errors import GrainlessError
from ..camera import Camera
from ..gl.objects import DataTexture, ScreenProgram, read_texture, shader_text
from . import packing
from .film import Film, drawing_into
from .scene import Pose, Scene

# Drivers kill a draw that takes seconds, and llvmpipe cuts long loops short.
_SAMPLES_PER_DRAW = 16
_MESH_PATHS_PER_DRAW = 1 << 18  # of one sample each
_PICTURES = ("atlas", "reflectances", "environment")
_PROBE_SIDE = 16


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


def _shaders(scene: Scene, *, for_motion: bool) -> str:
    parts = ["_surface", "_shapes", *["_mesh", "_mesh_textures"] * bool(scene.mesh)]
    if not for_motion:
        parts += ["_sampling", "_materials", "_shape_surfaces", "_lights"]
        parts += ["_environment"] * bool(scene.environment) + ["_mesh_surfaces", "_mesh_lights"] * bool(scene.mesh)
    return shader_text("srgb.glsl", *(f"tracer{part}.glsl" for part in (*parts, "_motion" * for_motion)))


def _table_contents(scene: Scene) -> dict[str, NDArray[Any]]:
    """By the names of their samplers."""
    contents: dict[str, NDArray[Any]] = {}
    if mesh := scene.mesh:
        contents |= mesh.tables | mesh.pictures
    if sky := scene.environment:
        contents |= {"environment": sky.radiance, "environment_chances": sky.chances, "environment_slots": sky.slots}
    return contents


class Renderer:
    """Drawing leaves the framebuffer binding and the viewport as they were, and blending and the scissor test off."""

    def __init__(self, scene: Scene, seed: int = 0, *, editable: bool = False) -> None:
        """Unless it is `editable`, the shapes' places are compiled in, which is faster on software GL."""
        room = int(GL.glGetIntegerv(GL.GL_MAX_FRAGMENT_UNIFORM_COMPONENTS))
        if (needed := packing.uniform_components(scene)) > room:
            fitting = len(scene.shapes) * room // needed - 1
            raise GrainlessError(f"the scene has {len(scene.shapes)} shapes; this OpenGL device takes about {fitting}")
        self._editable, self._definitions = editable, packing.definitions(scene, editable)
        self._tables: dict[str, tuple[NDArray[Any], DataTexture]] = {}
        with ExitStack() as owned:
            traced = (self._definitions + _shaders(scene, for_motion=for_motion) for for_motion in (False, True))
            self._program, self._motion_program, self._variance_program = (
                owned.enter_context(closing(ScreenProgram(text)))
                for text in (*traced, shader_text("tracer_variance.glsl"))
            )
            owned.callback(self._load_tables, {})
            self.load(scene, Style(), seed)
            self._owned = owned.pop_all()

    def can_load(self, scene: Scene) -> bool:
        """It differs in nothing that is compiled in, such as the kinds of shapes and the number of lamps."""
        return packing.definitions(scene, self._editable) == self._definitions

    def load(self, scene: Scene, style: Style, seed: int) -> None:
        if not self.can_load(scene):
            raise ValueError("this scene has other shapes than the one that the shaders were compiled for")
        self._load_tables(_table_contents(scene))
        self._scene, self._seed, self._draw_seed = scene, seed, seed
        self._time_s: float | None = None
        fixed = packing.fixed_uniforms(scene)
        self._motion_program.set(details=fixed["details"], world_unit=fixed["world_unit"])
        self._program.set(
            **fixed,
            sequence=int(style.sequence),
            filter_sigma_px=style.filter_sigma_px,
            mirror_alpha=style.mirror_roughness**2,
        )

    def _load_tables(self, contents: dict[str, NDArray[Any]]) -> None:
        """Only those that have changed. If one fails, all are as they were."""
        kept = {name: entry for name, entry in self._tables.items() if entry[0] is contents.get(name)}
        with ExitStack() as made:
            new = {
                name: (texels, made.enter_context(closing(DataTexture(texels, is_picture=name in _PICTURES))))
                for name, texels in contents.items()
                if name not in kept
            }
            made.pop_all()
        for name in self._tables.keys() - kept.keys():
            self._tables[name][1].close()
        self._tables = kept | new
        self._samplers = {name: table for name, (_, table) in self._tables.items()}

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
        view = packing.camera_uniforms(self._scene, camera, aspect or film.width / film.height)
        self._program.set(size_px=(film.width, film.height), **view)
        # Draws of one size have one variance.
        rows, draws = rows or range(film.height), samples if self._scene.mesh else -(-samples // _SAMPLES_PER_DRAW)
        step = max(_MESH_PATHS_PER_DRAW // film.width, 1) if self._scene.mesh else len(rows)
        strips = [(0, top, film.width, min(step, rows.stop - top)) for top in rows[::step]]
        with drawing_into(film.framebuffer):
            if self._scene.mesh and not film.samples:
                film.wipe(rows)
            GL.glBlendEquation(GL.GL_FUNC_ADD)
            GL.glBlendFunc(GL.GL_CONSTANT_ALPHA, GL.GL_ONE_MINUS_CONSTANT_ALPHA)
            for start, end in pairwise(samples * index // draws for index in range(draws + 1)):
                self._draw(end - start, film.samples + start, strips)
            GL.glDisable(GL.GL_BLEND)
        if rows.stop == film.height:
            film.samples, film.draws = film.samples + samples, film.draws + draws

    def draw_motion(self, film: Film, pose: Pose, earlier: Pose, aspect: float | None = None) -> None:
        """Fills `film.derived` with the way from each pixel at `pose` to where its surface was at `earlier`."""
        self._place(pose.time_s)
        uniforms = packing.motion_uniforms(self._scene, pose, earlier, aspect or film.width / film.height)
        self._motion_program.set(size_px=(film.width, film.height), **uniforms)
        with drawing_into(film.derived_framebuffer):
            self._motion_program.draw(**self._samplers)

    def draw_variance(self, film: Film) -> None:
        """Fills `film.derived` with that of the colour. It needs two draws or more."""
        self._variance_program.set(draws=float(film.draws))
        with drawing_into(film.derived_framebuffer):
            self._variance_program.draw(mean=film.textures[0].id, squares=film.squares.id)

    def distance_ahead(self, pose: Pose) -> float | None:
        """To the surface in the middle of the picture, if there is one."""
        return float(self._distances(pose, 1)[0, 0]) or None

    def sky_share(self, pose: Pose) -> float:
        """Of all the directions from the eye."""
        self._motion_program.set(looks_all_round=True)
        distances = self._distances(pose, _PROBE_SIDE)
        self._motion_program.set(looks_all_round=False)
        return float((distances == 0).mean())

    def _distances(self, pose: Pose, side: int) -> NDArray[Any]:
        with closing(Film(side, side)) as film:
            self.draw_motion(film, pose, pose)
            return read_texture(film.derived.id, side, side)[..., 2]

    def _place(self, time_s: float) -> None:
        if time_s != self._time_s:
            self._time_s = time_s
            placement = packing.placement_uniforms(self._scene, time_s)
            self._program.set(**placement)
            self._motion_program.set(**placement)

    def _draw(self, samples: int, earlier_samples: int, strips: list[tuple[int, int, int, int]]) -> None:
        # Software GL compiles a shader again for each state of blending, which takes a second for a mesh's.
        (GL.glEnable if earlier_samples or self._scene.mesh else GL.glDisable)(GL.GL_BLEND)
        GL.glBlendColor(0, 0, 0, samples / (earlier_samples + samples))
        self._draw_seed = (self._draw_seed + 1) % 2**31
        self._program.set(seed=self._draw_seed, samples=samples, sample_bits=(samples - 1).bit_length())
        for strip in strips:
            GL.glViewport(*strip)
            self._program.draw(**self._samplers)
            if self._scene.mesh:
                GL.glFlush()  # a watchdog times all that is sent together

    def close(self) -> None:
        self._owned.close()
