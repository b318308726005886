"""Judges, from small trial pictures with no sky, whether a mesh's own lights show it."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from ..camera import Camera
from .film import Film
from .lighting import eye_lamp_irradiance
from .renderer import Renderer, Style
from .scene import Pose, Scene

_SIZE, _SAMPLES = (24, 16), 8
_DARK = 0.01  # the radiance of a white surface
# The share of what is in view that must be brighter. Lamps are meant as the lighting; a glow may be a detail.
_LIT_BY_LAMPS, _LIT_BY_GLOW = 0.05, 0.25
_INSIDE = (0.3, 0.52, 0.7)  # places along the mesh's diagonal


def _trial(renderer: Renderer, scene: Scene, camera: Camera) -> list[np.ndarray]:
    """The largest channel of the colour, the albedo and the normal."""
    renderer.load(scene, Style(), 0)
    with closing(Film(*_SIZE)) as film:
        renderer.add_samples(film, camera, _SAMPLES)
        return [np.abs(buffer).max(axis=2) for buffer in np.split(film.read(), 3, axis=2)]


def _is_dark(renderer: Renderer, scene: Scene, camera: Camera, least_lit: float) -> bool:
    glow = _trial(renderer, replace(scene, bounces=0), camera)[0]
    color, albedo, normal = _trial(renderer, scene, camera)
    seen = normal > 0
    reflecting = seen & (glow <= _DARK)
    if reflecting.sum() < 0.1 * seen.sum():  # nearly all of it glows
        return False
    return bool((color > _DARK * np.maximum(albedo, 0.01))[reflecting].sum() <= least_lit * reflecting.sum())


def judge_darkness(renderer: Renderer, scene: Scene) -> tuple[bool, bool]:
    """Whether it looks dark to its camera, and whether its closed rooms are dark. It loads the renderer."""
    if (mesh := scene.mesh) is None:
        return False, False
    if not mesh.has_lights and all(shape.material.kind != "light" for shape in scene.shapes):
        return True, True
    scene, least_lit = replace(scene, sky_strength=0.0), _LIT_BY_LAMPS if mesh.lamps else _LIT_BY_GLOW
    looks_dark = _is_dark(renderer, scene, scene.camera, least_lit)

    def is_enclosed(camera: Camera) -> bool:
        return eye_lamp_irradiance(renderer.sky_share(Pose(camera))) > 0

    if is_enclosed(scene.camera):
        return looks_dark, looks_dark
    low, size = mesh.outline.min(axis=0), np.ptp(mesh.outline, axis=0)
    inside = (Camera(low + share * size, 1e-3 * size.max(), fov_deg=120) for share in _INSIDE)
    rooms = [_is_dark(renderer, scene, camera, least_lit) for camera in inside if is_enclosed(camera)]
    return looks_dark, all(rooms) if rooms else looks_dark
