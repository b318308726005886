"""Judges guides: which would do harm, which would gain from prefiltering, and how normals are stored."""

import numpy as np

from ....gpu.noise import white_noise
from ....gpu.transfer import Image
from ...frame import GUIDES, ColorKind, Frame

_FLAT = 1e-3
_BLOCK_PX = 8
_MOST_SAMPLES_A_SIDE = 256
# The median noise at which a guide cost more than it gave, when noise was added to those of a real render.
_HARMFUL_NOISE = {"albedo": 0.15, "normal": 0.25}
# Sound guides showed this much noise in at most 7% of the picture, and those of a scene with fog in 36%.
_VISIBLE_NOISE, _LARGEST_NOISY_SHARE = 0.05, 0.2

CLEARLY_NEGATIVE = -0.05  # lossy compression leaves smaller negatives in an unsigned image
_MOST_SAMPLES = 100_000


def _is_flat(pixels: Image) -> bool:
    step = max(pixels.shape[:2]) // _MOST_SAMPLES_A_SIDE + 1
    with np.errstate(invalid="ignore", over="ignore"):
        return all(bool((np.abs(part - pixels[0, 0]) < _FLAT).all()) for part in (pixels[::step, ::step], pixels))


def _has_edges(color: Image) -> bool:
    """Whether the means of blocks bend more than their noise explains. Without edges, flat guides tell the truth."""
    rows, columns = (side // _BLOCK_PX for side in color.shape[:2])
    if min(rows, columns) < 3:
        return False
    grey = np.sqrt(np.nan_to_num(color[: rows * _BLOCK_PX, : columns * _BLOCK_PX, 1]).clip(0, 1e20))
    means = grey.reshape(rows, _BLOCK_PX, columns, _BLOCK_PX).mean(axis=(1, 3))
    bends = np.concatenate([np.abs(np.diff(means, 2, axis)).ravel() for axis in (0, 1)])
    noise = np.abs(np.diff(grey)).mean() * 2 / _BLOCK_PX
    return bool(np.percentile(bends, 90) > 3 * noise + 0.05 * means.mean())


def with_guides_judged(frame: Frame) -> Frame:
    guides = {role: pixels for role in GUIDES if (pixels := frame.array(role)) is not None}
    if "albedo" not in guides:
        return frame
    flat = {role for role, pixels in guides.items() if _is_flat(pixels)}
    faults = {role: "is black" for role in flat if np.abs(guides[role][0, 0]).max() < _FLAT}
    # One flat guide may be true: a clay render, or a wall seen head on.
    if flat == guides.keys() and frame.kind is not ColorKind.UNTEXTURED:
        faults = dict.fromkeys(flat, "is constant") | faults
    if faults and not _has_edges(frame.color):
        return frame
    noisy = []
    for role in guides.keys() - flat:
        if (noise := white_noise(guides[role])).size:
            if np.median(noise) > _HARMFUL_NOISE[role]:
                faults[role] = "is mostly noise"
            elif np.mean(noise > _VISIBLE_NOISE) > _LARGEST_NOISY_SHARE:
                noisy.append(role)
    useless = tuple(sorted(faults))
    warnings = [f"the {role} {faults[role]}, which would do harm; denoising without it" for role in useless]
    return frame.with_diagnosis(useless_guides=useless, noisy_guides=tuple(sorted(noisy))).with_warnings(*warnings)


def _sample(vectors: Image) -> Image:
    """Some of the finite vectors, without the background's zeros."""
    flat = vectors.reshape(-1, 3)
    flat = flat[:: (len(flat) // _MOST_SAMPLES) | 1]
    return np.clip(flat[np.isfinite(flat).all(axis=1) & flat.any(axis=1)], -1e3, 1e3)


def _shares(sample: Image) -> tuple[float, float]:
    """The shares of unit length and too long. Anti-aliasing shortens a normal, so short ones prove nothing."""
    if not sample.size:
        return 0.0, 0.0
    lengths = np.linalg.norm(sample, axis=1)
    return float(np.mean(np.abs(lengths - 1) < 0.03)), float(np.mean(lengths > 1.1))


def has_unit_length(vectors: Image) -> bool:
    unit, too_long = _shares(_sample(vectors))
    return unit > 0.1 and too_long < 0.01


def is_too_long(vectors: Image) -> bool:
    return _shares(_sample(vectors))[1] > 0.5


def is_clipped(vectors: Image) -> bool:
    """Whether integers hold signed normals with the negative half cut off, rather than n/2 + 1/2."""
    sample = _sample(vectors)
    return _shares(sample)[0] > 0.5 and _shares(sample * 2 - 1)[1] > 0.5


def is_unsigned(vectors: Image) -> bool:
    """Whether floats hold n/2 + 1/2. A flat wall can be all positive, so the better fit to unit length decides."""
    if ((vectors < CLEARLY_NEGATIVE) & np.isfinite(vectors)).any():
        return False
    sample = _sample(vectors)
    (unit, too_long), (remapped_unit, remapped_too_long) = _shares(sample), _shares(sample * 2 - 1)
    return remapped_too_long < 0.5 and remapped_unit - 2 * remapped_too_long > unit - 2 * too_long
