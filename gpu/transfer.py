"""What happens to an image before and after the network, in NumPy. The C and CUDA kernels are tested against this."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]

FLOAT_MAX = float(np.finfo(np.float32).max)
LUMINANCE = np.array([0.212671, 0.715160, 0.072169], np.float32)
EXPOSURE_BIN_PX = 16
EXPOSURE_KEY = 0.18
DARKEST = 1e-8

PU_A, PU_B, PU_C, PU_D = 1412.83765, 1.64593172, 0.431384981, -0.00294139609
PU_E, PU_F, PU_G = 0.192653254, 0.00626026094, 0.998620152
PU_Y0, PU_Y1 = 1.57945760e-6, 0.0322087631
PU_X0, PU_X1 = PU_A * PU_Y0, PU_B * float(PU_Y1**PU_C) + PU_D
PU_RANGE = PU_E * float(np.log(65504 + PU_F)) + PU_G
LOG_RANGE = float(np.log(65505))


class Curve(IntEnum):
    LINEAR = 0
    SRGB = 1
    PU = 2
    LOG = 3


@dataclass(frozen=True)
class Encoding:
    """How the main image is mapped to the network's range; the output takes the same way back."""

    curve: Curve
    hdr: bool  # values above 1 are kept
    signed: bool = False  # values span [-1, 1]
    auto_exposure: bool = False  # measure the scale, unless the caller gives one
    linearise: bool = False  # the image is sRGB-encoded but the model wants linear light


def srgb_encode(linear: Image) -> Image:
    curved = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, 12.92 * np.minimum(linear, 1), curved).astype(np.float32, copy=False)


def srgb_decode(encoded: Image) -> Image:
    curved = ((np.maximum(encoded, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curved).astype(np.float32, copy=False)


def apply_curve(curve: Curve, y: Image) -> Image:
    if curve is Curve.PU:
        low = np.where(y <= PU_Y0, PU_A * np.minimum(y, PU_Y0), PU_B * y**PU_C + PU_D)
        return np.asarray(np.where(y <= PU_Y1, low, PU_E * np.log(y + PU_F) + PU_G) / PU_RANGE, np.float32)
    if curve is Curve.LOG:
        return np.asarray(np.log1p(y) / LOG_RANGE, np.float32)
    return srgb_encode(y) if curve is Curve.SRGB else y


def invert_curve(curve: Curve, x: Image) -> Image:
    if curve is Curve.PU:
        x = x * PU_RANGE
        low = np.where(x <= PU_X0, x / PU_A, ((x - PU_D) / PU_B) ** (1 / PU_C))
        return np.asarray(np.where(x <= PU_X1, low, np.exp((x - PU_G) / PU_E) - PU_F), np.float32)
    if curve is Curve.LOG:
        return np.asarray(np.expm1(x * LOG_RANGE), np.float32)
    return srgb_decode(x) if curve is Curve.SRGB else x


def _clamp(values: Image, low: float, high: float) -> Image:
    """NaN becomes 0."""
    return np.clip(np.where(np.isnan(values), np.float32(0), values), low, high)


def _linear_light(image: Image, encoding: Encoding) -> Image:
    return srgb_decode(_clamp(image, 0, 1)) if encoding.linearise else image


def auto_exposure(image: Image) -> float:
    """The scale that brings the geometric mean of the 16-pixel bins' luminance to middle grey."""
    sums = (_clamp(image, 0, FLOAT_MAX) * LUMINANCE).sum(axis=2, dtype=np.float64)
    for axis, size in enumerate(image.shape[:2]):
        bins = -(-size // EXPOSURE_BIN_PX)
        edges = np.arange(bins + 1) * size // bins
        sums = np.add.reduceat(sums, edges[:-1], axis) / np.expand_dims(np.diff(edges), 1 - axis)
    return exposure_of_bins(sums)


def exposure_of_bins(mean_luminances: NDArray[np.floating]) -> float:
    lit = mean_luminances[mean_luminances > DARKEST]
    return float(EXPOSURE_KEY / np.exp(np.log(lit, dtype=np.float64).mean())) if lit.size else 1.0


def measure_scale(image: Image, encoding: Encoding) -> float:
    return auto_exposure(_linear_light(image, encoding)) if encoding.auto_exposure else 1.0


def ceiling_of(encoding: Encoding, scale: float) -> float:
    """The largest value that may enter the curve or leave it."""
    # Under an HDR curve an LDR image is exposed like any other, so its cap of 1 applies before the scale, not after.
    return FLOAT_MAX if encoding.hdr else scale if encoding.curve is Curve.PU else 1.0


def encode_main(image: Image, encoding: Encoding, scale: float) -> Image:
    ceiling = ceiling_of(encoding, scale)
    with np.errstate(over="ignore", invalid="ignore"):
        values = _clamp(_linear_light(image, encoding) * np.float32(scale), -1 if encoding.signed else 0, ceiling)
    return apply_curve(encoding.curve, values * np.float32(0.5) + np.float32(0.5) if encoding.signed else values)


def encode_input(
    image: Image, albedo: Image | None, normal: Image | None, encoding: Encoding, scale: float, channels: int
) -> Image:
    """The network's (H, W, channels) input, before padding. An absent guide is zeros."""
    stacked = np.zeros((*image.shape[:2], channels), np.float32)
    stacked[..., :3] = encode_main(image, encoding, scale)
    if albedo is not None:
        stacked[..., 3:6] = _clamp(albedo, 0, 1)
    if normal is not None:
        stacked[..., 6:9] = _clamp(normal, -1, 1) / 2 + 0.5
    return stacked


def decode_output(output: Image, encoding: Encoding, scale: float) -> Image:
    ceiling = ceiling_of(encoding, scale)
    with np.errstate(over="ignore"):
        values = invert_curve(encoding.curve, _clamp(output, 0, FLOAT_MAX))
        values = np.minimum(values * 2 - 1 if encoding.signed else values, ceiling)
        values = np.minimum(values * np.float32(1 / scale), FLOAT_MAX)
    return srgb_encode(values) if encoding.linearise else values
