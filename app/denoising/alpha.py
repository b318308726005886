"""Denoises a frame's coverage."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...gpu.transfer import Image
from .calls import Calls

_FLAT_REACH_PX = 3


def denoise_alpha(call: Calls, alpha: Image) -> Image:
    """Solid and empty areas stay exactly 1 and 0: the network alone would leave them a little off."""
    flat = _all_nearby(alpha == 0) | _all_nearby(alpha == 1)
    return alpha if flat.all() else np.where(flat, alpha, call(alpha, hdr=False))


def _all_nearby(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    mask = np.pad(mask, _FLAT_REACH_PX, mode="edge")
    for axis in (0, 1):
        mask = np.asarray(sliding_window_view(mask, 2 * _FLAT_REACH_PX + 1, axis).all(axis=-1))
    return mask
