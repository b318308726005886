"""Closer looks at the picture and at the network."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..picture import Picture

HISTOGRAM_STOPS = (-12, 6)
HISTOGRAM_BINS = 72


@dataclass(frozen=True)
class Probe:
    x: int
    y: int
    values: dict[str, tuple[float, ...]]


@dataclass(frozen=True, eq=False)
class FeatureSheet:
    layer: str
    shape: tuple[int, ...]  # of the layer's output: (h, w, channels)
    channel: int | None
    picture: Picture


@dataclass
class Inspection:
    network_layer: str | None = None  # whose feature maps are shown
    network_channel: int | None = None
    features: FeatureSheet | None = None
    histograms: list[NDArray[np.float32]] = field(default_factory=list)  # one for each side
    image_layer: tuple[str, Picture] | None = None  # the layer being looked at, once it has been read
    probe: Probe | None = None
