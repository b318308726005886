"""Finds what is wrong with a frame's pixels, and says it in one line each."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ....gpu.noise import noise_is_correlated
from ....gpu.notices import Notice
from ....gpu.repair import find_faults, may_have_faults, typical_brightness
from ....gpu.transfer import LUMINANCE, srgb_decode
from ...frame import Frame, FrameNotice
from .guides import is_too_long, with_guides_judged

Mask = NDArray[np.bool_]

# Shares of the typical brightness. Rounding and DWA compression leave small negatives in sound renders.
_NEGLIGIBLE_NEGATIVE = 0.01
_NEGLIGIBLE_NEGATIVE_IF_LOSSY = 0.5


def diagnose(frame: Frame, *, signed: bool = False) -> Frame:
    """The same frame with its warnings, notices and marks. No pixel changes: repair is the denoiser's job."""
    warnings, notices = list(frame.diagnosis.warnings), list(frame.diagnosis.notices)
    faults = np.zeros(frame.color.shape[:2], bool)

    def mark(values: Mask, what: str) -> None:
        if values.any():
            faults[values.any(axis=2)] = True
            warnings.append(f"{_count(values)} {what}")

    color = frame.color
    if may_have_faults(color):
        mark(np.isnan(color), "NaN; repaired from the neighbours")
        mark(np.isinf(color), "infinite; repaired from the neighbours")
        mark(find_faults(color) & np.isfinite(color), "over a million times too bright; repaired from the neighbours")
    if not signed and not color.min() >= 0 and (negative := (color < 0) & np.isfinite(color)).any():
        share = _NEGLIGIBLE_NEGATIVE_IF_LOSSY if frame.origin.lossy else _NEGLIGIBLE_NEGATIVE
        if (negative & (color < -share * typical_brightness(color))).any():
            mark(negative, "negative; denoised as 0")

    alpha = None if frame.alpha is None else frame.alpha[..., None]
    for role, pixels in (("albedo", frame.albedo), ("normal", frame.normal), ("alpha", alpha)):
        if pixels is not None and not np.isfinite([pixels.min(), pixels.max()]).all():
            mark(~np.isfinite(pixels), f"NaN or infinite in the {role}")

    if frame.origin.lossy == "jpeg":
        warnings.append("JPEG is lossy and smears the noise, so less of it can be removed; render to EXR or PNG")
    if frame.normal is not None and is_too_long(frame.normal):
        warnings.append(
            f"{frame.origin.roles.get('normal', 'normal')!r} does not look like normals: most vectors are longer than 1"
        )
    if frame.albedo is None and frame.normal is not None:
        text = "there is a normal but no albedo, and the network takes no normal alone; denoising without it"
        notices.append(Notice(FrameNotice.GUIDE_CHOICE, text))
    found = frame.with_diagnosis(
        warnings=tuple(warnings),
        notices=tuple(notices),
        faults=faults if faults.any() else None,
        has_shared_noise=frame.origin.lossy != "jpeg" and noise_is_correlated(color, frame.albedo),
    )
    return with_guides_judged(found)


def with_diagnosis_of(frame: Frame, earlier: Frame | None) -> Frame:
    """A live frame with what `diagnose` found in an earlier one of its stream, if that was of the same make."""
    if earlier is None or _make(earlier) != _make(frame):
        return frame
    own, found = frame.diagnosis, earlier.diagnosis
    warnings, notices = dict.fromkeys(own.warnings + found.warnings), dict.fromkeys(own.notices + found.notices)
    return replace(frame, diagnosis=replace(found, warnings=tuple(warnings), notices=tuple(notices)))


def _make(frame: Frame) -> object:
    form = frame.width, frame.height, frame.encoding.hdr, frame.encoding.srgb
    return form, frame.origin.roles, frame.buffers.keys() - {"motion", "variance"}


def _count(values: Mask) -> str:
    count = int(np.count_nonzero(values.any(axis=2)))
    return "1 pixel is" if count == 1 else f"{count} pixels are"


def mean_brightness(frame: Frame) -> float:
    """The mean linear luminance, without the values that the denoiser would repair."""
    sound = frame.color
    if may_have_faults(sound) or sound.min() < 0:
        sound = np.where(find_faults(sound), np.float32(0), np.maximum(sound, 0))
    columns = (srgb_decode(sound) if frame.encoding.srgb else sound).mean(axis=0, dtype=np.float64)
    return float(columns.mean(axis=0) @ LUMINANCE)
