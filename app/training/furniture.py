"""Random materials and furniture for the Cycles scenes. Sizes are in metres; a piece stands at the origin."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Image
from .meshes import Mesh, box, lathe, loose_quads, rod, rounded, sheet
from .patterns import fractal_noise, log_uniform, pattern, surface_color, texture

_TEXTURE_PX = 128


class Palette:
    """A scene's materials, as the numbers that the mesh refers to. blender.py says what their keys mean."""

    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        self.materials: list[dict[str, Any]] = []
        self.images: dict[str, Image] = {}
        self.white = self.add(color=[1, 1, 1], roughness=rng.uniform(0.3, 1))

    def add(self, **material: Any) -> int:
        self.materials.append(material)
        return len(self.materials) - 1

    def image(self, pixels: Image) -> str:
        name = f"image{len(self.images)}"
        self.images[name] = pixels
        return name

    def surface(self, textured: float = 0.45, glossy: float = 0.55, bumpy: float = 0.15, **fixed: Any) -> int:
        """The arguments are chances."""
        rng = self._rng
        material = {"color": surface_color(rng).tolist(), "repeats": log_uniform(rng, 0.3, 2.5)}
        if rng.random() < glossy:
            material["roughness"] = log_uniform(rng, 0.08, 0.8)
        if rng.random() < textured:
            material["texture"] = self.image(texture(rng, _TEXTURE_PX))
        if rng.random() < bumpy:
            material |= {"bump": self.image(pattern(rng, _TEXTURE_PX)), "depth": log_uniform(rng, 0.002, 0.03)}
        return self.add(**material | fixed)

    def wall(self) -> int:
        pale = surface_color(self._rng) * 0.25 + self._rng.uniform(0.45, 0.68)
        return self.surface(0.22, 0.3, 0.08, **{"color": pale.tolist()} if self._rng.random() < 0.7 else {})

    def water(self) -> int:
        rng = self._rng
        waves = self.image(0.5 + 0.15 * fractal_noise(rng, _TEXTURE_PX, rng.uniform(1.8, 2.8)))
        ripple = {"bump": waves, "depth": log_uniform(rng, 0.03, 0.4), "repeats": log_uniform(rng, 0.1, 0.5)}
        return self.add(color=(surface_color(rng) * 0.15).tolist(), roughness=log_uniform(rng, 0.03, 0.3), **ripple)

    def ornament(self, shiny: float = 0.45) -> int:
        rng = self._rng
        if rng.random() > shiny:
            return self.surface()
        color, roughness = surface_color(rng), 0.0 if rng.random() < 0.35 else log_uniform(rng, 0.04, 0.5)
        if rng.random() < 0.6:
            return self.add(color=(0.9 * (color / color.max()) ** 0.5).tolist(), roughness=roughness, metallic=1)
        return self.add(color=((color / color.max()) ** 0.2).tolist(), roughness=roughness / 2, transmission=1)


def ornament(rng: Generator, palette: Palette, size: float = 0.0, shiny: float = 0.45) -> Mesh:
    """A ball, block, vase or ring."""
    mesh, size, kind = Mesh(), size or log_uniform(rng, 0.15, 0.5), rng.integers(5)
    along, sides = np.linspace(0, 1, 14), int(rng.choice([5, 8, 20, 20, 20]))
    if kind <= 1:
        half_size = size * (rng.uniform(0.5, 1.3, 3) if kind else np.ones(3))
        solid = rounded((0, 0, half_size[2]), half_size, rng.choice([0.2, 0.5, 1]) if kind else 1)
    elif kind == 2:
        solid = box((-size, -size * rng.uniform(0.2, 1), 0), (size, size, size * rng.uniform(0.5, 3)))
    elif kind == 3:
        radii = size * (0.55 + 0.3 * np.sin(along * rng.uniform(2, 12) + rng.uniform(0, 6)))
        solid = lathe([0, *radii, 0], [0, *(along * size * 2.5), size * 2.5], sides)
    else:
        tube, angle = size * rng.uniform(0.1, 0.4), 2 * np.pi * along
        solid = lathe(size + tube * np.sin(angle), -tube * np.cos(angle), sides)
        solid = solid._replace(points=solid.points[:, [2, 0, 1]] + (0, 0, size + tube))
    mesh.add(solid, palette.ornament(shiny))
    return mesh


