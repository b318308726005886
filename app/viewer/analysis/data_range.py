"""The range in which a pass of data, such as depth, is readable."""

import math

import numpy as np

from ....gpu.transfer import Image
from ...state.inspection import Span

_SAMPLES = 100_000
_BACKGROUND = 1e9  # Cycles writes 1e10 where a ray hits nothing
_LARGEST_HALF = 65504.0  # which stands for that in a file of half floats
_FAR = 1e4  # times the median: an edge's pixels may hold a share of the background
_TOLERANCE = 0.2


def readable_span(values: Image, last: Span | None = None) -> Span:
    """The values to show as black and white. It stays `last` while that will do, or a sequence would flicker."""
    stride = math.ceil(math.sqrt(values.shape[0] * values.shape[1] / _SAMPLES))
    sampled = values[::stride, ::stride].ravel()
    sampled = sampled[(np.abs(sampled) < _BACKGROUND) & (sampled != _LARGEST_HALF)]
    if (sizes := np.abs(sampled[sampled != 0])).size == 0:
        return last or (0.0, 1.0)
    sampled = sampled[np.abs(sampled) <= _FAR * np.median(sizes)]
    spans = (
        np.percentile(sampled, (0.5, 99.5)),
        (sampled.min(), sampled.max()),
        (min(sampled[0], 0), max(sampled[0], 1)),
    )
    low, high = next((float(low), float(high)) for low, high in spans if high - low > 1e-12)
    return last if last and max(abs(low - last[0]), abs(high - last[1])) < _TOLERANCE * (high - low) else (low, high)
