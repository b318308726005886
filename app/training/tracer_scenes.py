"""Random scenes rendered by our own path tracer, in the manner of Cycles: stratified, with guides that follow glass."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Image
from ..camera import Camera, Vector
from ..tracer.scene import MATERIAL_KINDS, PATTERNS, Material, Scene, Shape, Sky
from .passes import SamplePlan
from .patterns import light_color, log_uniform, surface_color

_DARK = Material("light", (0.0, 0.0, 0.0))
_BURIED = (0.0, -50.0, 0.0)


def _vector(values: Any) -> Vector:
    x, y, z = (float(value) for value in np.broadcast_to(values, 3))
    return x, y, z


def _material(rng: Generator, is_wall: bool = False) -> Material:
    kind = str(rng.choice(MATERIAL_KINDS[:4], p=[0.45, 0.47, 0.08, 0] if is_wall else [0.25, 0.33, 0.27, 0.15]))
    color, roughness = surface_color(rng), rng.uniform(0.1, 0.6)
    if kind in ("metal", "glass"):
        color = (color / color.max()) ** (0.5 if kind == "metal" else 0.15) * rng.uniform(0.8, 1)
        roughness = 0.0 if rng.random() < (0.25 if kind == "metal" else 0.7) else rng.uniform(0.05, 0.5)
    is_textured = rng.random() < {"metal": 0.15, "glass": 0}.get(kind, 0.65 if is_wall else 0.4)
    return Material(
        kind,
        _vector(color),
        roughness,
        rng.uniform(1.3, 1.7),
        str(rng.choice(PATTERNS[1:])) if is_textured else "plain",
        _vector(color * rng.uniform(0.1, 0.7) if rng.random() < 0.5 else surface_color(rng)),
        log_uniform(rng, 1, 14),
        log_uniform(rng, 0.03, 0.5) if rng.random() < 0.2 else 0.0,
    )


def _object(rng: Generator, kind: str) -> Shape:
    size = log_uniform(rng, 0.17, 0.6)
    half_size = np.full(3, size)
    if kind != "sphere" or rng.random() < 0.25:
        half_size *= [log_uniform(rng, 0.15, 1.8), rng.uniform(0.6, 1.8), log_uniform(rng, 0.5, 1.5)]
    position = rng.uniform(-1.9, 1.9, 3)
    position[1] = half_size[1] if rng.random() < 0.7 else rng.uniform(0.2, 2)
    rotation = rng.uniform(0, 360, 3) * ([0, 1, 0] if rng.random() < 0.65 else 1)
    return Shape(kind, _material(rng), _vector(position), _vector(half_size), _vector(rotation))


def _rods(rng: Generator, count: int) -> list[Shape]:
    radius, step = log_uniform(rng, 0.006, 0.08), rng.normal(0, 0.25, 3) * [1, 0.2, 1]
    rod = replace(_object(rng, "cylinder"), half_size=(radius, rng.uniform(0.6, 2.5), radius))
    if rng.random() < 0.15:
        rod = replace(rod, material=Material("light", _vector(light_color(rng) * log_uniform(rng, 2, 30))))
    scatter_deg = rng.choice([0, 25])
    return [
        replace(
            rod,
            position=_vector(rod.position + step * index),
            rotation_deg=_vector(rod.rotation_deg + rng.normal(0, scatter_deg, 3)),
        )
        for index in range(count)
    ]


def _grille(rng: Generator) -> Shape:
    position = rng.uniform([-2.2, 0.5, -2.2], [2.2, 2.8, 2.2]) if rng.random() < 0.7 else _BURIED
    rotation = (rng.choice([0, 90, rng.uniform(0, 90)]), rng.uniform(0, 360), rng.choice([0, 90]))
    half_size = (rng.uniform(0.4, 1.5), 1.0, rng.uniform(0.4, 1.5))
    slats, share = int(rng.integers(3, 18)), log_uniform(rng, 0.05, 0.6)
    return Shape("panel", _material(rng, True), _vector(position), half_size, _vector(rotation), slats, share)


def _lamp(rng: Generator, kind: str, power: float, heights: tuple[float, float], is_on: bool) -> Shape:
    if not is_on:
        return Shape(kind, _DARK, _BURIED)
    position = rng.uniform([-2.8, heights[0], -2.8], [2.8, heights[1], 2.8])
    radius = log_uniform(rng, 0.03, 0.3)
    half_size = (radius,) * 3 if kind == "sphere" else (log_uniform(rng, 0.1, 1.2), 1.0, log_uniform(rng, 0.1, 1.2))
    glow = Material("light", _vector(light_color(rng) * power / (3 * half_size[0] * half_size[2])))
    facing_center = (rng.uniform(110, 180), math.degrees(math.atan2(-position[0], -position[2])), 0.0)
    return Shape(kind, glow, _vector(position), half_size, facing_center)


def _sky(rng: Generator, has_sun: bool) -> Sky:
    level = log_uniform(rng, 0.02, 1.2) * (rng.random() < 0.8)
    zenith = light_color(rng) * level
    return Sky(
        _vector(zenith),
        _vector(zenith if rng.random() < 0.4 else light_color(rng) * level * rng.uniform(0.5, 2.5)),
        (rng.normal(), rng.uniform(0.3, 1.5), rng.normal()),
        _vector(light_color(rng) ** 0.5 * rng.uniform(1, 6) * has_sun),
        log_uniform(rng, 0.3, 6),
    )


def _camera(rng: Generator, size_px: int) -> Camera:
    return Camera(
        _vector(rng.uniform([-0.5, 0.3, -0.5], [0.5, 1.1, 0.5])),
        rng.uniform(3.4, 4.2),
        rng.uniform(-100, 100),
        rng.uniform(0, 25),
        rng.uniform(26, 62) * (size_px / 128) ** 0.5,
        log_uniform(rng, 0.02, 0.2) if rng.random() < 0.25 else 0.0,
    )


def _clearance(camera: Camera, objects: list[Shape]) -> float:
    return min(math.dist(camera.eye, shape.position) - max(shape.half_size) for shape in objects)


def random_scene(rng: Generator, size_px: int) -> Scene:
    """Always the same kinds of shapes in the same order, so that one compiled program draws them all."""
    is_room = rng.random() < 0.45
    has_sun = not is_room and rng.random() < 0.55
    extent = log_uniform(rng, 3, 40)
    floor = Shape("panel", _material(rng, True), half_size=(5.0, 1.0, 5.0) if is_room else (extent, 1.0, extent))
    walls = Shape("box", _material(rng, True), (0.0, 1.7, 0.0), (4.8, 1.9, 4.8))
    if not is_room:
        walls = replace(walls, position=(0.0, 1.5, -2.8) if rng.random() < 0.5 else _BURIED, half_size=(4.0, 1.5, 0.1))
    has_panel = not has_sun and rng.random() < 0.75
    has_bulb = (not has_sun and not has_panel) or rng.random() < 0.3
    lamps = [
        _lamp(rng, "panel", log_uniform(rng, 5, 30), (1.8, 3.2), has_panel),
        _lamp(rng, "sphere", log_uniform(rng, 3, 20), (1.8, 3.2), has_bulb),
        *(_lamp(rng, "sphere", log_uniform(rng, 0.1, 3), (0.2, 2), rng.random() < 0.3) for _ in range(3)),
    ]
    objects = [_object(rng, kind) for kind in ["sphere"] * 5 + ["box"] * 4 + ["cylinder"] * 2]
    # An object at arm's length would fill the picture, so the roomiest of a few places is taken.
    camera = max((_camera(rng, size_px) for _ in range(4)), key=lambda camera: _clearance(camera, objects))
    shapes = (floor, walls, *lamps, *objects, *_rods(rng, 4), _grille(rng), _grille(rng))
    limit = 10.0 if rng.random() < 0.7 else math.inf
    return Scene(shapes, camera, _sky(rng, has_sun), int(rng.integers(3, 6)), limit)


class TracerScenes:
    """Owns a headless GL context until closed."""

    def __init__(self) -> None:
        from ..gl.egl import HeadlessContext

        self._context = HeadlessContext()
        from ..tracer.renderer import Renderer

        self._renderer = Renderer(random_scene(np.random.default_rng(0), 1), editable=True)

    def render_passes(self, rng: Generator, plan: SamplePlan) -> Image:
        """(passes, H, W, 9): colour, albedo and normal."""
        from ..tracer.film import Film
        from ..tracer.renderer import Sequence, Style

        scene = random_scene(rng, plan.size_px)
        sequence = Sequence(rng.choice(3, p=[0.6, 0.3, 0.1]))
        style = Style(sequence, rng.uniform(0.3, 0.48), rng.choice([0, 0.12, 0.27], p=[0.2, 0.3, 0.5]))
        self._renderer.load(scene, style, int(rng.integers(1 << 30)))
        film = Film(plan.size_px, plan.size_px)
        passes = []
        for samples in plan.pass_samples:
            film.clear()
            self._renderer.add_samples(film, scene.camera, samples)
            passes.append(film.read())
        film.close()
        return np.stack(passes)

    def close(self) -> None:
        self._renderer.close()
        self._context.close()