def _legs(rng: Generator, palette: Palette, mesh: Mesh, x: float, y: float, height: float) -> None:
    material, radius, splay = palette.ornament(0.3), log_uniform(rng, 0.008, 0.045), rng.choice([0.9, 1.1])
    for across, along in ((x, y), (-x, y), (x, -y), (-x, -y)):
        mesh.add(rod((across * splay, along * splay, 0), (across * 0.9, along * 0.9, height), radius), material)


def table(rng: Generator, palette: Palette) -> Mesh:
    mesh, (x, y, height) = Mesh(), rng.uniform((0.3, 0.25, 0.35), (0.9, 0.5, 0.9))
    mesh.add(box((-x, -y, height - rng.uniform(0.02, 0.08)), (x, y, height)), palette.ornament(0.12))
    _legs(rng, palette, mesh, x, y, height - 0.02)
    for _ in range(rng.integers(5)):
        place = (rng.uniform(-x, x) * 0.8, rng.uniform(-y, y) * 0.8, height + 0.001)
        mesh.include(ornament(rng, palette, log_uniform(rng, 0.04, 0.16)), place, rng.uniform(0, 6))
    return mesh


def chair(rng: Generator, palette: Palette) -> Mesh:
    mesh, material, top = Mesh(), palette.surface(), rng.uniform(0.8, 1.1)
    mesh.add(rounded((0, 0, 0.45), (0.24, 0.24, 0.03), 0.3), material)
    _legs(rng, palette, mesh, 0.22, 0.22, 0.45)
    for x in np.linspace(-0.2, 0.2, rng.integers(2, 8)):
        mesh.add(rod((x, 0.21, 0.45), (x, 0.27, top), 0.012), material)
    mesh.add(box((-0.24, 0.25, top - rng.uniform(0.04, 0.25)), (0.24, 0.29, top)), material)
    return mesh


def sofa(rng: Generator, palette: Palette) -> Mesh:
    mesh, cloth = Mesh(), palette.surface(0.3, 0.3, 0.25)
    seats, roundness, depth = rng.integers(1, 4), rng.uniform(0.15, 0.5), rng.uniform(0.35, 0.8)
    for x in 0.62 * (np.arange(seats) - (seats - 1) / 2):
        mesh.add(rounded((x, 0.4 - depth, 0.27), (0.32, depth, 0.19), roundness), cloth)
        mesh.add(rounded((x, 0.33, 0.6), (0.32, 0.12, 0.32), roundness), cloth)
        if rng.random() < 0.5:
            mesh.add(rounded((x, 0.12, 0.62), (0.2, 0.08, 0.18), 0.5), palette.surface(0.4, 0))
    for side in (-1, 1):
        mesh.add(rounded((side * (0.31 * seats + 0.08), 0, 0.34), (0.1, 0.42, 0.3), roundness), cloth)
    return mesh


def shelves(rng: Generator, palette: Palette) -> Mesh:
    mesh, material, x, gap = Mesh(), palette.surface(0.3), rng.uniform(0.35, 1), rng.uniform(0.25, 0.45)
    levels, thickness = 0.05 + gap * np.arange(rng.integers(3, 7)), log_uniform(rng, 0.025, 0.12)
    for side in (-x, x):
        mesh.add(box((side - 0.02, 0.04, 0), (side + 0.02, 0.41, levels[-1] + 0.01)), material)
    for z in levels:
        mesh.add(box((-x, 0.05, z - 0.03), (x, 0.4, z)), material)
    for z in levels[:-1]:
        edges = -x + np.cumsum(rng.uniform(0.5, 1.5, 60) * thickness)
        for left, right in zip(edges[edges < x][:-1], edges[edges < x][1:], strict=True):
            if rng.random() < 0.8:
                top = z + gap * rng.uniform(0.45, 0.85)
                mesh.add(
                    box((left, rng.uniform(0.07, 0.15), z), (right - 0.004, 0.38, top)),
                    palette.white,
                    surface_color(rng),
                )
    return mesh


