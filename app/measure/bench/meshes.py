"""Times the path tracer on meshes: opening one, and a frame beside Mitsuba's."""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from ...gl.any_context import open_gl
from ...tracer.catalogue import describe_scene, load_scene
from ...tracer.lighting import Lighting
from .turns import times_in_turns

TRIANGLES = (2_000, 200_000, 1_000_000)
_Draw = Callable[[], object]


@dataclass(frozen=True)
class MeshCase:
    triangles: int
    load_cpu_s: float  # in a new process, with the import of trimesh
    first_frame_cpu_s: float  # the upload, the shaders' compilation and a tiny frame
    peak_mb: float  # of that whole process
    frame_ms: float
    frame_cpu_ms: float
    ratio_to_first: float  # the medians, over the rounds, of ratios: this of the times, and the next of the CPU times
    ratio_to_mitsuba: float | None


def _in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _write(path: Path, triangles: int) -> None:
    from .mesh_room import write_room

    write_room(path, triangles)


def _our_draw(scene: Any, size: tuple[int, int], owned: ExitStack) -> _Draw:
    from OpenGL import GL

    from ...tracer.film import Film
    from ...tracer.lit_renderer import LitRenderer

    lit, film = (
        owned.enter_context(closing(LitRenderer(scene, Lighting(), 0))),
        owned.enter_context(closing(Film(*size))),
    )

    def draw() -> None:
        film.clear()
        lit.renderer.add_samples(film, scene.camera, 1)
        GL.glFinish()

    return draw


def _peak_mb() -> float:
    if sys.platform == "win32":
        return float(psutil.Process().memory_info().peak_wset / 1e6)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def _open(path: Path) -> tuple[int, float, float, float]:
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"  # as for a scene that is new
    with ExitStack() as owned:
        open_gl(owned)
        started_s = time.process_time()
        scene = load_scene(path)
        loaded_s = time.process_time()
        _our_draw(scene, (16, 9), owned)()
        assert scene.mesh is not None
        return scene.mesh.triangles, loaded_s - started_s, time.process_time() - loaded_s, _peak_mb()


def _mitsubas_draw(triangles: int, size: tuple[int, int], bounces: int) -> _Draw:
    """With its cheapest material, no texture, and both guides."""
    import mitsuba as mi

    from .mesh_room import CAMERA, LAMP, LAMP_RADIANCE, room_meshes

    mi.set_variant("scalar_rgb")
    parts = {}
    for name, mesh in room_meshes(triangles).items():
        properties = mi.Properties()
        properties["bsdf"] = mi.load_dict({"type": "twosided", "inner": {"type": "diffuse", "reflectance": 0.6}})
        if name == LAMP:
            properties["emitter"] = mi.load_dict({"type": "area", "radiance": LAMP_RADIANCE})
        parts[name] = mi.Mesh(name, len(mesh.vertices), len(mesh.faces), properties)
        values = mi.traverse(parts[name])
        values["vertex_positions"], values["faces"] = (
            mesh.vertices.astype("f4").ravel(),
            mesh.faces.astype("u4").ravel(),
        )
        values.update()
    view = mi.ScalarTransform4f().look_at(CAMERA.eye, CAMERA.target, CAMERA.up)
    film = {"type": "hdrfilm", "width": size[0], "height": size[1], "rfilter": {"type": "box"}}
    sensor = {"type": "perspective", "fov": CAMERA.fov_deg, "fov_axis": "y", "to_world": view, "film": film}
    paths = {"type": "path", "max_depth": bounces + 1, "rr_depth": 3}
    integrator = {"type": "aov", "aovs": "albedo:albedo,normal:sh_normal", "paths": paths}
    scene = mi.load_dict({"type": "scene", "sensor": sensor, "integrator": integrator, **parts})
    return lambda: mi.render(scene, spp=1)


def run_mesh_cases(counts: Sequence[int], size: tuple[int, int], rounds: int) -> tuple[str, list[MeshCase]]:
    """Also names the OpenGL device."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as owned:
        paths = [Path(folder, f"{count}.glb") for count in counts]
        openings: list[tuple[int, float, float, float]] = []
        # A child's peak begins at its parent's, so this process does nothing large until they have all run.
        for path, count in zip(paths, counts, strict=True):
            _in_new_process(_write, path, count)
            openings.append(_in_new_process(_open, path))
        device, draws = open_gl(owned), [_our_draw(load_scene(path), size, owned) for path in paths]
        if find_spec("mitsuba"):
            draws += [_mitsubas_draw(count, size, describe_scene(paths[0]).bounces) for count in counts]
        times_ms = times_in_turns(draws, rounds, time.perf_counter, time.process_time)
    ours, theirs = times_ms[: len(counts)], times_ms[len(counts) :]
    return device, [
        MeshCase(
            *opening,
            frame_ms=float(np.median(times[0])),
            frame_cpu_ms=float(np.median(times[1])),
            ratio_to_first=float(np.median(times[0] / ours[0, 0])),
            ratio_to_mitsuba=float(np.median(times[1] / theirs[index, 1])) if len(theirs) else None,
        )
        for index, (opening, times) in enumerate(zip(openings, ours, strict=True))
    ]
