"""Figures that sum up a run of frame times."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

STUTTER_RATIO = 2  # times the median
LOW_DEFINITION = "1000 over the mean frame_ms of the slowest 1% of frames (at least one frame)"


@dataclass(frozen=True)
class Percentiles:
    """In milliseconds. With no known time, `count` is 0 and the rest are NaN."""

    count: int
    mean: float
    p50: float
    p95: float
    p99: float
    max: float
    slowest_1_percent: float  # the mean of those frames

    @property
    def fps(self) -> float:
        return _rate(self.mean)

    @property
    def low_1_percent_fps(self) -> float:
        return _rate(self.slowest_1_percent)


def _rate(time_ms: float) -> float:
    return 1000 / time_ms if time_ms > 0 else math.nan


def percentiles(values_ms: ArrayLike) -> Percentiles:
    """Interpolates linearly between ranks. Unknown times (None or NaN) are left out."""
    values = np.asarray(values_ms, np.float64)
    known = np.sort(values[np.isfinite(values)])
    if not known.size:
        return Percentiles(0, *[math.nan] * 6)
    # Not np.percentile: its first call imports numpy.ma, which would put a spike into the frames being measured.
    p50, p95, p99 = map(float, np.interp(np.array([0.5, 0.95, 0.99]) * (known.size - 1), np.arange(known.size), known))
    slowest = known[-math.ceil(known.size / 100) :]
    return Percentiles(known.size, float(known.mean()), p50, p95, p99, float(known[-1]), float(slowest.mean()))


def stutters(frame_ms: ArrayLike) -> int:
    times_ms = np.asarray(frame_ms, np.float64)
    return int(np.count_nonzero(times_ms > STUTTER_RATIO * percentiles(times_ms).p50))
