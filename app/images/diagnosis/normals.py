"""Tells from their lengths whether vectors are normals, and how they are stored."""

import numpy as np

from ....gpu.transfer import Image

CLEARLY_NEGATIVE = -0.05  # lossy compression leaves smaller negatives in an unsigned image
_MOST_SAMPLES = 100_000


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
