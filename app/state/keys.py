"""The one table of keys: the controls run it, the help panel shows it, and a test holds the manual to it.

The keys are tev's wherever tev has one and it is free. Punctuation is matched as typed, since it moves between layouts.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..camera import Camera
from . import commands as do
from . import geometry
from .actions import Action
from .view import Channel
from .viewer import ViewerState

ZOOM_STEP = 2**0.5
DOLLY_STEP = 0.9
ORBIT_STEP_RAD = 0.08
SLIDE_STEP = 0.04  # of the picture's height

Command = Callable[[ViewerState], None]
_ARROWS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


@dataclass(frozen=True)
class Row:
    """A line of the help. The mouse and held keys have no commands here: the controls follow them."""

    keys: str
    meaning: str
    commands: dict[str, Command] = field(default_factory=dict)  # by chord, or by the character typed


def _on(chords: str, command: Callable[..., None], *arguments: Any, **options: Any) -> dict[str, Command]:
    return dict.fromkeys(chords.split(), lambda state: command(state, *arguments, **options))


def _both_ways(forward: str, backward: str, command: Callable[..., None], step: float = 1) -> dict[str, Command]:
    return _on(forward, command, step) | _on(backward, command, -step)


def _merged(tables: list[dict[str, Command]]) -> dict[str, Command]:
    return {chord: command for table in tables for chord, command in table.items()}


def _arrows(prefix: str, move: Callable[..., Camera], step: float) -> dict[str, Command]:
    return _merged([_on(prefix + name, do.move_camera, move, x * step, y * step) for name, (x, y) in _ARROWS.items()])


def _numbered(prefix: str, action: Action) -> dict[str, Command]:
    return _merged([_on(f"{prefix}{index + 1}", do.nth_image, index, action) for index in range(9)])


_request = ViewerState.request
_PAN = _on("h", do.pan, -1, 0) | _on("j", do.pan, 0, 1) | _on("k", do.pan, 0, -1) | _on("l", do.pan, 1, 0)
_ZOOM = _on("+ =", geometry.zoom_by, ZOOM_STEP) | _on("-", geometry.zoom_by, 1 / ZOOM_STEP)
_CHANNELS = _merged([_on(f"ctrl+{channel + 1}", do.set_tone, channel=channel) for channel in Channel])
_PIN = _on("p", _request, Action.PIN_REFERENCE, "denoised") | _on("shift+p", _request, Action.PIN_REFERENCE, "noisy")
_DOLLY = _on("z", do.move_camera, Camera.dollied, DOLLY_STEP) | _on(
    "shift+z", do.move_camera, Camera.dollied, 1 / DOLLY_STEP
)
_GO_TO = _numbered("", Action.SELECT) | _on("end", do.nth_image, -1)
_CHOOSE_B = _numbered("shift+", Action.SET_AGAINST) | _both_ways(
    "shift+down shift+s", "shift+up shift+w", do.next_against
)
_POINTS = _on("shift+home", do.toggle_in_point) | _on("shift+end", do.toggle_out_point)
_SAVE = _on("ctrl+s", do.ask_path, Action.SAVE_RESULT) | _on("ctrl+e", do.ask_path, Action.EXPORT)

SECTIONS = {
    "Picture": (
        Row("Drag, H J K L", "Pan; drag the handle to wipe", _PAN),
        Row("Wheel, + -", "Zoom", _ZOOM),
        Row("Ctrl+drag, wheel", "Pan, zoom where there is a camera"),
        Row("F, Ctrl+0", "Fit, actual size", _on("f ctrl+9", do.fit) | _on("ctrl+0", do.actual_size)),
        Row("E, Shift+E", "Exposure up, down", _both_ways("e", "shift+e", do.expose, 0.5)),
        Row("O, Shift+O", "Offset up, down", _both_ways("o", "shift+o", do.shift_offset, 0.1)),
        Row("G, Shift+G", "Gamma up, down", _both_ways("g", "shift+g", do.shift_gamma, 0.1)),
        Row("Ctrl+1 to 6", "RGB, R, G, B, alpha, luminance", _CHANNELS),
        Row("Shift+Right", "False colour", _on("shift+right shift+left shift+d shift+a", do.toggle_false_color)),
        Row("N, R", "Normalise, reset", _on("n", _request, Action.NORMALISE) | _on("r", do.reset_tone)),
        Row("V, Shift+V", "Next, previous layout", _both_ways("v", "shift+v", do.next_layout)),
        Row("Right, Left, D, A", "Next, previous layer", _both_ways("right d ]", "left a [", do.next_layer)),
        Row("T", "Temporal stability on, off", _on("t", do.toggle_temporal)),
        Row("X", "Mark faulty pixels", _on("x", do.toggle_faults)),
    ),
    "Compare": (
        Row("Hold B", "Flip the two sides"),
        Row("Shift+1 to 9, Down", "Put an image on side B", _CHOOSE_B),
        Row("Hold Shift", "See the reference"),
        Row("P, Shift+P", "Pin denoised, pin noisy", _PIN),
        Row("Ctrl+Shift+O", "Load a reference", _on("ctrl+shift+o", do.ask_path, Action.LOAD_REFERENCE)),
        Row("M", "Error map", _on("m", do.toggle_error_map)),
    ),
    "Camera": (
        Row("Drag", "Orbit"),
        Row("Middle-drag", "Slide; or Shift+drag"),
        Row("Wheel, Z, Shift+Z", "Move in, out", _DOLLY),
        Row("Hold right", "Look around; W A S D Q E fly"),
        Row("Double click", "Set the target and focus"),
        Row("Home, Shift+C", "Frame the scene", _on("home", do.go_home) | _on("shift+c", do.frame_scene)),
        Row(
            "Ctrl+arrows",
            "Orbit; with Shift, slide",
            _arrows("ctrl+", Camera.orbited, ORBIT_STEP_RAD) | _arrows("ctrl+shift+", Camera.panned, SLIDE_STEP),
        ),
        Row("C", "Reset the camera", _on("c", do.reset_camera)),
    ),
    "Images": (
        Row(
            "Down, Up, S, W",
            "Next, previous image",
            _both_ways("down s ctrl+tab", "up w ctrl+shift+tab", do.next_image),
        ),
        Row("1 to 9, Home, End", "Go to an image", _GO_TO),
        Row("Space", "Play or pause", _on("space", do.play_or_pause)),
        Row("Period, comma", "Next, previous frame", _both_ways(".", ",", do.step_frames)),
        Row("Shift+Home, End", "Set or clear the in, out point", _POINTS),
        Row(
            "Ctrl+O, Ctrl+W", "Open, close", _on("ctrl+o", do.ask_path, Action.OPEN) | _on("ctrl+w", do.close_selected)
        ),
        Row("Ctrl+R, F5", "Reload the image and weights", _on("ctrl+r f5", _request, Action.RELOAD)),
        Row("Ctrl+S, Ctrl+E", "Save the result, export the view", _SAVE),
        Row("F12", "Save a screenshot", _on("f12 ctrl+shift+s", do.ask_path, Action.SCREENSHOT)),
    ),
    "Window": (
        Row("I", "Roles and warnings", _on("i", do.show_info)),
        Row("Shift+M", "Drop a marker in the record", _on("shift+m", _request, Action.MARK)),
        Row("Ctrl+B", "Hide the overlay", _on("ctrl+b", do.toggle_overlay)),
        Row("?, F1", "Help", _on("? f1", do.toggle_help)),
        Row("Esc", "Back to the picture", _on("escape", do.back)),
        Row("Ctrl+Q", "Quit", _on("ctrl+q", do.quit_viewer)),
    ),
}
_ALL = _merged([row.commands for rows in SECTIONS.values() for row in rows])
CHARACTERS = {chord: command for chord, command in _ALL.items() if len(chord) == 1 and not chord.isalnum()}
CHORDS = {chord: command for chord, command in _ALL.items() if chord not in CHARACTERS}
