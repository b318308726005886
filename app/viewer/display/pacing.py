"""Tells each renderer's viewport how large the canvas is, what its frames cost, and whether it may stop."""

import math
import time
from collections import deque
from typing import NamedTuple

from ...sources.source import Converges
from ...sources.viewport import Cost, Viewport
from ...state.geometry import viewport_size_px
from ...state.results import LateTime, Result
from ...state.viewer import ViewerState
from ..options import ViewOptions
from .frame_times import StageTime


class _Shown(NamedTuple):
    """Waits for GL's times, which come a few frames late."""

    viewport: Viewport
    area_px: int
    interval_ms: float
    denoise_ms: float
    stages: list[tuple[float, LateTime | None]]  # source, upload and display, by the host's clock and by GL's


class Pacer:
    def __init__(self, state: ViewerState, options: ViewOptions) -> None:
        self._state, self._counts_frames = state, options.frames is not None or options.save_frames is not None
        self._waiting: deque[_Shown] = deque()
        self._last: tuple[Viewport, float] | None = None  # whose frame was shown, and when

    def update(self) -> None:
        state = self._state
        may_stop = not (self._counts_frames or state.timing.recording_to or state.playback.exporting_to)
        for image in state.images.open:
            if source := image.can(Converges):
                source.viewport.fit(viewport_size_px(state.window))
                source.viewport.may_stop = may_stop
        while self._waiting and all(late is None or late.ms is not None for _, late in self._waiting[0].stages):
            shown = self._waiting.popleft()
            source_ms, upload_ms, display_ms = (_longer(*stage) for stage in shown.stages)
            scaling_ms = source_ms + shown.denoise_ms + upload_ms
            # Stages overlap, so a frame may take less than their sum.
            busy_ms = min(shown.interval_ms, scaling_ms + display_ms)
            shown.viewport.note_cost(Cost(shown.area_px, busy_ms, min(scaling_ms, busy_ms)))

    def note_shown(self, result: Result, upload: StageTime | None, display: StageTime | None) -> None:
        source, arrival, frame, now_s = self._state.can(Converges), result.arrival, result.frame, time.perf_counter()
        if source is None or frame.live.full_size is None or upload is None or display is None:
            return
        last, self._last = self._last, (source.viewport, now_s)
        # A source's first frame has compiled its shaders.
        if last and last[0] is source.viewport:
            stages: list[tuple[float, LateTime | None]] = [
                (arrival.making_ms or arrival.source_ms or 0, arrival.source_on_gpu),
                *((stage.host_ms - stage.swap_ms, stage.on_gpu) for stage in (upload, display)),
            ]
            denoise_ms = (result.denoise_ms or 0) + (result.temporal_ms or 0)
            interval_ms = (now_s - last[1]) * 1000
            self._waiting.append(_Shown(source.viewport, frame.width * frame.height, interval_ms, denoise_ms, stages))


def _longer(host_ms: float, late: LateTime | None) -> float:
    return host_ms if late is None or late.ms is None or math.isnan(late.ms) else max(host_ms, late.ms)
