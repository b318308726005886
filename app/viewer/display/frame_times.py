"""Frame times for the graph, and the record while one is being made."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from OpenGL import GL

from ...gl.timer import GlTimer
from ...measure.records.writer import FrameTimes, Recorder, Setup
from ...sources.source import Renders
from ...state.layer_times import TEMPORAL, WHOLE_CALL
from ...state.messages import window_log
from ...state.results import LateTime, Result
from ...state.timing import GRAPH_FRAMES, Baseline, Counters
from ...state.viewer import ViewerState
from ..options import ViewOptions

# Buffers are made for the first frame, and the second shows what is left of that.
START_UP_FRAMES = 2


@dataclass(frozen=True)
class StageTime:
    start_s: float
    host_ms: float
    on_gpu: LateTime
    swap_ms: float  # the part of `host_ms` that may be a wait for the screen


@dataclass(frozen=True, eq=False)
class _Row:
    """Waits for GL's times, which come a few frames late."""

    times: FrameTimes
    setup: Setup
    on_gpu: dict[str, LateTime]


class FrameClock:
    def __init__(self, state: ViewerState, timer: GlTimer, options: ViewOptions) -> None:
        self._state, self._timing, self._timer, self._options = state, state.timing, timer, options
        self._recorder: Recorder | None = None
        self._rows: deque[_Row] = deque()
        self._counted = Counters()
        self._opening_settings: dict[str, Any] = {}
        self._last_shown_s: float | None = None
        self._kind: object = None
        self._graphed_size = 0, 0
        self._frames_of_kind = self._markers = 0
        self._modules = len(sys.modules)
        self._marker = ""
        self._driver = ", ".join(
            GL.glGetString(name).decode(errors="replace") for name in (GL.GL_RENDERER, GL.GL_VERSION)
        )

    def record(self, path: Path | None, *, overwrite: bool = False) -> None:
        """Ends any record, and starts one at `path`."""
        if (recorder := self._recorder) is not None:
            try:
                self.collect(wait=True)
                self._count(recorder)
            finally:
                self._recorder = self._timing.recording_to = None
                self._rows.clear()
                recorder.close()
            window_log.info(f"Recorded {recorder.path}")
        if path is not None:
            self._recorder, self._counted = Recorder(path, overwrite=overwrite), replace(self._timing.counters)
            self._timing.recording_to, self._opening_settings, self._markers = path, {}, 0

    def mark(self) -> None:
        if self._recorder is None:
            window_log.info("A marker goes into a record: press Record first.")
            return
        self._markers += 1
        self._marker = self._timing.marker_name.strip() or f"marker {self._markers}"
        window_log.info(f"Marked: {self._marker}")

    def load_baseline(self, path: Path) -> None:
        from ...measure.records.reader import read_record

        times_ms = [value for value in read_record(path).stage_ms["frame"].tolist() if math.isfinite(value)]
        self._timing.baseline = Baseline(path.name, tuple(times_ms[-GRAPH_FRAMES:]))
        self._state.window.tab = "Denoise"

    def rest(self) -> None:
        """The wait for the next frame is not a frame's time."""
        self._last_shown_s = None

    def note_shown(self, result: Result, upload: StageTime | None, display: StageTime | None) -> None:
        timing, now_s, arrival = self._timing, time.perf_counter(), result.arrival
        size = result.frame.width, result.frame.height
        kind = self._state.images.selected, result.settings, size
        self._frames_of_kind, self._kind = self._frames_of_kind * (kind == self._kind) + 1, kind
        frame_ms = None if self._last_shown_s is None else (now_s - self._last_shown_s) * 1000
        warm_up, self._last_shown_s = self._warm_up(result), now_s
        if frame_ms is not None and not warm_up:
            if size != self._graphed_size and result.frame.live.full_size:
                timing.frame_ms.clear()  # a viewport's frames at rest would dwarf those in motion
            timing.frame_ms.append(frame_ms)
            self._graphed_size = size
        timing.counters.denoised += 1
        work = Result(arrival) if result.is_replay else result
        self._note_layers(result, is_warm=not warm_up)
        starts = {"source": arrival.at_s - arrival.lead_s, "denoise": work.started_s}
        starts |= {"upload": upload.start_s, "display": display.start_s} if upload and display else {}
        times = FrameTimes(
            result.frame.width,
            result.frame.height,
            frame_ms,
            arrival.source_ms,
            upload.host_ms if upload else None,
            work.denoise_ms,
            display.host_ms if display else None,
            work.layer_ms,
            time_s=now_s,
            temporal_ms=work.temporal_ms,
            latency_ms=(now_s - arrival.at_s) * 1000 if display else None,
            kernels=work.info.layer_kernels if work.info else {},
            warm_up=warm_up,
            start_s={stage: at_s for stage, at_s in starts.items() if at_s},
        )
        stages = ("source", "upload", "denoise", "temporal", "display", "latency")
        timing.stage_ms = {stage: getattr(times, f"{stage}_ms") for stage in stages}
        if self._recorder is not None:
            on_gpu = {"source": arrival.source_on_gpu}
            on_gpu |= {"upload": upload.on_gpu, "display": display.on_gpu} if upload and display else {}
            times, self._marker = replace(times, marker=self._marker, card_memory_mb=_card_memory_mb(result)), ""
            self._rows.append(_Row(times, self._setup(result), {name: late for name, late in on_gpu.items() if late}))

    def _note_layers(self, result: Result, *, is_warm: bool) -> None:
        times = self._timing.layer_times(result)
        if not (result.is_replay and times.typical()):
            rows = result.layer_ms | {TEMPORAL: result.temporal_ms, WHOLE_CALL: result.denoise_ms}
            times.add({name: time_ms for name, time_ms in rows.items() if time_ms is not None}, is_warm=is_warm)

    def _warm_up(self, result: Result) -> str:
        modules, self._modules = self._modules, len(sys.modules)
        if self._frames_of_kind <= START_UP_FRAMES:
            return "start-up"
        return "tuning" if result.info and result.info.is_tuning else "import" if modules != self._modules else ""

    def _setup(self, result: Result) -> Setup:
        state, info, options = self._state, result.info, self._options
        renderer, image = state.can(Renders), state.images.selected
        # These may change as the user looks around, which must not split the record.
        self._opening_settings = self._opening_settings or {
            "source": image.name if image else None,
            "layout": state.view.layout.value,
            "window": "{}x{}".format(*state.window.size_px),
            "headless": options.headless,
            "samples": renderer.samples_per_frame if renderer else None,
            "seed": renderer.seed if renderer else None,
            "camera_path": options.camera_path,
            "threads": options.threads,
        }
        settings = self._opening_settings | {"prefilter": bool(result.settings and result.settings.prefilter)}
        engine = (info.backend, info.device_name) if info else ("none", "none")
        layers = tuple(layer.name for layer in info.network.layers) if info else ()
        return Setup(str(result.model), *engine, self._driver, state.window.vsync, layers, result.is_temporal, settings)

    def collect(self, *, wait: bool = False) -> None:
        """Writes the rows whose times have all come."""
        self._timer.collect(wait=wait)
        while self._recorder and self._rows and all(late.ms is not None for late in self._rows[0].on_gpu.values()):
            row = self._rows.popleft()
            gl_ms: dict[str, Any] = {f"{stage}_gl_ms": late.ms for stage, late in row.on_gpu.items()}
            self._recorder.add(replace(row.times, **gl_ms), row.setup)
            self._count(self._recorder)
            self._timing.recording_to = self._recorder.path

    def _count(self, recorder: Recorder) -> None:
        now, before = self._timing.counters, self._counted
        recorder.count(now.window - before.window, now.source - before.source, now.dropped - before.dropped)
        self._counted = replace(now)

    def timed(self, work: Callable[[], None], then: Callable[[], None] | None = None) -> StageTime:
        """`then` counts on the host's clock only: a swap may wait for the screen, which is no work of GL's."""
        started_s = time.perf_counter()
        with self._timer.measure() as on_gpu:
            work()
        worked_s = time.perf_counter()
        if then:
            then()
        ended_s = time.perf_counter()
        return StageTime(started_s, (ended_s - started_s) * 1000, on_gpu, (ended_s - worked_s) * 1000)


def _card_memory_mb(result: Result) -> float | None:
    if result.info is None or result.info.backend != "cuda" or result.settings is None:
        return None
    from ....gpu.cuda.runtime.api import used_bytes

    return used_bytes(result.settings.denoiser.device or 0) / 2**20
