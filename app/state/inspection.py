"""Closer looks at the picture and at the network."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..picture import Picture
from .results import Result
from .view import Coloring

HISTOGRAM_STOPS = (-12, 6)
HISTOGRAM_BINS = 72

Span = tuple[float, float]
SIGNED_SPAN = (-1.0, 1.0)


@dataclass(frozen=True)
class Probe:
    x: int
    y: int
    values: dict[str, tuple[float, ...]]

    def as_text(self) -> str:
        """With the digits that tell one float32 from the next."""
        lines = (
            f"{name}: {', '.join(str(np.float32(each)) for each in values)}" for name, values in self.values.items()
        )
        return "\n".join([f"pixel: {self.x}, {self.y}", *lines])


@dataclass(frozen=True, eq=False)
class FeatureSheet:
    layer: str
    shape: tuple[int, ...]  # of the layer's output: (h, w, channels)
    channel: int | None
    picture: Picture


@dataclass(frozen=True, eq=False)
class ShownPass:
    name: str
    result: Result | None  # its frame has the pass as its colour; None if it cannot be had
    is_denoised: bool = True  # or will be. Data and guides never are.
    coloring: Coloring = Coloring.LIGHT
    span: Span = SIGNED_SPAN
    problem: str | None = None


@dataclass
class Inspection:
    network_layer: str | None = None  # whose feature maps are shown
    network_channel: int | None = None
    features: FeatureSheet | None = None
    histograms: list[NDArray[np.float32]] = field(default_factory=list)  # one for each side
    passes: tuple[ShownPass, ...] = ()  # for each side; the last stay until the next are ready
    passes_are_current: bool = False
    probe: Probe | None = None
