"""Random scenes for Cycles: furnished rooms, most of them lit indirectly, and some outdoor and studio shots."""

from typing import Any

import numpy as np
from numpy.random import Generator

from . import furniture
from .furniture import Palette
from .meshes import Mesh, box, lathe, loose_quads, rod, rounded
from .patterns import fractal_noise, light_color, log_uniform

_WALL_GAP = 0.45  # from the place of a piece of furniture to the wall behind it


class SceneBuilder:
    """A scene, as it is built. blender.py says what the keys of its settings mean."""

    def __init__(self, rng: Generator) -> None:
        self.rng, self.mesh, self.palette = rng, Mesh(), Palette(rng)
        self.lights: list[dict[str, Any]] = []
        self.sights: list[Any] = []
        self.sky = np.zeros((32, 32, 3), np.float32)
        self.eye = np.zeros(3)

    def put(self, pieces: tuple[furniture.Piece, ...], position: Any, yaw: float) -> None:
        self.mesh.include(pieces[self.rng.integers(len(pieces))](self.rng, self.palette), position, yaw)
        self.sights.append(np.add(position, (0, 0, self.rng.uniform(0.3, 1.4))))

    def light(self, kind: str, position: Any, direction: Any, power: float, size: float) -> None:
        place = {"position": np.array(position, float).tolist(), "direction": np.array(direction, float).tolist()}
        color = (light_color(self.rng) ** 0.6).tolist()
        self.lights.append({"kind": kind, "color": color, "power": power, "size": size, **place})

    def daylight(self, level: float, sun_direction: Any | None) -> None:
        rng = self.rng
        height = np.abs(np.linspace(-1, 1, 32))[:, None, None] ** 0.5
        clouds = np.exp(fractal_noise(rng, 32, 2.4) * rng.choice([0, 0.2, 0.7]))[..., None]
        self.sky = ((light_color(rng) * height + light_color(rng) * (1 - height)) ** 0.7 * clouds * level).astype("f4")
        if sun_direction is not None:
            self.light("SUN", (0, 0, 9), sun_direction, level * log_uniform(rng, 1, 10), log_uniform(rng, 0.01, 0.2))

    def haze(self) -> None:
        """Brightens part of the horizon, as a low sun does, so that things stand against a sky far above white."""
        rng, (height, around) = self.rng, np.mgrid[-0.5:0.5:32j, 0:1:32j]
        distance = np.hypot(height / 2, (around - rng.random() + 0.5) % 1 - 0.5) / rng.uniform(0.06, 0.25)
        self.sky *= 1 + np.exp(-(distance**2))[..., None] * light_color(rng) ** 0.5 * log_uniform(rng, 2, 25)

    def glowing_ball(self, position: Any, power: float) -> None:
        radius = log_uniform(self.rng, 0.03, 0.18)
        emission = light_color(self.rng) * power / (40 * radius**2)
        self.mesh.add(rounded(position, np.full(3, radius)), self.palette.add(emission=emission.tolist()))


def _window(scene: SceneBuilder, half_length: float, height: float, material: int) -> tuple[Mesh, Any, float]:
    """A wall along X with an opening; the opening's middle; its size."""
    rng, wall = scene.rng, Mesh()
    half = half_length * rng.uniform(0.2, 0.75)
    x, sill, lintel = (
        rng.uniform(-0.8, 0.8) * (half_length - half),
        rng.uniform(0.1, 1.1),
        height - rng.uniform(0.2, 0.5),
    )
    spans = ((-9, x - half, 0, height), (x + half, 9, 0, height), (x - half, x + half, 0, sill))
    for left, right, bottom, top in (*spans, (x - half, x + half, lintel, height)):
        wall.add(box((left, 0, bottom), (right, 0.2, top)), material)
    bars, thickness = scene.palette.surface(0, bumpy=0), log_uniform(rng, 0.01, 0.04)
    for across in np.linspace(x - half, x + half, rng.integers(2, 7)):
        wall.add(box((across - thickness, 0.06, sill), (across + thickness, 0.12, lintel)), bars)
    for z in np.linspace(sill, lintel, rng.integers(10, 24) if rng.random() < 0.25 else rng.integers(2, 5)):
        wall.add(box((x - half, 0.07, z - 0.012), (x + half, 0.11, z + 0.012)), bars)
    return wall, np.array([x, 0.3, (sill + lintel) / 2]), float(np.sqrt(2 * half * (lintel - sill)))


