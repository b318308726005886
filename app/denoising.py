"""What is done to one file: its guides prefiltered, and its colour, further layers and alpha denoised."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..gpu import Denoiser
from ..gpu.repair import repair_image
from ..gpu.transfer import DARKEST, Image, auto_exposure, srgb_decode, srgb_encode
from .frame import Frame

_FLAT_ALPHA_REACH_PX = 3


@dataclass(frozen=True)
class Recipe:
    kind: str = "color"  # or "lightmap", "directional"
    prefilter: bool = False
    clean_guides: bool = False
    alpha: bool = False
    layers: tuple[str, ...] = ()
    lock_exposure: bool = False
    exposure_scale: float | None = None


@dataclass(frozen=True)
class Result:
    colors: list[Image]  # one for each frame given
    alpha: Image | None
    model: str


def measure_exposure(frame: Frame) -> float | None:
    """The scale that the denoiser would choose for this frame; None for a black one, which says nothing."""
    color = repair_image(frame.color)
    linear = srgb_decode(np.clip(color, 0, 1)) if frame.srgb else color
    return auto_exposure(linear) if linear.max() > DARKEST else None


def apply(recipe: Recipe, denoiser: Denoiser, frames: Sequence[Frame], scales: Sequence[float | None]) -> Result:
    """`frames` are the layers of one file, the beauty first; `scales` their locked exposures."""
    prefiltered: dict[tuple[str, str], Image] = {}

    def guide(frame: Frame, role: str, pixels: Image | None) -> Image | None:
        if pixels is None or frame.albedo is None:
            return None
        if not recipe.prefilter:
            return pixels
        key = role, frame.origins[role]
        if key not in prefiltered or prefiltered[key].shape != pixels.shape:
            prefiltered[key] = denoiser(pixels, kind=role)
        return prefiltered[key]

    colors, models = [], []
    for frame, scale in zip(frames, scales, strict=True):
        if recipe.kind == "color":
            # Intel's LDR models take values as they are; the built-in one exposes every image.
            exposed = frame.hdr or denoiser.quality == "realtime"
            color = denoiser(
                frame.color,
                guide(frame, "albedo", frame.albedo),
                guide(frame, "normal", frame.normal),
                hdr=frame.hdr,
                srgb=frame.srgb,
                clean_aux=(recipe.prefilter or recipe.clean_guides) and frame.normal is not None,
                input_scale=scale if exposed else None,
            )
        else:
            linear = srgb_decode(frame.color) if frame.srgb else frame.color
            hdr = recipe.kind == "lightmap"
            color = denoiser(linear, kind=recipe.kind, hdr=hdr, input_scale=scale if hdr else None)
            color = srgb_encode(color) if frame.srgb else color
        colors.append(color)
        models.append(str(denoiser.model))
    alpha = _denoise_alpha(denoiser, frames[0].alpha) if recipe.alpha and frames[0].alpha is not None else None
    return Result(colors, alpha, ", ".join(dict.fromkeys(models)))


def _denoise_alpha(denoiser: Denoiser, alpha: Image) -> Image:
    """Solid and empty areas stay exactly 1 and 0: the network alone would leave them a little off."""
    flat = _all_nearby(alpha == 0) | _all_nearby(alpha == 1)
    return alpha if flat.all() else np.where(flat, alpha, denoiser(alpha, hdr=False))


def _all_nearby(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    mask = np.pad(mask, _FLAT_ALPHA_REACH_PX, mode="edge")
    for axis in (0, 1):
        mask = np.asarray(sliding_window_view(mask, 2 * _FLAT_ALPHA_REACH_PX + 1, axis).all(axis=-1))
    return mask
