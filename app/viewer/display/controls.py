"""Keys and mouse on the canvas. The keys themselves are listed in state/keys.py."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...camera import Camera
from ...gl.events import LEFT, MIDDLE, RIGHT, Button, Dropped, Event, Key, Moved, Scrolled, Typed
from ...sources.source import HasCamera
from ...state import geometry
from ...state.actions import Action
from ...state.commands import move_camera
from ...state.keys import CHARACTERS, CHORDS, DOLLY_STEP
from ...state.viewer import ViewerState

WHEEL_ZOOM_STEP = 2**0.25
WIPE_GRIP_PX = 12
ORBIT_RAD_PER_PX = 0.006


@dataclass
class Controls:
    state: ViewerState
    _position: tuple[float, float] | None = None
    _dragging: Callable[[float, float], None] | None = None
    _right_is_down: bool = False
    _key_named_an_image: bool = False

    def handle(self, event: Event, *, overlay_has_mouse: bool, overlay_has_keys: bool) -> None:
        state = self.state
        match event:
            case Dropped(paths):
                state.request(Action.OPEN, list(paths))
            case Key() if not (overlay_has_keys and event.down):
                self._key(event)
            case Typed(character) if not (overlay_has_keys or self._key_named_an_image) and character in CHARACTERS:
                CHARACTERS[character](state)
            case Moved(position):
                if self._dragging and position and self._position:
                    self._dragging(position[0] - self._position[0], position[1] - self._position[1])
                self._position = position or (self._position if self._dragging else None)
            case Button(down=False):
                self._dragging, self._right_is_down = None, False
            case Button() if self._is_on_canvas() and not overlay_has_mouse:
                self._start_drag(event)
            case Scrolled(steps) if self._is_on_canvas() and not overlay_has_mouse:
                self._scroll(steps)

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
            if command := CHORDS.get("ctrl+" * key.ctrl + "shift+" * key.shift + key.name):
                command(state)

    def _start_drag(self, press: Button) -> None:
        assert self._position is not None
        wipe_px = geometry.wipe_x(geometry.panes(self.state))
        grip_px = WIPE_GRIP_PX * self.state.window.ui_scale
        if press.button == RIGHT:
            self._right_is_down = True
            self._dragging = self._slide if press.shift else self._orbit
        elif press.button == LEFT and wipe_px is not None and abs(self._position[0] - wipe_px) <= grip_px:
            self._dragging = self._move_wipe
        elif press.button in (LEFT, MIDDLE):
            self._dragging = partial(geometry.pan, self.state)

    def _move_wipe(self, dx_px: float, _dy_px: float) -> None:
        assert self._position is not None
        share = (self._position[0] + dx_px) / geometry.regions(self.state).canvas.width
        self.state.view.wipe = min(max(share, 0.0), 1.0)

    def _slide(self, dx_px: float, dy_px: float) -> None:
        for pane in geometry.panes(self.state)[:1]:
            move_camera(self.state, Camera.panned, dx_px / pane.data.height, dy_px / pane.data.height)

    def _orbit(self, dx_px: float, dy_px: float) -> None:
        rad_per_px = ORBIT_RAD_PER_PX / self.state.window.ui_scale
        move_camera(self.state, Camera.orbited, dx_px * rad_per_px, dy_px * rad_per_px)

    def _scroll(self, steps: float) -> None:
        if self._right_is_down and self.state.can(HasCamera) is not None:
            move_camera(self.state, Camera.dollied, DOLLY_STEP**steps)
        else:
            geometry.zoom_by(self.state, WHEEL_ZOOM_STEP**steps, self._position)
