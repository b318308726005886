"""Motion vectors from depth, for a scene at rest. The CUDA kernel is tested against this."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import is_on_device

FAR_OUTSIDE_PX = 1e5


def motion_from_depth(depth: Any, rays: NDArray[np.float64], to_earlier: NDArray[np.float64]) -> Any:
    """(H, W, 2), from the packed float32 (H, W) distances along the rays. Any but a positive, finite one is a miss.

    `rays` (3x3) takes (column, row, 1) to the direction of that pixel's ray. `to_earlier` (3x4) takes a point, measured
    from the eye, to (column, row, 1) in the earlier frame, times its distance ahead of that camera.
    """
    if is_on_device(depth):
        from .cuda.temporal import reproject

        return reproject(depth, rays, to_earlier)
    rows, columns = (np.arange(size, dtype=np.float32) for size in depth.shape)

    def at_each_pixel(matrix: NDArray[np.float64]) -> list[Any]:
        return [x * columns + (y * rows + constant)[:, None] for x, y, constant in matrix.tolist()]

    with np.errstate(all="ignore"):
        # A miss is infinitely far, so only a turn of the camera moves it.
        nearness = np.where(depth > 0, np.sqrt(sum(map(np.square, at_each_pixel(rays)))) / depth, 0)
        turned, shifts = at_each_pixel(to_earlier[:, :3] @ rays), to_earlier[:, 3].tolist()
        x, y, ahead = (part + shift * nearness for part, shift in zip(turned, shifts, strict=True))
        motion = np.dstack([x / ahead - columns, y / ahead - rows[:, None]])
    motion[~(ahead > 0)] = FAR_OUTSIDE_PX
    return motion
