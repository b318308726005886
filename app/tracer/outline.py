"""Where the things in a scene are, for a camera that is to frame them."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from .packing import to_local
from .scene import Scene, Shape

_STRAY = 3.0  # times as far from the middle as the median shape reaches


def _corners(shape: Shape, time_s: float) -> NDArray[np.float64]:
    matrix = to_local(shape, time_s)
    local = np.array(list(product((-1, 1), (0, 0) if shape.kind == "panel" else (-1, 1), (-1, 1))))
    return np.asarray(np.linalg.solve(matrix[:, :3], (local - matrix[:, 3]).T).T, np.float64)


def outline_of(scene: Scene, time_s: float) -> NDArray[np.float64]:
    """The corners of its shapes. A floor, a backdrop or a far lamp would leave the rest tiny, and is left out."""
    corners = np.array([_corners(shape, time_s) for shape in scene.shapes])
    middle = np.median(corners.mean(axis=1), axis=0)
    reaches = np.linalg.norm(corners - middle, axis=2).max(axis=1)
    typical = np.sort(reaches)[(len(reaches) - 1) // 2]
    return np.asarray(corners[reaches <= _STRAY * typical].reshape(-1, 3))
