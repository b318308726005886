"""Keys and mouse on the canvas. The keys are tev's wherever tev has one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ..gl.events import LEFT, MIDDLE, RIGHT, Button, Dropped, Event, Key, Moved, Scrolled, Typed
from ..state import geometry
from ..state.viewer import Action, Kind, Layout, ViewerState

EXPOSURE_LIMIT_STOPS = 40.0
ZOOM_STEP = 2**0.5
WHEEL_ZOOM_STEP = 2**0.25
PAN_STEP_PX = 48
WIPE_GRIP_PX = 12
ORBIT_RAD_PER_PX = 0.006
DOLLY_STEP = 0.9

_Choice = TypeVar("_Choice")
Command = Callable[[ViewerState], None]


def _after(current: _Choice, choices: list[_Choice], step: int) -> _Choice:
    return choices[(choices.index(current) + step) % len(choices)] if current in choices else choices[0]


def _expose(stops: float, state: ViewerState) -> None:
    state.exposure_stops = min(max(state.exposure_stops + stops, -EXPOSURE_LIMIT_STOPS), EXPOSURE_LIMIT_STOPS)


def _offset(step: float, state: ViewerState) -> None:
    state.offset = round(state.offset + step, 6)


def reset_tone(state: ViewerState) -> None:
    state.exposure_stops = state.offset = 0.0


def _pan(right: int, down: int, state: ViewerState) -> None:
    geometry.pan(state, -right * PAN_STEP_PX * state.ui_scale, -down * PAN_STEP_PX * state.ui_scale)


def actual_size(state: ViewerState) -> None:
    state.zoom = 1.0


def _next_image(step: int, state: ViewerState) -> None:
    usable = [image for image in state.images if image.result or not image.problem]
    if usable:
        state.request(Action.SELECT, _after(state.wanted or state.selected or usable[0], usable, step))


def _nth_image(index: int, state: ViewerState) -> None:
    if -len(state.images) <= index < len(state.images):
        state.request(Action.SELECT, state.images[index])


def _next_layer(step: int, state: ViewerState) -> None:
    state.layer = _after(state.layer, [None, *state.layer_names()], step)


def _next_layout(step: int, state: ViewerState) -> None:
    state.choose_layout(_after(state.layout, list(Layout), step))


def play_or_pause(state: ViewerState) -> None:
    if sequence := state.source_of(Kind.SEQUENCE):
        sequence.playing = not sequence.playing
    elif state.source_of(Kind.TRACER):
        state.paused = not state.paused


def step_frames(count: int, state: ViewerState) -> None:
    if sequence := state.source_of(Kind.SEQUENCE):
        sequence.playing = False
        sequence.step(count)


def reset_camera(state: ViewerState) -> None:
    if tracer := state.source_of(Kind.TRACER):
        tracer.reset_camera()
        state.camera_moved = True


def _toggle(field: str, state: ViewerState) -> None:
    setattr(state, field, not getattr(state, field))


def _toggle_error_map(state: ViewerState) -> None:
    if state.reference is None:
        state.tab = "Compare"
        state.say("An error map needs a reference: load or pin one in the Compare tab.")
    else:
        state.error_map = not state.error_map


def _ask_path(action: Action, state: ViewerState) -> None:
    state.dialog = action


def _request(action: Action, state: ViewerState) -> None:
    state.request(action)


def _back(state: ViewerState) -> None:
    if state.dialog or state.show_help:
        state.dialog, state.show_help = None, False
    else:
        state.choose_layout(state.layout)


def _show_help(state: ViewerState) -> None:
    state.show_help, state.show_overlay = not state.show_help, True


def _show_info(state: ViewerState) -> None:
    state.tab, state.show_overlay = "Source", True


_KEYS: dict[str, Command] = {
    "e": partial(_expose, 0.5),
    "shift+e": partial(_expose, -0.5),
    "o": partial(_offset, 0.1),
    "shift+o": partial(_offset, -0.1),
    "n": partial(_request, Action.NORMALISE),
    "r": reset_tone,
    "h": partial(_pan, -1, 0),
    "j": partial(_pan, 0, 1),
    "k": partial(_pan, 0, -1),
    "l": partial(_pan, 1, 0),
    **dict.fromkeys(("f", "ctrl+9"), ViewerState.fit),
    "ctrl+0": actual_size,
    **dict.fromkeys(("down", "s", "ctrl+tab"), partial(_next_image, 1)),
    **dict.fromkeys(("up", "w", "ctrl+shift+tab"), partial(_next_image, -1)),
    **{str(number): partial(_nth_image, number - 1) for number in range(1, 10)},
    "home": partial(_nth_image, 0),
    "end": partial(_nth_image, -1),
    **dict.fromkeys(("right", "d"), partial(_next_layer, 1)),
    **dict.fromkeys(("left", "a"), partial(_next_layer, -1)),
    "v": partial(_next_layout, 1),
    "shift+v": partial(_next_layout, -1),
    "space": play_or_pause,
    "c": reset_camera,
    "m": _toggle_error_map,
    "x": partial(_toggle, "mark_faults"),
    "p": lambda state: state.request(Action.PIN_REFERENCE, "denoised"),
    "shift+p": lambda state: state.request(Action.PIN_REFERENCE, "noisy"),
    "i": _show_info,
    "f1": _show_help,
    "escape": _back,
    "ctrl+b": partial(_toggle, "show_overlay"),
    "ctrl+o": partial(_ask_path, Action.OPEN),
    "ctrl+shift+o": partial(_ask_path, Action.LOAD_REFERENCE),
    "ctrl+s": partial(_ask_path, Action.SAVE_RESULT),
    **dict.fromkeys(("ctrl+shift+s", "f12"), partial(_ask_path, Action.SCREENSHOT)),
    **dict.fromkeys(("ctrl+r", "f5"), partial(_request, Action.RELOAD)),
    "ctrl+w": lambda state: state.request(Action.CLOSE, state.selected),
    "ctrl+q": partial(_toggle, "quit"),
}

# Punctuation moves about between keyboard layouts, so it is matched as typed.
_CHARACTERS: dict[str, Command] = {
    **dict.fromkeys("+=", lambda state: geometry.zoom_by(state, ZOOM_STEP)),
    "-": lambda state: geometry.zoom_by(state, 1 / ZOOM_STEP),
    "]": partial(_next_layer, 1),
    "[": partial(_next_layer, -1),
    ".": partial(step_frames, 1),
    ",": partial(step_frames, -1),
    "?": _show_help,
}


@dataclass
class Controls:
    state: ViewerState
    _position: tuple[float, float] | None = None
    _dragging: Callable[[float, float], None] | None = None
    _right_is_down: bool = False

    def handle(self, event: Event, *, overlay_has_mouse: bool, overlay_has_keys: bool) -> None:
        state = self.state
        match event:
            case Dropped(paths):
                state.request(Action.OPEN, list(paths))
            case Key() if not (overlay_has_keys and event.down):
                self._key(event)
            case Typed(character) if not overlay_has_keys and character in _CHARACTERS:
                _CHARACTERS[character](state)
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
        if key.name == "shift":
            self.state.peek_reference = key.down
        elif key.name == "b" and not (key.ctrl and key.down):
            self.state.flipped = key.down
        elif key.down:
            # Shift is now part of a chord, and the picture it acts on should be seen.
            self.state.peek_reference = False
            if command := _KEYS.get("ctrl+" * key.ctrl + "shift+" * key.shift + key.name):
                command(self.state)

    def _start_drag(self, press: Button) -> None:
        assert self._position is not None
        wipe_px = geometry.wipe_x(geometry.panes(self.state))
        grip_px = WIPE_GRIP_PX * self.state.ui_scale
        if press.button == RIGHT:
            self._right_is_down = True
            self._dragging = partial(self._move_camera, press.shift)
        elif press.button == LEFT and wipe_px is not None and abs(self._position[0] - wipe_px) <= grip_px:
            self._dragging = self._move_wipe
        elif press.button in (LEFT, MIDDLE):
            self._dragging = partial(geometry.pan, self.state)

    def _move_wipe(self, dx_px: float, _dy_px: float) -> None:
        assert self._position is not None
        self.state.wipe = min(max((self._position[0] + dx_px) / geometry.regions(self.state).canvas.width, 0.0), 1.0)

    def _move_camera(self, slides: bool, dx_px: float, dy_px: float) -> None:
        if tracer := self.state.source_of(Kind.TRACER):
            if slides:
                height_px = geometry.panes(self.state)[0].data.height
                tracer.pan(dx_px / height_px, dy_px / height_px)
            else:
                rad_per_px = ORBIT_RAD_PER_PX / self.state.ui_scale
                tracer.orbit(dx_px * rad_per_px, dy_px * rad_per_px)
            self.state.camera_moved = True

    def _scroll(self, steps: float) -> None:
        tracer = self.state.source_of(Kind.TRACER)
        if self._right_is_down and tracer:
            tracer.dolly(DOLLY_STEP**steps)
            self.state.camera_moved = True
        else:
            geometry.zoom_by(self.state, WHEEL_ZOOM_STEP**steps, self._position)
