"""Settles what a renderer's motion vectors mean, by trying each reading on a sample of pixels.

Renderers differ in the sign of each axis, in the unit, and in whether a vector leads to the frame before or after.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import Image

NOISE_FLOOR = 0.05  # squared grey levels: errors under this say nothing

_GRID_POINTS = 12_000
_TRIED_POINTS = 1500
_NO_VECTOR = 9999  # Cycles writes 10000 outside a render border
_CLEARLY_BETTER = 0.8
_SURELY_RIGHT = 0.4


@dataclass(frozen=True, eq=False)
class Vectors:
    name: str  # the layers or the file
    fields: tuple[Image, ...]  # each (H, W, 2); Cycles has one towards each neighbour
    picture_size: tuple[int, int]  # the display window's width and height, which some units are shares of
    like_cycles: bool = False  # named as its pass is, so most likely in its convention


@dataclass(frozen=True)
class Reading:
    """Pixels, with x to the right and y down, are (stored - centre) * scale."""

    field: int
    scale: tuple[float, float]
    centre: float = 0.0

    def pixels(self, stored: Image) -> Image:
        """NaN where there is no vector."""
        rows = stored.reshape(len(stored), -1)  # NumPy is slow along an axis of two
        with np.errstate(all="ignore"):
            pixels = (rows - np.float32(self.centre)) * np.tile(np.array(self.scale, np.float32), rows.shape[1] // 2)
        pixels[~(np.abs(rows) < _NO_VECTOR)] = np.nan
        return np.asarray(pixels.reshape(stored.shape))


@dataclass(frozen=True)
class Fit:
    reading: Reading
    error: float  # against that of no motion at all, which is 1


class Sample:
    """Some pixels of one smoothed picture, to be looked for in another."""

    def __init__(self, start: Image, end: Image, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> None:
        self.rows, self.columns = rows, columns
        self._values, self._end = start[:, rows, columns], end
        self._unmoved = np.square(end[:, rows, columns] - self._values).sum(axis=0)
        self.error_unmoved = float(self._unmoved.mean())
        planes = self._values, end[:, rows, columns]
        spread = sum(values.var(axis=1) for values in planes) + np.square(planes[0].mean(1) - planes[1].mean(1))
        self.error_unrelated = float(np.sum(spread))

    def errors(self, motion: Image) -> Image:
        """The mean squared error for each (points, 2) motion. A vector that leaves the picture counts as none."""
        height, width = self._end.shape[1:]
        x, y = (at.astype(np.float32) + motion[..., axis] for axis, at in enumerate((self.columns, self.rows)))
        inside = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)
        x, y = np.where(inside, x, 0), np.where(inside, y, 0)
        left, top = np.floor(x), np.floor(y)
        across, down = x - left, y - top
        at = top.astype(np.intp) * width + left.astype(np.intp)
        squares = np.zeros_like(x)
        for plane, values in zip(self._end, self._values, strict=True):
            a, b, c, d = (plane.take(at + step, mode="clip") for step in (0, 1, width, width + 1))
            upper, lower = a + (b - a) * across, c + (d - c) * across
            squares += np.square(upper + (lower - upper) * down - values)
        return np.asarray(np.where(inside, squares, self._unmoved).mean(axis=-1))


@lru_cache(4)
def scattered(shape: tuple[int, ...], count: int = _TRIED_POINTS) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows and columns that are spread evenly, as is any first part of them: the R2 sequence."""
    steps = np.arange(min(count, shape[0] * shape[1]))
    return (steps * 0.7548776662 % 1 * shape[0]).astype(np.intp), (steps * 0.5698402910 % 1 * shape[1]).astype(np.intp)


def best_fit(vectors: Vectors, start: Image, end: Image, *, forward: bool, frames: int = 1) -> Fit | None:
    """How to read the vectors of `start` so that they lead to `end`, which is `frames` away. None if all are zero."""
    rows, columns = scattered(start.shape[1:], _GRID_POINTS)
    stored = np.stack([field.reshape(-1, 2).take(rows * start.shape[2] + columns, axis=0) for field in vectors.fields])
    components = np.concatenate([np.ascontiguousarray(field.T) for field in stored])
    sound = (np.abs(components) < _NO_VECTOR).all(axis=0)
    centre = 0.5 if sound.any() and _is_centred(components.compress(sound, axis=1)) else 0.0
    moving = np.flatnonzero(sound & (np.abs(components - centre) > 1e-6).any(axis=0))[:_TRIED_POINTS]
    if not len(moving):
        return None
    sample, stored = Sample(start, end, rows[moving], columns[moving]), stored[:, moving]

    def fits(readings: list[Reading]) -> list[Fit]:
        motion = np.stack([(stored[each.field] - each.centre) * np.array(each.scale, np.float32) for each in readings])
        errors = (sample.errors(motion) + NOISE_FLOOR) / (sample.error_unmoved + NOISE_FLOOR)
        return [Fit(each, float(error)) for each, error in zip(readings, errors, strict=True)]

    (expected,) = fits([_usual(vectors, forward, frames)])
    if expected.error < _SURELY_RIGHT and vectors.like_cycles:
        return expected
    best = min(fits(_readings(vectors, centre, frames)), key=lambda fit: fit.error)
    return best if best.error < _CLEARLY_BETTER * expected.error or not vectors.like_cycles else expected


def _is_centred(components: Image) -> bool:
    """Unreal, and formats without negative numbers, store no motion as one half."""
    return bool(components.min() >= 0 and components.max() <= 1 and np.abs(np.median(components, 1) - 0.5).max() < 0.2)


def _usual(vectors: Vectors, forward: bool, frames: int) -> Reading:
    """Cycles' convention, or else the library's."""
    x = -frames if forward else frames
    return Reading(len(vectors.fields) - 1 if forward else 0, (x, -x if vectors.like_cycles else x))


def _readings(vectors: Vectors, centre: float, frames: int) -> list[Reading]:
    width, height = vectors.picture_size
    # Pixels; the same while a shutter is open for half the frame; shares of the picture, of its half, and of its width.
    units = (1, 1), (2, 2), (width, height), (width / 2, height / 2), (width, width), (2 * width, 2 * height)
    return [
        Reading(field, (x * across * frames, y * down * frames), middle)
        for middle in dict.fromkeys((0.0, centre))
        for across, down in units
        for field, x, y in product(range(len(vectors.fields)), (1, -1), (1, -1))
    ]
