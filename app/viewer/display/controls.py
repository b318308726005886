"""Keys and mouse on the canvas. The keys themselves are listed in state/keys.py."""

import math
from collections.abc import Callable
from functools import partial

from ...camera import Camera
from ...gl.events import LEFT, MIDDLE, RIGHT, Button, Dropped, Event, Key, Moved, Scrolled, Typed
from ...sources.source import HasCamera
from ...state import geometry
from ...state.actions import Action
from ...state.commands import copy_pixel, focus_at, move_camera
from ...state.keys import CHARACTERS, CHORDS, DOLLY_STEP, QUIT
from ...state.viewer import ViewerState
from .flight import Flight

WHEEL_ZOOM_STEP = 2**0.25
WIPE_GRIP_PX = 12
ORBIT_RAD_PER_PX, LOOK_RAD_PER_PX = 0.006, 0.0025
DOUBLE_CLICK_S, DOUBLE_CLICK_PX = 0.4, 5


def _chord(key: Key) -> str:
    return "ctrl+" * key.ctrl + "shift+" * key.shift + key.name


class Controls:
    def __init__(self, state: ViewerState) -> None:
        self.state, self.flight = state, Flight(state)
        self._position: tuple[float, float] | None = None
        self._dragging: Callable[[float, float], None] | None = None
        self._drag_button: int | None = None
        self._last_click: tuple[float, tuple[float, float]] | None = None  # when and where
        self._key_named_an_image = False

    def handle(self, event: Event, *, overlay_has_mouse: bool, overlay_has_keys: bool) -> None:
        state = self.state
        match event:
            case Dropped(paths):
                state.request(Action.OPEN, list(paths))
            case Key() if event.down and not event.repeat and _chord(event) == QUIT:
                CHORDS[QUIT](state)
            case Key() if not (overlay_has_keys and event.down) and not self.flight.takes(event):
                self._key(event)
            case Typed(character) if not (overlay_has_keys or self._key_named_an_image) and character in CHARACTERS:
                CHARACTERS[character](state)
            case Moved(position):
                if self._dragging and position and self._position:
                    self._dragging(position[0] - self._position[0], position[1] - self._position[1])
                self._position = position or (self._position if self._dragging else None)
            case Button(button, down=False) if button == self._drag_button:
                self.flight.step()
                self._dragging, self._drag_button, self.flight.is_on = None, None, False
            case Button(down=True) if self._is_on_canvas() and not overlay_has_mouse and not self._dragging:
                self._dragging, self._drag_button = self._drag_of(event), event.button
            case Scrolled(steps, ctrl) if self._is_on_canvas() and not overlay_has_mouse:
                if state.can(HasCamera) and self._shows_the_scene and not ctrl:
                    move_camera(state, Camera.dollied, DOLLY_STEP**steps)
                else:
                    geometry.zoom_by(state, WHEEL_ZOOM_STEP**steps, self._position)

    @property
    def _shows_the_scene(self) -> bool:
        return self.state.inspection.network_layer is None

    @property
    def pointer_on_canvas(self) -> tuple[float, float] | None:
        return self._position if self._is_on_canvas() else None

    def _is_on_canvas(self) -> bool:
        return self._position is not None and geometry.regions(self.state).canvas.contains(*self._position)

    def _key(self, key: Key) -> None:
        state = self.state
        # Some layouts put punctuation on the digits' keys, and one press must not do two things.
        self._key_named_an_image = key.down and key.name.isdigit() and 0 < int(key.name) <= len(state.images.open)
        if key.name == "shift":
            state.compare.peek_reference = key.down
        elif key.name == "b" and not (key.ctrl and key.down):
            state.view.flipped = key.down
        elif key.down:
            # Shift is now part of a chord, and the picture it acts on should be seen.
            state.compare.peek_reference = False
            if (chord := _chord(key)) != QUIT and (command := CHORDS.get(chord)):
                command(state)

    def _drag_of(self, press: Button) -> Callable[[float, float], None] | None:
        assert self._position is not None
        state, wipe_px = self.state, geometry.wipe_x(geometry.panes(self.state))
        if press.button == LEFT and state.window.picks_pixel:
            copy_pixel(state)
            return None
        is_on_wipe = wipe_px is not None and abs(self._position[0] - wipe_px) <= WIPE_GRIP_PX * state.window.ui_scale
        moves_camera = state.can(HasCamera) is not None and self._shows_the_scene and not press.ctrl
        if press.button == LEFT and moves_camera and self._is_double_click(press.at_s, self._position):
            focus_at(state, *self._position)
            return None
        if press.button == LEFT and is_on_wipe:
            return self._move_wipe
        if not moves_camera:
            return partial(geometry.pan, state) if press.button in (LEFT, MIDDLE) else None
        if press.button == RIGHT:
            self.flight.is_on = True
            return partial(self._turn, Camera.turned, LOOK_RAD_PER_PX)
        if press.button == LEFT and not press.shift:
            return partial(self._turn, Camera.orbited, ORBIT_RAD_PER_PX)
        return self._slide if press.button in (LEFT, MIDDLE) else None

    def _is_double_click(self, at_s: float, position: tuple[float, float]) -> bool:
        last, self._last_click = self._last_click, (at_s, position)
        reach_px = DOUBLE_CLICK_PX * self.state.window.ui_scale
        if last is None or at_s - last[0] > DOUBLE_CLICK_S or math.dist(position, last[1]) > reach_px:
            return False
        self._last_click = None
        return True

    def _move_wipe(self, dx_px: float, _dy_px: float) -> None:
        assert self._position is not None
        canvas = geometry.regions(self.state).canvas
        share = (self._position[0] + dx_px - canvas.x) / canvas.width
        self.state.view.wipe = min(max(share, 0.0), 1.0)

    def _slide(self, dx_px: float, dy_px: float) -> None:
        for pane in geometry.panes(self.state)[:1]:
            move_camera(self.state, Camera.panned, dx_px / pane.data.height, dy_px / pane.data.height)

    def _turn(self, move: Callable[..., Camera], rad_per_px: float, dx_px: float, dy_px: float) -> None:
        rad_per_px /= self.state.window.ui_scale
        move_camera(self.state, move, dx_px * rad_per_px, dy_px * rad_per_px)