def _lamp(scene: SceneBuilder, half_size: Any, height: float, power: float) -> None:
    rng, kind = scene.rng, scene.rng.integers(7)
    x, y = rng.uniform(-0.85, 0.85, 2) * half_size
    if kind == 0:
        scene.light("AREA", (x, y, height - 0.05), (0, 0, -1), power, log_uniform(rng, 0.2, 1.5))
    elif kind <= 2:  # turned to the ceiling or a wall
        direction = (0, 0, 1) if kind == 1 else (x, y, 1)
        scene.light("AREA", (x, y, height - rng.uniform(0.3, 1)), direction, power, log_uniform(rng, 0.1, 0.8))
    elif kind <= 4:  # in a shade
        z, radius = rng.uniform(1, height - 0.5), rng.uniform(0.12, 0.25)
        shade = lathe((radius if kind == 3 else 0.01, radius * rng.uniform(0.5, 1.1)), (-0.15, 0.15))
        scene.mesh.add(shade.placed((x, y, z)), scene.palette.wall())
        scene.mesh.add(rod((x, y, 0), (x, y, z - 0.12), 0.012), scene.palette.ornament())
        scene.light("POINT", (x, y, z + 0.04), (0, 0, -1), power, 0.03)
    elif kind == 5:
        scene.light("SPOT", (x, y, height - 0.15), rng.normal((0, 0, -1), 0.5), 3 * power, log_uniform(rng, 0.01, 0.1))
    else:
        scene.glowing_ball((x, y, rng.uniform(1, height - 0.3)), power)


def _room(scene: SceneBuilder) -> None:
    rng, mesh, palette = scene.rng, scene.mesh, scene.palette
    half_size, height = rng.uniform(1.8, 3.6, 2), rng.uniform(2.4, 3.5)
    paint, trim, has_window = palette.wall(), palette.wall(), rng.random() < 0.6
    mesh.add(box((*(-half_size - 0.2), -0.1), (*(half_size + 0.2), 0)), palette.surface(0.7, 0.7))
    mesh.add(box((*(-half_size - 0.2), height), (*(half_size + 0.2), height + 0.1)), rng.choice([paint, trim]))
    for side in range(4):
        length, distance, yaw = half_size[side % 2], half_size[1 - side % 2], side * np.pi / 2
        outwards, along = np.array([-np.sin(yaw), np.cos(yaw), 0]), np.array([np.cos(yaw), np.sin(yaw), 0])
        material, wall = paint if rng.random() < 0.65 else palette.surface(0.7, 0.2, 0.3), Mesh()
        if has_window and (side == 0 or rng.random() < 0.15):
            wall, middle, size = _window(scene, length, height, material)
            if side == 0 and rng.random() < 0.4:
                scene.light("AREA", middle + outwards * distance, -outwards, log_uniform(rng, 30, 200), size)
        else:
            wall.add(box((-length, 0, 0), (length, 0.2, height)), material)
        wall.add(box((-length, -0.02, 0), (length, 0.01, rng.uniform(0.06, 0.15))), trim)
        mesh.include(wall, outwards * distance, yaw)
        for share in rng.uniform(-0.8, 0.8, rng.integers(1, 4)):
            scene.put(furniture.BY_A_WALL, outwards * (distance - _WALL_GAP) + along * length * share, yaw)
    if rng.random() < 0.25:
        for x in np.arange(-half_size[0], half_size[0], rng.uniform(0.4, 1.2)):
            mesh.add(box((x, -half_size[1], height - 0.15), (x + 0.12, half_size[1], height + 0.01)), trim)
    if rng.random() < 0.5:
        mesh.add(box((*rng.uniform(-1.6, -0.5, 2), 0), (*rng.uniform(0.5, 1.6, 2), 0.015)), palette.surface(0.9, 0))
    for _ in range(rng.integers(2, 7)):
        scene.put(furniture.FREE_STANDING, (*(rng.uniform(-0.6, 0.6, 2) * half_size), 0), rng.uniform(0, 6.3))
    if has_window:
        sun = (rng.normal(0, 0.6), -1, -rng.uniform(0.25, 1.2)) if rng.random() < 0.55 else None
        scene.daylight(log_uniform(rng, 1, 6), sun)
    for _ in range(rng.choice([0, 0, 1, 2]) if has_window else rng.integers(1, 4)):
        _lamp(scene, half_size, height, log_uniform(rng, 15, 150))
    scene.eye = np.append(rng.uniform(-0.7, 0.7, 2) * half_size, rng.uniform(1.1, 2))


def _outdoors(scene: SceneBuilder) -> None:
    rng, palette = scene.rng, scene.palette
    scene.mesh.add(
        box((-200, -200, -1), (200, 200, 0)), palette.water() if rng.random() < 0.4 else palette.surface(0.8)
    )
    for _ in range(rng.integers(8, 20)):
        scene.put(furniture.FREE_STANDING + furniture.BY_A_WALL, (*rng.normal(0, 2.5, 2), 0), rng.uniform(0, 6.3))
    wire, radius = palette.surface(0, bumpy=0), log_uniform(rng, 0.004, 0.03)
    start, step, span = rng.normal(0, 2, 3) * (1, 1, 0), rng.normal(0, 0.2, 3) * (1, 1, 0), rng.normal((0, 0, 3), 0.7)
    for index in range(-15, rng.integers(-14, 25)):
        scene.mesh.add(rod(start + index * step, start + index * step + span, radius), wire)
    is_night = rng.random() < 0.2
    sun = (*rng.normal(size=2), -rng.uniform(0.1, 1.2)) if rng.random() < 0.75 else None
    scene.daylight(0.02 if is_night else 1, sun)
    if rng.random() < 0.5:
        scene.haze()
    for _ in range(rng.integers(3, 12) * is_night):
        scene.glowing_ball((*rng.normal(0, 3, 2), rng.uniform(0.3, 3)), log_uniform(rng, 3, 60))
    angle = rng.uniform(0, 6.3)
    scene.eye = np.array([np.cos(angle), np.sin(angle), rng.uniform(0.08, 0.35)]) * rng.uniform(5, 10)


