"""How far an image is from a reference, as a plain sRGB display would show the two."""

import math
from dataclasses import dataclass

import numpy as np

from ...gpu.transfer import Image, srgb_encode
from ...weights.errors import GrainlessError
from ..frame import Frame, Rect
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


def common_values(image: Frame, reference: Frame) -> tuple[Image, Image]:
    """The display values of both. Two crops of one picture are cut to the pixels that they share."""
    frames = image, reference
    first, second = (display_values(frame.color, frame.srgb) for frame in frames)
    a, b = (frame.data_window or Rect(0, 0, frame.width, frame.height) for frame in frames)
    if (image.display_window or a) != (reference.display_window or b):
        _check_sizes(first, second)
        return first, second
    left, right = max(a.x, b.x), min(a.x + a.width, b.x + b.width)
    top, bottom = max(a.y, b.y), min(a.y + a.height, b.y + b.height)
    if left >= right or top >= bottom:
        raise GrainlessError(f"the data windows of {image.name} and {reference.name} have no pixel in common")
    return (
        first[top - a.y : bottom - a.y, left - a.x : right - a.x],
        second[top - b.y : bottom - b.y, left - b.x : right - b.x],
    )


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
