"""Gives a denoised picture the light that the noisy one has."""

from typing import Any

import numpy as np

from ...gpu.repair import repair_image
from ...gpu.transfer import Image
from .masks import over_squares

_REACH_PX = 4
_DARKEST = 1e-20


def with_light_of(noisy: Image, clean: Image) -> Image:
    """Each noisy pixel's light is shared among the pixels around it, in the proportions of the clean picture.

    The networks brighten small, bright things such as embers, or dim them. The sum of this result is the noisy one's.
    """

    def around(plane: Any) -> Any:
        return over_squares(np.add, plane, _REACH_PX)

    noisy, result = repair_image(noisy), np.empty_like(clean)
    counts = around(np.ones(clean.shape[:2], np.float32))
    for channel in range(3):
        shape = (clean[..., channel].astype(np.float64) + _DARKEST) / counts  # fewer squares reach a border's pixels
        result[..., channel] = shape * around(around(np.maximum(noisy[..., channel], 0) / counts) / around(shape))
    return result
