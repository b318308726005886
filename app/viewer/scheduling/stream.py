"""A stream takes one image's frames through the denoiser: once for side A, and again if side B is the same image."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from ...gl.timer import GlTimer
from ...sources.source import DropsFrames
from ...state.images import OpenImage
from ...state.results import Arrival, Result, Settings
from ...state.viewer import ViewerState
from .gpu_path import GpuPath
from .model_choice import ModelChoice
from .worker import DenoiseWorker

Sides = tuple[Settings | None, ...]  # None leaves that side noisy
Results = tuple[Result, ...]


@dataclass(frozen=True)
class Shared:
    """What all streams work with."""

    state: ViewerState
    worker: DenoiseWorker
    models: ModelChoice
    timer: GlTimer
    gpu_path: GpuPath
    cache_bytes: int | None


class Stream(ABC):
    """At each step the scheduler calls `poll`, `update` and `take`, in that order."""

    is_on_demand = False  # a poll costs a render, so `update` makes its own
    is_on_device = False  # `update` denoised a frame itself, and the next can follow at once
    is_drawing = False  # it has drawn a part of a frame, and the next part can follow at once
    cached: frozenset[Path] = frozenset()  # the frames that play without the denoiser

    def __init__(self, image: OpenImage, shared: Shared) -> None:
        assert image.source is not None
        self.image, self.source = image, image.source
        self.sides: Sides = ()
        self.shown: Results = ()
        self.failure: str | None = None  # of its last attempt
        self._shared, self._state, self._worker, self._models = shared, shared.state, shared.worker, shared.models
        self._counters = shared.state.timing.counters
        self._dropped_by_source = 0

    def poll(self) -> None:
        """Receives the source's newest frame, if it has one."""
        if arrival := self._from_source():
            self.receive(arrival)

    def receive(self, arrival: Arrival) -> None:
        image = self.image
        self._counters.source += image in (self._state.images.selected, self._state.images.wanted)
        image.newest = arrival
        image.has_had_motion |= not {"motion", "depth"}.isdisjoint(arrival.frame.buffers)
        if image.result is None or (image.result.denoised is None and not self.shown):
            image.result, self._state.changed = Result(arrival), True

    @abstractmethod
    def update(self, sides: Sides, *, again: bool, sharers: int) -> None:
        """Starts what work is needed. With `again`, a still that is done is denoised once more.

        `sharers` is the number of images in sight.
        """

    @abstractmethod
    def take(self) -> bool:
        """Moves `shown` on by one picture, if there is one."""

    @property
    def has_room(self) -> bool:
        """A new frame would push none aside."""
        return self._worker.has_room(self)

    @property
    def is_ready(self) -> bool:
        """A sequence on the other side need not wait for it."""
        return True

    @property
    def is_current(self) -> bool:
        """What it shows is its newest frame, under today's settings."""
        return bool(self.shown) and self.shown[0].arrival is self.image.newest and self._has_todays_settings(self.shown)

    def _has_todays_settings(self, results: Results) -> bool:
        return tuple(result.settings for result in results) == self.sides

    def _from_source(self) -> Arrival | None:
        frame = self.source.poll()
        if dropping := self.image.can(DropsFrames):
            before, self._dropped_by_source = self._dropped_by_source, dropping.dropped_frames
            if self.image is self._state.images.selected:
                self._counters.source += self._dropped_by_source - before
                self._counters.dropped += self._dropped_by_source - before
        return Arrival(frame, frame.live.arrived_s or time.perf_counter()) if frame else None
