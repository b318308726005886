"""Rounds to 8 bits without bands. A render's noise hides the steps of a slow gradient, and the denoiser removes it."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ....gpu.transfer import Image

# Steps of the R2 sequence, which fills any small patch evenly.
_ACROSS, _DOWN = 0.7548776662, 0.5698402910
_REACH = 0.98  # a little under one level, so that a value on a level, such as black or white, stays there


@lru_cache(4)
def _thresholds(height: int, width: int) -> Image:
    """The same in every frame, so that nothing crawls."""
    spread = (np.arange(height)[:, None] * _DOWN + np.arange(width) * _ACROSS) % 1
    return np.asarray(0.5 + _REACH * (spread - 0.5), np.float32)


def rounded(levels: Image) -> NDArray[np.uint8]:
    """(H, W) or (H, W, channels), from 0 to 255. The channels go up together, so grey stays grey."""
    thresholds = _thresholds(*levels.shape[:2])
    return (levels + (thresholds if levels.ndim == 2 else thresholds[..., None])).astype(np.uint8)


def dithered_bytes(display_values: Image) -> NDArray[np.uint8]:
    return rounded(np.fmin(np.fmax(display_values, 0), 1) * np.float32(255))
