"""Frame times, counts, and what is being recorded."""

from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

GRAPH_FRAMES = 240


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
