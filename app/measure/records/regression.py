"""What changed between two runs: whether it is beyond their noise, which layers did it, and what was not alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .reader import Column, Record
from .stats import percentiles

GATED_STAGES = ("frame", "denoise")
FEWEST_FRAMES = 8
_RESAMPLES = 1000
_MOST_RESAMPLED_FRAMES = 20_000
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
    if known.size > _MOST_RESAMPLED_FRAMES:
        known = known[np.sort(rng.choice(known.size, _MOST_RESAMPLED_FRAMES, replace=False))]
    run = math.isqrt(known.size)
    starts = rng.integers(known.size, size=(_RESAMPLES, known.size // run, 1))
    return np.array([np.median(known.take(each + np.arange(run), mode="wrap")) for each in starts])


def change_of(before_ms: Sequence[Column], after_ms: Sequence[Column]) -> Change | None:
    """Each side has the times of one launch, or of several. None if a launch has no time above zero."""
    sides = [[percentiles(times_ms) for times_ms in side] for side in (before_ms, after_ms)]
    if not all(launch.p50 > 0 for side in sides for launch in side):
        return None
    before, after = (np.log([launch.p50 for launch in side]) for side in sides)
    percent = 100 * math.expm1(after.mean() - before.mean())
    rng = np.random.default_rng(0)
    if min(launch.count for side in sides for launch in side) < FEWEST_FRAMES:
        return Change(percent, math.nan, math.nan)
    resampled = [np.mean([_resampled_medians(times, rng) for times in side], axis=0) for side in (before_ms, after_ms)]
    within = 100 * np.percentile(resampled[1] - resampled[0], (2.5, 97.5)) / np.median(resampled[0])
    if before.size + after.size == 2:
        return Change(percent, float(within[0]), float(within[1]))
    # A few launches may agree by chance, so the noise is never taken for less than that within them.
    low, high = _between_launches(before, after, rng)
    return Change(percent, min(low, float(within[0])), max(high, float(within[1])))


def _between_launches(before: Column, after: Column, rng: np.random.Generator) -> tuple[float, float]:
    """Student's t interval on the logarithms of the launches' medians. The two sides are taken to scatter alike."""
    freedom = before.size + after.size - 2
    variance = (before.var() * before.size + after.var() * after.size) / freedom
    quantile = np.percentile(np.abs(rng.standard_t(freedom, 100_000)), 95)
    margin = quantile * math.sqrt(variance * (1 / before.size + 1 / after.size))
    difference = after.mean() - before.mean()
    return 100 * math.expm1(difference - margin), 100 * math.expm1(difference + margin)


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
