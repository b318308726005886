"""Each layer's time over recent frames, so that the table holds still."""

import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

ROLLING_FRAMES = 60
REFRESH_S = 0.5
TEMPORAL, WHOLE_CALL = "temporal", "whole call"  # rows that are no layer


@dataclass(frozen=True)
class TypicalTime:
    median_ms: float
    spread_ms: float | None  # half the interquartile range; None with too few frames to tell


class LayerTimes:
    """Of one network, at one size."""

    def __init__(self) -> None:
        self.frames = 0  # that the figures rest on
        self._samples_ms: dict[str, deque[float]] = {}
        self._typical: dict[str, TypicalTime] = {}
        self._is_warm = self._is_stale = False
        self._due_s = 0.0

    def add(self, times_ms: Mapping[str, float], *, is_warm: bool) -> None:
        """Frames of the start-up count only until there are others."""
        if self._is_warm and not is_warm:
            return
        if is_warm and not self._is_warm:
            self._samples_ms, self._is_warm = {}, True
        if not times_ms.keys() <= self._typical.keys():
            self._due_s = 0.0  # a new row does not wait
        for name, time_ms in times_ms.items():
            self._samples_ms.setdefault(name, deque(maxlen=ROLLING_FRAMES)).append(time_ms)
        self._is_stale = True

    def typical(self) -> dict[str, TypicalTime]:
        """They change slowly enough to be read."""
        if self._is_stale and (now_s := time.monotonic()) >= self._due_s:
            self._is_stale, self._due_s = False, now_s + REFRESH_S
            self._typical = {name: _typical(samples_ms) for name, samples_ms in self._samples_ms.items()}
            self.frames = min(map(len, self._samples_ms.values()), default=0)
        return self._typical


def _typical(samples_ms: deque[float]) -> TypicalTime:
    low, median, high = np.percentile(samples_ms, (25, 50, 75))
    return TypicalTime(float(median), float(high - low) / 2 if len(samples_ms) > 2 else None)
