"""What changed between two runs: whether it is beyond their noise, which layers did it, and what was not alike."""

import math
from dataclasses import dataclass

import numpy as np

from .record_reader import Column, Record
from .stats import percentiles

GATED_STAGES = ("frame", "denoise")
FEWEST_FRAMES = 8
_RESAMPLES = 1000
_MOST_BLAMED = 3
_SETUP_KEYS = ("model", "backend", "device", "driver", "vsync", "temporal")


@dataclass(frozen=True)
class Change:
    """Of the median, in percent. The bounds hold it with 95% confidence, and are NaN for too few frames."""

    percent: float
    low: float
    high: float

    @property
    def is_beyond_noise(self) -> bool | None:
        return None if math.isnan(self.low) else self.low > 0 or self.high < 0


def _resampled_medians(times_ms: Column, rng: np.random.Generator) -> Column:
    """In runs of frames, since a slow spell lasts for many: single frames would understate the noise."""
    known = times_ms[np.isfinite(times_ms)]
    run = math.isqrt(known.size)
    starts = rng.integers(known.size, size=(_RESAMPLES, known.size // run, 1))
    return np.array([np.median(known.take(each + np.arange(run), mode="wrap")) for each in starts])


def change_of(before_ms: Column, after_ms: Column) -> Change | None:
    before, after = percentiles(before_ms), percentiles(after_ms)
    if not (before.p50 > 0 and after.count):
        return None
    percent = 100 * (after.p50 / before.p50 - 1)
    if min(before.count, after.count) < FEWEST_FRAMES:
        return Change(percent, math.nan, math.nan)
    rng = np.random.default_rng(0)
    differences = _resampled_medians(after_ms, rng) - _resampled_medians(before_ms, rng)
    low, high = 100 * np.percentile(differences, (2.5, 97.5)) / before.p50
    return Change(percent, float(low), float(high))


def layers_to_blame(before: Record, after: Record) -> dict[str, float]:
    """Those whose medians grew most, with the milliseconds that each added. A new layer adds all of its time."""
    medians = [{name: percentiles(times).p50 for name, times in run.layer_ms.items()} for run in (before, after)]
    added = {name: median - np.nan_to_num(medians[0].get(name, 0)) for name, median in medians[1].items()}
    grown = sorted((name for name in added if added[name] > 0), key=added.__getitem__, reverse=True)
    return {name: float(added[name]) for name in grown[:_MOST_BLAMED] if added[name] >= added[grown[0]] / 5}


def settings_of(record: Record) -> dict[str, object]:
    stored = record.details.get("settings")
    setup = {key: record.details[key] for key in _SETUP_KEYS if record.details.get(key) is not None}
    return setup | (stored if isinstance(stored, dict) else {})


def differing_settings(before: Record, after: Record) -> dict[str, tuple[object, object]]:
    """Only what both records state."""
    first, second = settings_of(before), settings_of(after)
    return {key: (first[key], second[key]) for key in first if key in second and first[key] != second[key]}