def cabinet(rng: Generator, palette: Palette) -> Mesh:
    """Its doors have the colour of its body, so only normals and shadows tell them apart."""
    mesh, material, x, height = Mesh(), palette.surface(0.25), rng.uniform(0.3, 1.2), rng.uniform(0.6, 2.1)
    mesh.add(box((-x, -0.1, 0), (x, 0.4, height)), material)
    columns, rows, proud, handle = (
        rng.integers(1, 5),
        rng.integers(1, 5),
        rng.uniform(0.01, 0.05),
        palette.ornament(0.8),
    )
    for column, row in np.ndindex(columns, rows):
        low = np.array([-x + 2 * x * column / columns + 0.02, -0.1 - proud, height * row / rows + 0.02])
        high = low + np.array([2 * x / columns - 0.04, proud, height / rows - 0.04])
        mesh.add(box(low, high), material)
        middle = (low + high) / 2 - (0, proud, 0)
        mesh.add(box(middle - (0.05, 0.02, 0.01), middle + np.array([0.05, 0.02, 0.01])), handle)
    return mesh


def plant(rng: Generator, palette: Palette) -> Mesh:
    mesh, height, count = Mesh(), rng.uniform(0.5, 1.6), rng.integers(30, 400)
    mesh.add(lathe((0.12, 0.18, 0), (0, 0.3, 0.28)), palette.surface())
    leaf = palette.surface(0, bumpy=0)
    for _ in range(rng.integers(3, 30)):
        mesh.add(rod((0, 0, 0.2), rng.normal((0, 0, height), 0.25), log_uniform(rng, 0.003, 0.012)), leaf)
    centers, (long, wide) = rng.normal((0, 0, height), 0.22, (count, 3)), rng.normal(size=(2, count, 3))
    corners = np.stack([long, 0.4 * wide, -long, -0.4 * wide], 1) * log_uniform(rng, 0.02, 0.08)
    mesh.add(loose_quads(centers[:, None] + corners), leaf)
    return mesh


def stairs(rng: Generator, palette: Palette) -> Mesh:
    mesh, material, rise = Mesh(), palette.wall(), rng.uniform(0.08, 0.2)
    for step in range(rng.integers(4, 12)):
        x, top = 0.25 * step - 1, rise * (step + 1)
        mesh.add(box((x, -0.4, 0), (x + 0.25, 0.4, top)), material)
        mesh.add(rod((x + 0.1, -0.35, top), (x + 0.1, -0.35, top + 0.8), 0.012), palette.white, (0.1, 0.1, 0.1))
    return mesh


def curtain(rng: Generator, palette: Palette) -> Mesh:
    mesh = Mesh()
    z, x = np.meshgrid(np.linspace(0.05, 2.3, 6), np.linspace(-1, 1, 90) * rng.uniform(0.3, 0.9), indexing="ij")
    folds = np.sin(x * rng.uniform(15, 45) + np.sin(7 * x + z)) * rng.uniform(0.02, 0.07)
    mesh.add(sheet(np.stack([x, 0.3 + folds, z], -1)), palette.surface(0.25, 0.2, 0))
    return mesh


def columns(rng: Generator, palette: Palette) -> Mesh:
    mesh, material, radius = Mesh(), palette.wall(), log_uniform(rng, 0.03, 0.22)
    column = lathe((radius, radius), (0, 3.6), int(rng.choice([4, 6, 20])))
    count = rng.integers(1, 7)
    for x in radius * rng.uniform(2.5, 6) * (np.arange(count) - count / 2):
        mesh.add(column.placed((x, 0.2, 0)), material)
    return mesh


def picture(rng: Generator, palette: Palette) -> Mesh:
    """Or a mirror. It hangs on a wall that stands behind the piece's place."""
    mesh, (x, half, z) = Mesh(), rng.uniform((0.2, 0.2, 1.3), (0.7, 0.5, 1.8))
    mesh.add(box((-x - 0.04, 0.4, z - half - 0.04), (x + 0.04, 0.45, z + half + 0.04)), palette.surface(0))
    canvas = palette.surface(1) if rng.random() < 0.85 else palette.add(color=[0.9] * 3, roughness=0, metallic=1)
    mesh.add(box((-x, 0.39, z - half), (x, 0.44, z + half)), canvas)
    return mesh


Piece = Callable[[Generator, Palette], Mesh]
FREE_STANDING: tuple[Piece, ...] = (table, table, chair, chair, sofa, plant, ornament, ornament)
BY_A_WALL: tuple[Piece, ...] = (sofa, shelves, shelves, cabinet, picture, picture, curtain, stairs, columns, plant)
