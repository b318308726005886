import math

import pytest

from grainless.app.measure.records.stats import percentiles


def test_known_figures():
    times = percentiles([None, math.nan, *range(201, 0, -1)])
    assert (times.count, times.mean, times.p50, times.p95, times.p99, times.max) == (201, 101, 101, 191, 199, 201)
    assert times.fps == pytest.approx(1000 / 101)
    assert times.low_1_percent_fps == 5  # 1% of 201 rounds up to three frames: 199, 200 and 201 ms


def test_too_few_times():
    assert percentiles([8]).low_1_percent_fps == 125
    assert math.isnan(percentiles([0]).fps)
    assert percentiles([]).count == 0 and math.isnan(percentiles([None]).p99)
