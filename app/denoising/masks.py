"""Reads a frame's alpha: where it is noisy, and which pixels hold nothing and must still hold nothing afterwards."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import Image

Mask = NDArray[np.bool_]

_NOISE_REACH_PX = 4
_BLOCK_PX = 8
_LEAST_SPECK, _STARK_SPECK = 0.05, 0.5
_FEWEST_VARYING_PX = 64  # so that one or two specks never count
# The share of specks among the pixels that vary. Sharp edges give under 0.05, converged fur 0.11, and noise 0.15 up.
_CLEAN_BELOW, _NOISY_ABOVE = 0.12, 0.15


def over_squares(combine: np.ufunc, values: NDArray[Any], reach: int) -> NDArray[Any]:
    """Combines the square around each value. Beyond the edge lie zeros."""
    for _ in range(2):
        padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1))
        values = reduce(combine, (padded[at : at + len(values)] for at in range(2 * reach + 1))).swapaxes(0, 1)
    return values


def any_nearby(mask: Mask, reach_px: int) -> Mask:
    return over_squares(np.logical_or, mask, reach_px)


def _neighbours(plane: NDArray[Any]) -> list[NDArray[Any]]:
    padded = np.pad(plane, 1, "edge")
    return [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]


def _count_nearby(mask: Mask) -> Image:
    """For each block, in it and the eight around it."""
    counts = mask.view(np.uint8)
    for axis in range(2):
        counts = np.add.reduceat(counts, np.arange(0, mask.shape[axis], _BLOCK_PX), axis, dtype=np.uint8)
    return over_squares(np.add, counts.astype(np.float32), 1)


def alpha_noisiness(alpha: Image) -> Image | None:
    """From 0 to 1 for each pixel, or None if it is 0 everywhere. It is no verdict, so a shot cannot jump with it.

    An edge runs one way from empty to solid. Noise leaves specks: pixels above or below all four neighbours.
    """
    alpha = np.fmin(np.fmax(alpha, 0), 1)
    if alpha.min() == alpha.max():
        return None
    above, below, left, right = _neighbours(alpha)
    highest = np.maximum(np.maximum(above, below), np.maximum(left, right))
    lowest = np.minimum(np.minimum(above, below), np.minimum(left, right))
    apart = np.maximum(alpha - highest, lowest - alpha)
    # With one sample, most pixels tie with a neighbour, so the few specks count threefold.
    specks = _count_nearby(apart > _LEAST_SPECK) + 2 * _count_nearby(apart > _STARK_SPECK)
    share = specks / np.maximum(_count_nearby((highest != alpha) | (lowest != alpha)), _FEWEST_VARYING_PX)
    blocks = ((over_squares(np.maximum, share, 2) - _CLEAN_BELOW) / (_NOISY_ABOVE - _CLEAN_BELOW)).clip(0, 1)
    if not blocks.any():
        return None
    return np.asarray(blocks.repeat(_BLOCK_PX, 0).repeat(_BLOCK_PX, 1)[: alpha.shape[0], : alpha.shape[1]])


def empty_pixels(color: Image, alpha: Image, *, has_noise: bool) -> Mask | None:
    """Those with no alpha and no light, except where that is noise.

    So it is in fire, which has light and no alpha, and in fur or smoke, where a pixel that no sample hit lies among
    others that were hit. Without `has_noise` the alpha is a mask, such as that of a lightmap's islands.
    """
    is_clear = alpha == 0
    if not is_clear.any():
        return None
    is_lit = (color[..., 0] != 0) | (color[..., 1] != 0) | (color[..., 2] != 0)
    is_noise = is_clear & is_lit
    if has_noise and (noisiness := alpha_noisiness(alpha)) is not None:
        is_noise |= ~is_clear & (noisiness > 0)
    is_empty = is_clear & np.logical_or.reduce(_neighbours(is_clear)) if has_noise else is_clear
    return np.asarray(is_empty & ~any_nearby(is_noise, _NOISE_REACH_PX) if is_noise.any() else is_empty)
