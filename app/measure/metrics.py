"""How far an image is from a reference, as a plain sRGB display would show the two."""

import math
from dataclasses import dataclass

import numpy as np

from ...gpu.transfer import Image, srgb_encode
from ...weights.errors import GrainlessError
from .flip import flip_map


@dataclass(frozen=True, eq=False)
class Comparison:
    psnr: float | None  # in decibels; None for identical images
    flip: float
    error_map: Image  # (H, W): each pixel's FLIP, in [0, 1]


def display_values(color: Image, srgb: bool = False) -> Image:
    """Clamped to [0, 1], NaN as 0, and sRGB-encoded unless `srgb` says that it already is."""
    clamped = np.fmin(np.fmax(color, 0), 1).astype(np.float32, copy=False)
    if srgb:
        return clamped
    # Rounding takes an encoded 1 a hair below 1, and white would differ between an EXR and a PNG.
    return np.where(clamped == 1, clamped, srgb_encode(clamped))


def _check_sizes(image: Image, reference: Image) -> None:
    if image.shape != reference.shape:
        first, second = (f"{each.shape[1]}x{each.shape[0]}" for each in (image, reference))
        raise GrainlessError(f"the image is {first} but the reference is {second}; give two of the same size")


def psnr_db(image: Image, reference: Image) -> float | None:
    """Of two arrays of display values; None if they are identical."""
    _check_sizes(image, reference)
    mean_square = float(np.square(image - reference, dtype=np.float64).mean())
    return 10 * math.log10(1 / mean_square) if mean_square > 0 else None


def compare(image: Image, reference: Image) -> Comparison:
    """Of two (H, W, 3) arrays of display values."""
    psnr = psnr_db(image, reference)
    try:
        error_map = flip_map(image, reference)
    except OSError as error:
        raise GrainlessError(f"FLIP could not be computed: {error}") from None
    return Comparison(psnr, float(error_map.mean(dtype=np.float64)), error_map)
