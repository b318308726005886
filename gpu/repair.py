"""Finds and replaces the values that would ruin a frame, in NumPy. The engines' kernels are tested against this."""

import numpy as np
from numpy.typing import NDArray

from .transfer import DARKEST, Image

OUTLIER_RATIO = 1e6

_Indices = tuple[NDArray[np.intp], ...]


def brightness_of_exponents(exponent_sum: int, count: int) -> float:
    return float(2 ** (exponent_sum / count + 0.5)) if count else 1.0


def typical_brightness(image: Image) -> float:
    """A geometric mean of the finite lit values, from whole exponents so that every device sums it alike."""
    lit = image[np.isfinite(image) & (image > DARKEST)]
    return brightness_of_exponents(int(np.frexp(lit)[1].sum(dtype=np.int64)) - lit.size, lit.size)


def _neighbours(image: Image, where: _Indices) -> NDArray[np.float64]:
    """The (8, n) values around those given, in their own channel; NaN beyond the edge."""
    rows, columns, channels = where
    height, width = image.shape[:2]
    around = []
    for down, right in ((dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx):
        y, x = rows + down, columns + right
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        around.append(np.where(inside, image[y.clip(0, height - 1), x.clip(0, width - 1), channels], np.nan))
    return np.array(around, np.float64)


def may_have_faults(image: Image) -> bool:
    """A quick test that clears nearly every sound image."""
    largest = float(image.max(initial=0))
    if not np.isfinite([largest, image.min(initial=0)]).all():
        return True
    # The typical brightness is no less than if all values under some level were the darkest that count.
    level = largest / OUTLIER_RATIO * 1e3
    share = int(np.count_nonzero(image >= level)) / max(int(np.count_nonzero(image > DARKEST)), 1)
    if level > DARKEST and (level / DARKEST) ** share * DARKEST / 2 * OUTLIER_RATIO >= largest:
        return False
    return largest > OUTLIER_RATIO * typical_brightness(image)


def find_faults(image: Image) -> NDArray[np.bool_]:
    """Marks non-finite values, and those a million times both the typical brightness and every finite neighbour."""
    faults: NDArray[np.bool_] = ~np.isfinite(image)
    limit = np.array([OUTLIER_RATIO * typical_brightness(image)])  # NumPy 1 would round a scalar to the image's type
    suspects = np.nonzero((image > limit) & ~faults)
    around = _neighbours(image, suspects)
    faults[suspects] = image[suspects] > OUTLIER_RATIO * np.where(np.isfinite(around), around, 0).max(axis=0, initial=0)
    return faults


def repair_image(image: Image) -> Image:
    """Each fault becomes the mean of its sound neighbours, or 0 with none. A sound image is returned as it is."""
    if not may_have_faults(image) or not (faults := find_faults(image)).any():
        return image
    where = np.nonzero(faults)
    repaired = np.where(faults, np.float32(np.nan), image)
    around = _neighbours(repaired, where)
    repaired[where] = np.nansum(around, axis=0) / np.maximum(np.isfinite(around).sum(axis=0), 1)
    return repaired
