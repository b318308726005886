"""The frame loop: input, requests, the denoising pipeline, and a redraw when something has changed."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...weights.errors import GrainlessError
from ..gl.events import Button, Key, Moved, Scrolled
from ..gl.surface import Surface
from ..overlay.overlay import Overlay
from ..state.geometry import scale_that_fits
from ..state.viewer import Action, DenoiserSettings, Kind, Result, ViewerState
from ..tracer.catalogue import scene_names
from .analysis import Analysis, probe
from .background import Background
from .canvas import Canvas
from .controls import Controls
from .flow import Pipeline
from .frame_times import Timekeeper
from .open_images import Library
from .options import ViewOptions
from .readback import pictures_on_host, read_screen
from .saving import save_result, save_screenshot
from .view_switch import ViewSwitch

POLL_INTERVAL_S = 0.02
PLAYING_POLL_INTERVAL_S = 0.004
# imgui shows the effect of a click a frame later, and sizes a new popup a frame after that.
SETTLING_FRAMES = 3
UI_INTERVAL_S = 1 / 60


class Viewer:
    def __init__(self, surface: Surface, options: ViewOptions, report: Callable[[str], None]) -> None:
        """Leaves the surface open when closed. `report` gets each warning and error once, for the terminal."""
        self.surface, self._options, self._report = surface, options, report
        self.state = state = ViewerState(layout=options.layout, backend=options.backend, quality=options.quality)
        state.scenes = tuple(scene_names())
        self._frames_to_settle = 0
        self._drawn_s = 0.0
        self._reported: set[object] = set()
        self._sequence_look: object = None
        with ExitStack() as owned:
            self._background = Background(surface.wake, partial(state.say, error=True))
            owned.callback(self._background.finish, abandon=("fetch",))
            self.library = Library(state, options.size, options.reading)
            owned.callback(self.library.close)
            starts_live = not options.paths and options.quality is None
            settings = DenoiserSettings(options.backend, options.quality, options.weights, starts_live)
            self._pipeline = Pipeline(state, settings, self._background, surface.wake)
            owned.callback(self._pipeline.close)
            self._canvas = Canvas()
            owned.callback(self._canvas.close)
            self.overlay = Overlay(surface.get_clipboard, surface.set_clipboard)
            owned.callback(self.overlay.close)
            self._timekeeper = Timekeeper(state, surface.vsync)
            owned.callback(self._timekeeper.record, None)
            self._views = ViewSwitch(state, self._canvas, self._background, options.view)
            self._analysis = Analysis(state, self._background)
            self._controls = Controls(state)
            self._open_first_sources()
            self._owned = owned.pop_all()

    def _open_first_sources(self) -> None:
        options, state = self._options, self.state
        if options.reference:
            from ..images.reader import read_picture

            self._analysis.set_reference(read_picture(options.reference))
        if options.listen is not None:
            self.library.listen(options.listen)
            state.listen_address = state.listening_on or options.listen
        if options.scene or not (options.paths or options.listen is not None):
            self.library.trace(options.scene or state.scenes[0])
        if options.paths:
            self.library.open_paths(options.paths)
        if state.wanted and state.wanted.kind is Kind.SEQUENCE and options.frames:
            state.wanted.source.playing = True
        self._timekeeper.record(options.record)

    def run(self) -> None:
        """Until the window is closed, or the frames asked for are done."""
        limit = self._options.frames
        while not (self.state.quit or self.surface.should_close):
            if limit is not None and self.state.counters.denoised >= limit:
                self._wait_for_figures()
                return
            self.step()
            if problem := self._fatal_problem():
                raise GrainlessError(problem)

    def _fatal_problem(self) -> str | None:
        """Where nobody may be watching, a failure that a window would only show must end the run."""
        state, image = self.state, self.state.wanted
        if self._options.frames is None and not self._options.headless:
            return None
        if image and image.problem and not image.source.loading and not state.listening_on:
            return image.problem
        return self._pipeline.failure

    def _wait_for_figures(self) -> None:
        while self._options.screenshot and not self.state.quit:
            self._background.collect()
            self._analysis.update()
            self._views.update()
            if self._analysis.is_settled and not self._background.is_running("views"):
                return
            self.surface.wait(POLL_INTERVAL_S)

    def step(self) -> None:
        state = self.state
        self.surface.wait(self._idle_time_s())
        self._follow_surface()
        self._take_events()
        while state.requests:
            self._guarded(self._perform, *state.requests.popleft())
        state.changed |= self._background.collect()
        self._guarded(self.library.update)
        is_visible = min(self.surface.size_px) > 0
        # Minimised, the tracer rests; a run that counts or records frames goes on.
        is_working = is_visible or self._options.frames is not None or state.recording_to is not None
        fresh = self._pipeline.advance(repeat_stills=self._repeats_stills()) if is_working else None
        self._analysis.update()
        self._views.update()
        self._follow_messages()
        self._follow_sequence()
        self._show(fresh, is_visible)
        if not state.denoising and fresh is None and self._is_at_rest():
            self._timekeeper.rest()

    @property
    def has_caught_up(self) -> bool:
        """All input so far has had its effect, and the overlay has been drawn for it."""
        is_drawn = not self._frames_to_settle or min(self.surface.size_px) == 0
        return is_drawn and not (self.surface.events or self.state.requests)

    def _repeats_stills(self) -> bool:
        sequence = self.state.source_of(Kind.SEQUENCE)
        is_advancing = sequence is not None and sequence.playing and len(sequence.paths) > 1
        return (self._options.frames is not None or self.state.recording_to is not None) and not is_advancing

    def _is_at_rest(self) -> bool:
        state, sequence = self.state, self.state.source_of(Kind.SEQUENCE)
        if state.source_of(Kind.TRACER):
            return state.paused
        return not (self._repeats_stills() or state.source_of(Kind.STREAM) or (sequence and sequence.playing))

    def _idle_time_s(self) -> float:
        state = self.state
        if self.surface.events or state.requests or self._pipeline.is_on_device:
            return 0.0
        if (state.changed or self._frames_to_settle) and min(self.surface.size_px) > 0:
            return max(self._drawn_s + UI_INTERVAL_S - time.perf_counter(), 0.0)
        sequence = state.source_of(Kind.SEQUENCE)
        return PLAYING_POLL_INTERVAL_S if sequence and sequence.playing else POLL_INTERVAL_S

    def _follow_surface(self) -> None:
        state, size_px = self.state, self.surface.size_px
        ui_scale = scale_that_fits(self._options.ui_scale or self.surface.content_scale, size_px[0])
        if min(size_px) > 0 and (size_px, ui_scale) != (state.size_px, state.ui_scale):
            state.size_px, state.ui_scale, self._frames_to_settle = size_px, ui_scale, SETTLING_FRAMES
        self.surface.set_title(f"{state.selected.name} - grainless" if state.selected else "grainless")

    def _take_events(self) -> None:
        events, overlay = self.surface.events, self.overlay
        has_moved = False
        while events:
            # imgui samples input once a frame: a press needs a frame of its own, after the move that led to it.
            if has_moved and isinstance(events[0], Button | Scrolled):
                return
            event = events.popleft()
            has_moved |= isinstance(event, Moved)
            is_edge = isinstance(event, Button) or (isinstance(event, Key) and overlay.has_keys)
            overlay.feed(event)
            self._controls.handle(event, overlay_has_mouse=overlay.has_mouse, overlay_has_keys=overlay.has_keys)
            self.state.changed, self._frames_to_settle = True, SETTLING_FRAMES
            if is_edge or self.state.dialog != overlay.shown_dialog:
                return

    def _guarded(self, work: Callable[..., None], *arguments: Any) -> None:
        try:
            work(*arguments)
        except GrainlessError as error:
            self.state.say(str(error), error=True)

    def _perform(self, action: Action, argument: Any) -> None:
        library, analysis = self.library, self._analysis
        handlers: dict[Action, Callable[[Any], None]] = {
            Action.OPEN: library.open_paths,
            Action.SELECT: library.select,
            Action.CLOSE: library.close_image,
            Action.RELOAD: lambda _: library.reload(self.state.selected),
            Action.SET_ROLES: library.set_roles,
            Action.TRACE: library.trace,
            Action.RESIZE_TRACER: library.resize_tracer,
            Action.LISTEN: library.listen,
            Action.RECORD: self._timekeeper.record,
            Action.LOAD_REFERENCE: analysis.load_reference,
            Action.PIN_REFERENCE: analysis.pin,
            Action.CLEAR_REFERENCE: analysis.set_reference,
            Action.NORMALISE: lambda _: analysis.normalise(),
            Action.LIST_VIEWS: lambda _: self._views.list_views(),
            Action.SAVE_RESULT: self._save_result,
            Action.SCREENSHOT: lambda path: self._save(partial(save_screenshot, path, self.screenshot())),
        }
        self.state.changed = True
        handlers[action](argument)

    def _save_result(self, path: Path) -> None:
        result = self.state.result
        if result is None or result.info is None:
            raise GrainlessError("there is no denoised picture to save yet")
        frame, denoised = pictures_on_host(result)
        assert denoised is not None
        self._save(partial(save_result, path, frame, denoised, result.info.model, result.shot.path))

    def _save(self, write: "partial[Path]") -> None:
        name = f"save {time.monotonic_ns()}"
        self._background.start(name, write, lambda path: self.state.say(f"Saved {path}"))

    def _follow_messages(self) -> None:
        state, now_s = self.state, time.monotonic()
        for notice in self._pipeline.new_notices:
            self._report(notice)
        self._pipeline.new_notices.clear()
        current = [message for message in state.messages if message.expires_s > now_s]
        state.changed |= len(current) != len(state.messages)
        state.messages = current
        for message in current:
            if message.is_error and message not in self._reported and message.text != self._fatal_problem():
                self._report(message.text)
        self._reported = set(current)

    def _follow_sequence(self) -> None:
        """Its timeline changes by itself, as files appear and are read."""
        sequence = self.state.source_of(Kind.SEQUENCE)
        look = sequence and (len(sequence.paths), len(sequence.summaries), sequence.index, sequence.loading)
        self.state.changed |= look != self._sequence_look
        self._sequence_look = look

    def _show(self, fresh: Result | None, is_visible: bool) -> None:
        state = self.state
        upload_ms = display_ms = None
        if is_visible and (state.changed or self._frames_to_settle or self.overlay.is_animating(self._drawn_s)):
            started_s = time.perf_counter()
            state.changed, self._frames_to_settle = False, max(self._frames_to_settle - 1, 0)
            self._draw()
            self.surface.present()
            self._drawn_s = time.perf_counter()
            state.counters.window += 1
            upload_ms = self._canvas.upload_ms
            display_ms = (self._drawn_s - started_s) * 1000 - upload_ms
        if fresh is not None:
            try:
                self._timekeeper.note_shown(fresh, upload_ms, display_ms)
            except GrainlessError as error:
                if self._options.record:
                    raise
                self._guarded(self._timekeeper.record, None)
                state.say(str(error), error=True)

    def _draw(self) -> None:
        state = self.state
        state.pointer_px = None if self.overlay.has_mouse else self._controls.pointer_on_canvas
        state.probe = probe(state)
        self._canvas.draw(state, self.surface.bind)
        self.overlay.draw(state)

    def screenshot(self) -> NDArray[np.uint8]:
        """The window as it now stands, overlay included: (H, W, 3), top row first."""
        for _ in range(SETTLING_FRAMES):
            self._draw()
        return read_screen(*self.state.size_px)

    def close(self) -> None:
        self._owned.close()
