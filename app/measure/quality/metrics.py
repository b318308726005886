"""How far an image is from a reference: on a plain sRGB display, and in linear light."""

import math
from dataclasses import dataclass

import numpy as np

from ....gpu.transfer import Image, srgb_decode, srgb_encode
from ....weights.errors import GrainlessError
from ...frame import Frame, Rect
from .flip import flip_map, flip_missing

_INFINITY_COUNTS_AS = 65504.0  # the largest half float, which is what has usually overflowed
_REL_MSE_FLOOR = 0.01


@dataclass(frozen=True, eq=False)
class Scores:
    """A FLIP figure and its map are None if they were not asked for, or if FLIP is missing."""

    width: int  # of the pixels that were compared
    height: int
    identical: bool  # in every value, highlights and alpha included
    psnr: float | None  # in decibels; None if the display values are the same
    rel_mse: float
    flip: float | None
    hdr_flip: float | None
    error_map: Image | None  # (H, W): each pixel's FLIP, in [0, 1]
    hdr_error_map: Image | None
    display_error: Image  # (H, W, 3): the image's display values less the reference's


def display_values(color: Image, srgb: bool = False) -> Image:
    """Clamped to [0, 1], NaN as 0, and sRGB-encoded unless `srgb` says that it already is."""
    clamped = np.fmin(np.fmax(color, 0), 1).astype(np.float32, copy=False)
    if srgb:
        return clamped
    # Rounding takes an encoded 1 a hair below 1, and white would differ between an EXR and a PNG.
    return np.where(clamped == 1, clamped, srgb_encode(clamped))


def _linear_values(color: Image, srgb: bool) -> Image:
    finite = np.nan_to_num(color, nan=0, posinf=_INFINITY_COUNTS_AS, neginf=-_INFINITY_COUNTS_AS)
    return srgb_decode(np.minimum(finite, _INFINITY_COUNTS_AS)) if srgb else finite


def _in_rec709(frame: Frame, pixels: tuple[slice, slice]) -> tuple[Image, bool]:
    return frame.encoding.in_rec709(_linear_values(frame.color[pixels], frame.encoding.srgb)), False


def _shared_pixels(image: Frame, reference: Frame) -> list[tuple[slice, slice]]:
    """The rows and columns of each to compare. Two crops of one picture are cut to where they overlap."""
    a, b = (frame.geometry.data_window or Rect(0, 0, frame.width, frame.height) for frame in (image, reference))
    if (image.geometry.display_window or a) != (reference.geometry.display_window or b):
        _check_sizes((a.height, a.width), (b.height, b.width))
        return [(slice(None), slice(None))] * 2
    left, right = max(a.x, b.x), min(a.x + a.width, b.x + b.width)
    top, bottom = max(a.y, b.y), min(a.y + a.height, b.y + b.height)
    if left >= right or top >= bottom:
        raise GrainlessError(f"the data windows of {image.name} and {reference.name} have no pixel in common")
    return [(slice(top - own.y, bottom - own.y), slice(left - own.x, right - own.x)) for own in (a, b)]


def _check_sizes(image: tuple[int, ...], reference: tuple[int, ...]) -> None:
    if image != reference:
        first, second = (f"{shape[1]}x{shape[0]}" for shape in (image, reference))
        raise GrainlessError(f"the image is {first} but the reference is {second}; give two of the same size")


def mean_square(values: Image) -> float:
    return float(np.square(values, dtype=np.float64).mean())


def decibels(mean_square_error: float) -> float | None:
    """The PSNR of values that peak at 1; None for no error at all."""
    return 10 * math.log10(1 / mean_square_error) if mean_square_error > 0 else None


def psnr_db(image: Image, reference: Image) -> float | None:
    """Of two arrays of display values."""
    _check_sizes(image.shape, reference.shape)
    return decibels(mean_square(image - reference))


def _rel_mse(image: Image, reference: Image) -> float:
    error = np.square(np.subtract(image, reference, dtype=np.float64))
    error /= np.square(reference, dtype=np.float64) + _REL_MSE_FLOOR
    return float(error.mean())


def _flip(image: Image, reference: Image, *, hdr: bool, wanted: bool) -> tuple[float | None, Image | None]:
    if not wanted or flip_missing():
        return None, None
    try:
        same = np.array_equal(image, reference)
        error_map = np.zeros(image.shape[:2], np.float32) if same else flip_map(image, reference, hdr)
    except (OSError, ImportError) as error:
        raise GrainlessError(f"FLIP could not be computed: {error}") from None
    return float(error_map.mean(dtype=np.float64)), error_map


def compare_frames(image: Frame, reference: Frame, flip: bool = True, hdr_flip: bool = True) -> Scores:
    """The two FLIPs take nearly all of the time."""
    sides = list(zip((image, reference), _shared_pixels(image, reference), strict=True))
    ours, theirs = (np.eye(3) if frame.encoding.to_rec709 is None else frame.encoding.to_rec709 for frame, _ in sides)
    same_primaries = np.array_equal(ours, theirs)
    stored = [(each.color[at], each.encoding.srgb) if same_primaries else _in_rec709(each, at) for each, at in sides]
    shown, shown_reference = (display_values(*side) for side in stored)
    linear, linear_reference = (_linear_values(*side) for side in stored)
    rel_mse = _rel_mse(linear, linear_reference)
    flip_mean, error_map = _flip(shown, shown_reference, hdr=False, wanted=flip)
    hdr_flip_mean, hdr_error_map = _flip(linear, linear_reference, hdr=True, wanted=hdr_flip)
    display_error = shown - shown_reference
    return Scores(
        width=shown.shape[1],
        height=shown.shape[0],
        identical=rel_mse == 0 and _same_in_all_else(sides),
        psnr=decibels(mean_square(display_error)),
        rel_mse=rel_mse,
        flip=flip_mean,
        hdr_flip=hdr_flip_mean,
        error_map=error_map,
        hdr_error_map=hdr_error_map,
        display_error=display_error,
    )


def _same_in_all_else(sides: list[tuple[Frame, tuple[slice, slice]]]) -> bool:
    """What no figure sees: alpha, pixels that only one holds, and NaN or Inf against the value that it counts as."""
    (image, pixels), (reference, reference_pixels) = sides
    if pixels != reference_pixels or image.color.shape != reference.color.shape:
        return False
    alpha, reference_alpha = (np.float32(1) if frame.alpha is None else frame.alpha for frame in (image, reference))
    return np.array_equal(np.isfinite(image.color), np.isfinite(reference.color)) and bool(
        np.isclose(alpha, reference_alpha, rtol=0, atol=0, equal_nan=True).all()
    )
