"""Frame times, counts, and what is being recorded."""

import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from .layer_times import LayerTimes
from .results import Result

GRAPH_FRAMES = 240
_KINDS_KEPT = 16  # a viewport goes back and forth among its sizes


def dated_name(suffix: str) -> Path:
    return Path(time.strftime("grainless-%Y%m%d-%H%M%S") + suffix).absolute()


@dataclass
class Counters:
    window: int = 0
    source: int = 0
    denoised: int = 0
    dropped: int = 0


@dataclass(frozen=True)
class Baseline:
    """A stored record, to draw behind the live graph."""

    name: str
    frame_ms: tuple[float, ...]


@dataclass
class Timing:
    frame_ms: deque[float] = field(default_factory=lambda: deque(maxlen=GRAPH_FRAMES))
    stage_ms: dict[str, float | None] = field(default_factory=dict)
    counters: Counters = field(default_factory=Counters)
    baseline: Baseline | None = None
    recording_to: Path | None = None
    camera_path_to: Path | None = None
    marker_name: str = ""
    _layer_times: dict[object, LayerTimes] = field(default_factory=dict)

    def layer_times(self, result: Result) -> LayerTimes:
        """Of the frames that were like this one."""
        info, frame = result.info, result.frame
        kind = result.settings, frame.width, frame.height, info and (info.model, *info.layer_kernels.values())
        times = self._layer_times[kind] = self._layer_times.pop(kind, LayerTimes())
        if len(self._layer_times) > _KINDS_KEPT:
            del self._layer_times[next(iter(self._layer_times))]
        return times
