"""Denoises a frame's coverage."""

import numpy as np

from ...gpu.transfer import Image
from .calls import Calls
from .masks import alpha_noisiness, any_nearby

_FLAT_REACH_PX = 3
_ROUNDING = 1e-6


def denoise_alpha(call: Calls, alpha: Image) -> Image:
    """Solid and empty areas stay exactly 1 and 0: the network alone would leave them a little off."""
    flat = ~any_nearby(alpha != 0, _FLAT_REACH_PX) | ~any_nearby(alpha != 1, _FLAT_REACH_PX)
    # The LDR model was trained on tone-mapped pictures, and takes samples of 0 and 1 for detail.
    return alpha if flat.all() else np.where(flat, alpha, np.minimum(call(alpha), 1))


def denoise_alpha_where_noisy(call: Calls, alpha: Image) -> Image | None:
    """None for a clean one."""
    if (noisiness := alpha_noisiness(alpha)) is None:
        return None
    with np.errstate(invalid="ignore"):
        mixed = noisiness * denoise_alpha(call, alpha) + np.where(noisiness < 1, (1 - noisiness) * alpha, 0)
    return np.where((noisiness == 0) | (np.abs(mixed - alpha) < _ROUNDING), alpha, mixed)
