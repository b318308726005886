"""Simple solids as quads, gathered into one mesh. Z is up."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_ACROSS_AXIS = np.array([(1, 2), (0, 2), (0, 1)])


class Solid(NamedTuple):
    points: Points
    quads: NDArray[np.int64]
    is_smooth: bool = False

    def placed(self, position: Any, yaw: float = 0.0) -> "Solid":
        cosine, sine = np.cos(yaw), np.sin(yaw)
        return self._replace(
            points=self.points @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]]) + position
        )


def box(low: Any, high: Any) -> Solid:
    return Solid(np.add(low, high) / 2 + _CORNERS * np.abs(np.subtract(high, low)) / 2, _SIDES)


def sheet(grid: Points, is_smooth: bool = True) -> Solid:
    """From (rows, columns, 3) points."""
    rows, columns = grid.shape[:2]
    corners = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return Solid(grid.reshape(-1, 3), corners + np.array([0, 1, columns + 1, columns]), is_smooth)


def lathe(radii: Any, heights: Any, sides: int = 16) -> Solid:
    """A profile, from the bottom up, turned about Z. Few sides leave it faceted."""
    angle = np.linspace(0, 2 * np.pi, sides + 1)
    parts = np.outer(radii, np.cos(angle)), np.outer(radii, np.sin(angle)), np.outer(heights, np.ones(sides + 1))
    return sheet(np.stack(parts, -1), sides > 8)


def rounded(center: Any, half_size: Any, roundness: float = 1.0) -> Solid:
    """An ellipsoid at 1, and nearly a box at 0.2."""
    angle = np.linspace(0.01, np.pi - 0.01, 15)
    ball = lathe(np.sin(angle), -np.cos(angle), 24)
    return ball._replace(points=np.sign(ball.points) * np.abs(ball.points) ** roundness * half_size + center)


def rod(start: Any, end: Any, radius: float) -> Solid:
    along = np.subtract(end, start)
    across = np.cross(along, (0.31, 0.83, 0.17))
    frame = np.array([across, np.cross(along, across)])
    tube = lathe((radius, radius), (0, 1), 9)
    axes = np.vstack([frame / np.linalg.norm(frame, axis=1, keepdims=True), along])
    return tube._replace(points=tube.points @ axes + start)


def loose_quads(corners: Points) -> Solid:
    """From (count, 4, 3) points."""
    return Solid(corners.reshape(-1, 3), np.arange(4 * len(corners)).reshape(-1, 4))


@dataclass
class Mesh:
    parts: list[tuple[Solid, int, Any]] = field(default_factory=list)

    def add(self, solid: Solid, material: int, tint: Any = (1, 1, 1)) -> None:
        self.parts.append((solid, material, tint))

    def include(self, other: "Mesh", position: Any, yaw: float) -> None:
        self.parts += [(solid.placed(position, yaw), *look) for solid, *look in other.parts]  # type: ignore[misc]

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Each quad takes its texture from the plane of the axes that it faces most."""
        solids, materials, tints = zip(*self.parts, strict=True)
        counts = [len(solid.quads) for solid in solids]
        starts = np.cumsum([0, *(len(solid.points) for solid in solids[:-1])])
        points = np.concatenate([solid.points for solid in solids])
        quads = np.concatenate([solid.quads + start for solid, start in zip(solids, starts, strict=True)])
        corners = points[quads]
        facing = np.abs(np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])).argmax(1)
        return {
            "points": points.astype(np.float32),
            "quads": quads.astype(np.int32),
            "uv": np.take_along_axis(corners, _ACROSS_AXIS[facing][:, None], 2).astype(np.float32),
            "material": np.repeat(materials, counts).astype(np.int32),
            "tint": np.repeat(np.array(tints, np.float32), counts, 0),
            "is_smooth": np.repeat([solid.is_smooth for solid in solids], counts),
        }