def _studio(scene: SceneBuilder) -> None:
    rng = scene.rng
    scene.mesh.add(box((-20, -20, -1), (20, 20, 0)), scene.palette.surface())
    if rng.random() < 0.6:
        scene.mesh.add(box((-20, 2.5, 0), (20, 2.6, 8)), scene.palette.wall())
    for _ in range(rng.integers(4, 12)):
        place = (*rng.normal(0, 0.9, 2), 0.001)
        scene.mesh.include(furniture.ornament(rng, scene.palette, shiny=0.65), place, rng.uniform(0, 6.3))
        scene.sights.append(np.add(place, (0, 0, 0.3)))
    for _ in range(rng.integers(1, 4)):
        position = rng.uniform((-4, -4, 1.5), (4, 2, 5))
        scene.light("AREA", position, -position, log_uniform(rng, 50, 400), log_uniform(rng, 0.2, 3))
    for _ in range(rng.integers(3, 15) * (rng.random() < 0.3)):
        scene.glowing_ball(rng.uniform((-3, 0, 0.2), (3, 2.3, 2)), log_uniform(rng, 0.3, 8))
    if rng.random() < 0.6:
        scene.daylight(log_uniform(rng, 0.03, 0.6), None)
    scene.eye = rng.uniform((-2, -5, 0.5), (2, -3, 2.5))


def _fur(scene: SceneBuilder) -> None:
    """A studio with furry balls, whose strands are about as fine as a pixel, or finer."""
    _studio(scene)
    rng, scene.sights = scene.rng, []
    for _ in range(rng.integers(3, 6)):
        radius, count = rng.uniform(0.25, 0.6), int(log_uniform(rng, 1500, 8000))
        center, material = np.append(rng.normal(0, 0.7, 2), radius), scene.palette.surface(0.2, bumpy=0)
        outwards = rng.normal(size=(count, 3))
        outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
        lean = rng.normal(0, 0.4, 3) + rng.normal(0, rng.uniform(0.05, 0.4), (count, 3))
        roots, across = center + radius * outwards, rng.normal(0, log_uniform(rng, 0.0015, 0.008), (count, 3))
        tips = roots + (outwards + lean) * radius * rng.uniform(0.2, 0.7)
        scene.mesh.add(rounded(center, np.full(3, radius)), material)
        scene.mesh.add(loose_quads(np.stack([roots - across, roots + across, tips + across / 4, tips], 1)), material)
        scene.sights.append(center)


KINDS = {"room": _room, "outdoors": _outdoors, "studio": _studio, "fur": _fur}
_KIND_SHARES = (0.55, 0.22, 0.2, 0.03)


def random_scene(rng: Generator, size_px: int, kind: str | None = None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings and the arrays that blender.py takes."""
    scene = SceneBuilder(rng)
    KINDS[kind or rng.choice(list(KINDS), p=_KIND_SHARES)](scene)
    # A sight at arm's length would fill the picture, so the nearer half is passed over.
    sights = sorted((sight - scene.eye for sight in scene.sights), key=lambda sight: -np.linalg.norm(sight))
    sight = sights[rng.integers(len(sights) // 2)]
    settings = {
        "materials": scene.palette.materials,
        "lights": scene.lights,
        "camera": {
            "position": scene.eye.tolist(),
            "direction": sight.tolist(),
            "field_of_view": np.radians(log_uniform(rng, 24, 65) * (size_px / 128) ** 0.5),
            "focus": float(np.linalg.norm(sight) * rng.uniform(0.5, 1)),
            "f_stop": log_uniform(rng, 0.25, 1.5) if rng.random() < 0.15 else 0,
        },
        "bounces": int(rng.integers(3, 7)),
        "clamp": 10 if rng.random() < 0.8 else 0,
        "filter_px": 1.5 if rng.random() < 0.85 else 1.0,
        "sampling": "AUTOMATIC" if rng.random() < 0.75 else "TABULATED_SOBOL",
        "light_tree": bool(rng.random() < 0.4),
        "seed": int(rng.integers(1 << 20)),
    }
    return settings, scene.mesh.arrays() | scene.palette.images | {"sky": scene.sky}
