"""Finds the parts of a frame that hold nothing, and must still hold nothing afterwards."""

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import Image

Mask = NDArray[np.bool_]

_GLOW_REACH_PX = 4


def any_nearby(mask: Mask, reach_px: int) -> Mask:
    for _ in range(2):
        padded = np.pad(mask, ((reach_px, reach_px), (0, 0)))
        mask = np.logical_or.reduce([padded[at : at + len(mask)] for at in range(2 * reach_px + 1)]).T
    return mask


def empty_pixels(color: Image, alpha: Image) -> Mask | None:
    """Those with no alpha and no light. Fire has light and no alpha, so a black pixel in it is noise, and not empty."""
    is_clear = alpha == 0
    if not is_clear.any():
        return None
    is_lit = (color[..., 0] != 0) | (color[..., 1] != 0) | (color[..., 2] != 0)
    glows = is_clear & is_lit
    return np.asarray(is_clear & ~any_nearby(glows, _GLOW_REACH_PX) if glows.any() else is_clear)
