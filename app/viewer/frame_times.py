"""Frame times for the graph, and the record while one is being made."""

import time
from dataclasses import replace
from pathlib import Path

from OpenGL import GL

from ..measure.record import FrameTimes, Recorder, Setup
from ..state.viewer import Counters, Result, ViewerState


class Timekeeper:
    def __init__(self, state: ViewerState, vsync: bool) -> None:
        self._state, self._vsync = state, vsync
        self._recorder: Recorder | None = None
        self._counted = Counters()
        self._last_shown_s: float | None = None
        self._last_generation = -1
        self._driver = ", ".join(
            GL.glGetString(name).decode(errors="replace") for name in (GL.GL_RENDERER, GL.GL_VERSION)
        )

    def record(self, path: Path | None) -> None:
        """Ends any record, and starts one at `path`."""
        state, recorder = self._state, self._recorder
        if recorder is not None:
            self._count(recorder)
            self._recorder = state.recording_to = None
            recorder.close()
            state.say(f"Recorded {recorder.path}")
        if path is not None:
            self._recorder, self._counted = Recorder(path), replace(state.counters)
            state.recording_to = path

    def _count(self, recorder: Recorder) -> None:
        now, before = self._state.counters, self._counted
        recorder.count(now.window - before.window, now.source - before.source, now.dropped - before.dropped)
        self._counted = replace(now)

    def note_shown(self, result: Result, upload_ms: float | None, display_ms: float | None) -> None:
        state, now_s, info = self._state, time.perf_counter(), result.info
        assert info is not None
        frame_ms = None if self._last_shown_s is None else (now_s - self._last_shown_s) * 1000
        # The record keeps every gap; the graph leaves out the one that spans a change of settings.
        if frame_ms is not None and result.generation == self._last_generation:
            state.frame_ms.append(frame_ms)
        self._last_shown_s, self._last_generation = now_s, result.generation
        state.counters.denoised += 1
        source_ms, denoise_ms = result.shot.source_ms, result.denoise_ms
        state.stage_ms = {"source": source_ms, "upload": upload_ms, "denoise": denoise_ms, "display": display_ms}
        if self._recorder is None:
            return
        frame = result.frame
        row = FrameTimes(
            frame.width, frame.height, frame_ms, source_ms, upload_ms, denoise_ms, display_ms, result.layer_ms
        )
        layers = tuple(layer.name for layer in info.network.layers)
        self._recorder.add(row, Setup(info.model, info.backend, info.device_name, self._driver, self._vsync, layers))
        self._count(self._recorder)
        state.recording_to = self._recorder.path

    def rest(self) -> None:
        """Nothing is being denoised, so the wait for the next frame is not a frame time worth drawing."""
        self._last_generation = -1
