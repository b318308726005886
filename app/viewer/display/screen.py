"""The window's side of the loop: takes input, and redraws when something has changed."""

import time
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...gl.events import Button, Key, Moved, Scrolled
from ...gl.pictures import read_screen
from ...gl.surface import Surface
from ...overlay.overlay import Overlay
from ...sources.source import HasTimeline
from ...state.geometry import scale_that_fits
from ...state.viewer import ViewerState
from ..analysis.inspector import probe
from .canvas import Canvas
from .controls import Controls
from .frame_times import FrameClock, StageTime

# imgui shows the effect of a click a frame later, and sizes a new popup a frame after that.
SETTLING_FRAMES = 3
UI_INTERVAL_S = 1 / 60
TIMELINE_INTERVAL_S = 0.2


class Screen:
    def __init__(self, surface: Surface, state: ViewerState, clock: FrameClock, ui_scale: float | None) -> None:
        self._surface, self._state, self._clock, self._ui_scale = surface, state, clock, ui_scale
        self._controls = Controls(state)
        self._frames_to_settle = 0
        self._drawn_s = 0.0
        self._timeline_look: object = None
        self._follow_surface()
        with ExitStack() as owned:
            self.canvas = owned.enter_context(closing(Canvas()))
            self.overlay = owned.enter_context(closing(Overlay(surface.get_clipboard, surface.set_clipboard)))
            self._owned = owned.pop_all()

    @property
    def is_settled(self) -> bool:
        """All input so far has been taken, and the overlay has been drawn for it."""
        return not self._surface.events and not (self._frames_to_settle and self.is_visible)

    @property
    def redraw_in_s(self) -> float | None:
        if (self._state.changed or self._frames_to_settle) and self.is_visible:
            return max(self._drawn_s + UI_INTERVAL_S - time.perf_counter(), 0.0)
        return None

    def take_input(self) -> None:
        self._follow_surface()
        self._take_events()
        self._controls.flight.step()

    def _take_events(self) -> None:
        events, overlay = self._surface.events, self.overlay
        has_moved = False
        while events:
            # imgui samples input once a frame: a press needs a frame of its own, after the move that led to it.
            if has_moved and isinstance(events[0], Button | Scrolled):
                return
            event = events.popleft()
            has_moved |= isinstance(event, Moved)
            is_edge = isinstance(event, Button) or (isinstance(event, Key) and overlay.has_keys)
            if not overlay.feed(event):
                self._controls.handle(event, overlay_has_mouse=overlay.has_mouse, overlay_has_keys=overlay.has_keys)
            self._state.changed, self._frames_to_settle = True, SETTLING_FRAMES
            if is_edge or self._state.window.dialog != overlay.shown_dialog:
                return

    def _follow_surface(self) -> None:
        surface, window, image = self._surface, self._state.window, self._state.images.selected
        size_px = surface.size_px
        self.is_visible = min(size_px) > 0  # once a step, since asking the window system is slow
        ui_scale = scale_that_fits(self._ui_scale or surface.content_scale, size_px[0])
        if self.is_visible and (size_px, ui_scale) != (window.size_px, window.ui_scale):
            window.size_px, window.ui_scale, self._frames_to_settle = size_px, ui_scale, SETTLING_FRAMES
        if window.vsync != surface.vsync:
            surface.set_vsync(window.vsync)
            window.vsync = surface.vsync
        surface.set_title(f"{image.name} - grainless" if image else "grainless")

    def _timeline_has_changed(self) -> bool:
        """It changes by itself, as files appear, are read and are denoised."""
        timeline = self._state.can(HasTimeline)
        look = timeline and (timeline.revision, timeline.index, self._state.playback.cached)
        if look == self._timeline_look or time.perf_counter() < self._drawn_s + TIMELINE_INTERVAL_S:
            return False
        self._timeline_look = look
        return True

    def redraw(self) -> tuple[StageTime, StageTime] | tuple[None, None]:
        """If there is cause to. Gives the times of the upload and the display."""
        state = self._state
        is_due = state.changed or self._frames_to_settle or self.overlay.is_animating(self._drawn_s)
        if not self.is_visible or not (is_due or self._timeline_has_changed()):
            return None, None
        state.changed, self._frames_to_settle = False, max(self._frames_to_settle - 1, 0)
        upload = self._clock.timed(partial(self.canvas.upload, state))
        display = self._clock.timed(self._draw, self._surface.present)
        self._drawn_s = time.perf_counter()
        self._frames_to_settle = max(self._frames_to_settle, self.overlay.ui.is_resizing)
        state.timing.counters.window += 1
        return upload, display

    def _draw(self) -> None:
        state = self._state
        state.window.pointer_px = None if self.overlay.has_mouse else self._controls.pointer_on_canvas
        state.inspection.probe = probe(state)
        self.canvas.draw(state, self._surface.bind)
        self.overlay.draw(state)

    def screenshot(self) -> NDArray[np.uint8]:
        """The window as it now stands, overlay included: (H, W, 3), top row first."""
        for _ in range(SETTLING_FRAMES):
            self._draw()
        return read_screen(*self._state.window.size_px)

    def close(self) -> None:
        self._owned.close()
