"""Takes lone fireflies out of a frame, in NumPy. The CUDA kernel is tested against this.

A network leaves a spot or a dark rim where one was, so no mix of the networks' results can cure that afterwards.
"""

from typing import Any

import numpy as np

from ..transfer import Image
from .combiner import GREY

FIREFLY_RATIO = 200.0  # over its brightest neighbour
# Among more specks than this, itself included, it is a sample of a caustic, whose light belongs in the picture.
MOST_SPECKS, SPECK_REACH_PX, SPECK_RATIO = 4, 16, 4.0
LEAST_SPREAD = 1.01  # neighbours that are more alike have no noise, as in a sky, so the pixel is a star
ALBEDO_RATIO = 2.0  # an albedo that stands out this far shows a thing, such as an ember

_STEPS = np.array([(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]).T[..., None]


def _specks_around(grey: Image, rows: Any, columns: Any) -> Any:
    """A speck is far brighter than the four pixels beside it."""
    beside = np.maximum(np.maximum(grey[:-2, 1:-1], grey[2:, 1:-1]), np.maximum(grey[1:-1, :-2], grey[1:-1, 2:]))
    is_speck = np.pad(grey[1:-1, 1:-1] / np.float32(SPECK_RATIO) > beside, 1 + SPECK_REACH_PX)
    side = 2 * SPECK_REACH_PX + 1
    return np.array(
        [np.count_nonzero(is_speck[y : y + side, x : x + side]) for y, x in zip(rows, columns, strict=True)]
    )


def remove_fireflies(color: Image, albedo: Any) -> None:
    """In place: each becomes the mean of its eight neighbours. The outermost pixels are left alone.

    Beside a black pixel, light arrives only in rare samples, and those are the picture.
    """
    grey = color @ GREY
    dimmed = grey[1:-1, 1:-1] / np.float32(FIREFLY_RATIO)
    rows, columns = (index + 1 for index in np.nonzero((dimmed > grey[1:-1, 2:]) & (grey[1:-1, 2:] > 0)))
    around = rows + _STEPS[0], columns + _STEPS[1]
    darkest, brightest = grey[around].min(axis=0), grey[around].max(axis=0)
    is_lone = (dimmed[rows - 1, columns - 1] > brightest) & (darkest > 0) & (brightest / LEAST_SPREAD > darkest)
    if albedo is not None:
        with np.errstate(invalid="ignore", over="ignore"):
            is_lone &= ~(albedo[rows, columns] @ GREY > ALBEDO_RATIO * np.fmax.reduce(albedo[around] @ GREY, initial=0))
    if is_lone.any():
        is_lone[is_lone] = _specks_around(grey, rows[is_lone], columns[is_lone]) <= MOST_SPECKS
    color[rows[is_lone], columns[is_lone]] = (color[around][:, is_lone] / 8).sum(axis=0)
