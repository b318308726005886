"""What the network must see beyond an edge: the other side of a panorama, and light in a lightmap's gutters."""

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import Image
from .masks import any_nearby

WRAP_PX = 96  # the network's reach
_GUTTER_REACH_PX = 8
_STEPS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))


def wrapped(pixels: Image, wraps: str) -> Image:
    return np.pad(pixels, [(WRAP_PX * (axis in wraps),) * 2 for axis in "yxc"[: pixels.ndim]], "wrap")


def unwrapped(pixels: Image, wraps: str) -> Image:
    rows, columns = (slice(WRAP_PX, -WRAP_PX) if axis in wraps else slice(None) for axis in "yx")
    return np.ascontiguousarray(pixels[rows, columns])


def with_gutters_filled(color: Image, is_island: NDArray[np.bool_]) -> Image:
    """Mirrors each island into the gutter around it. Repeating its rim would give streaks, which pass for detail."""
    height, width = is_island.shape
    rows, columns = np.nonzero(any_nearby(is_island, _GUTTER_REACH_PX) & ~is_island)
    filled = color.copy()

    def on_island(y: NDArray[np.intp], x: NDArray[np.intp]) -> NDArray[np.bool_]:
        return np.asarray((y >= 0) & (y < height) & (x >= 0) & (x < width) & is_island[y % height, x % width])

    for distance in range(1, _GUTTER_REACH_PX + 1):
        for down, right in _STEPS:
            found = on_island(rows + distance * down, columns + distance * right)
            y, x = rows[found], columns[found]
            depth = np.full(len(y), distance)
            # As deep into the island as the gutter pixel lies outside it, or as deep as the island goes.
            for further in range(distance + 1, 2 * distance):
                depth += (depth == further - 1) & on_island(y + further * down, x + further * right)
            filled[y, x] = color[y + depth * down, x + depth * right]
            rows, columns = rows[~found], columns[~found]
    return filled
