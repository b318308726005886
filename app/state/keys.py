"""The one table of commands: the controls run it, the menus and the help show it, and a test holds the manual to it.

The keys are tev's wherever tev has one and it is free. Punctuation is matched as typed, since it moves between layouts.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...gpu.choices import QUALITIES
from ..camera import Camera
from . import commands as do
from . import geometry, needs
from .actions import Action
from .denoising import AUTO
from .images import MOST_RECENT, SAMPLE_RENDER
from .view import Channel, Layout
from .viewer import ViewerState

ZOOM_STEP = 2**0.5
DOLLY_STEP = 0.9
ORBIT_STEP_RAD = 0.08
SLIDE_STEP = 0.04  # of the picture's height

MENUS = ("File", "View", "Compare", "Help")
QUIT = "ctrl+q"  # the one key that works while the user types
SIDE_CHOICES = (do.NOISY, AUTO, *QUALITIES)
_ARROWS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_CHANNEL_NAMES = ("RGB", "Red", "Green", "Blue", "Alpha", "Luminance")

_Label = str | Callable[[ViewerState], str]  # an empty one leaves it out of the menu
_Need = Callable[[ViewerState], str]


@dataclass(frozen=True)
class Command:
    label: _Label
    chords: tuple[str, ...]  # or the characters typed; the menu shows the first
    run: Callable[[ViewerState], None]
    need: _Need = needs.nothing
    is_on: Callable[[ViewerState], object] | None = None
    held_key: str = ""  # that does the same while it is down

    def label_in(self, state: ViewerState) -> str:
        return self.label if isinstance(self.label, str) else self.label(state)

    @property
    def key_text(self) -> str:
        if self.held_key:
            return f"Hold {self.held_key}"
        return self.chords[0].replace("escape", "esc").title() if self.chords else ""

    def ticked(self, is_on: Callable[[ViewerState], object]) -> "Command":
        return replace(self, is_on=is_on)

    def needing(self, need: _Need) -> "Command":
        return replace(self, need=need)


@dataclass(frozen=True)
class Row:
    """A line of the help, unless it has no keys. The controls follow the mouse and held keys themselves."""

    keys: str
    meaning: str
    menu: str = ""  # such as "View/Tone"
    commands: tuple[Command, ...] = ()
    is_apart: bool = False  # its menu has a line above it


def _row(keys: str, meaning: str, menu: str, *commands: Command, need: _Need | None = None, apart: bool = False) -> Row:
    return Row(keys, meaning, menu, tuple(each.needing(need) if need else each for each in commands), apart)


def _on(label: _Label, chords: str, command: Callable[..., None], *arguments: Any, **options: Any) -> Command:
    return Command(label, tuple(chords.split()), lambda state: command(state, *arguments, **options))


def _both_ways(
    labels: str, forward: str, backward: str, command: Callable[..., None], step: float = 1
) -> list[Command]:
    first, second = labels.split(", ")
    return [_on(first, forward, command, step), _on(second, backward, command, -step)]


def _arrows(verb: str, prefix: str, move: Callable[..., Camera], step: float) -> Iterable[Command]:
    return (
        _on(f"{verb} {way}", prefix + way, do.move_camera, move, x * step, y * step) for way, (x, y) in _ARROWS.items()
    )


def _image_label(index: int, state: ViewerState) -> str:
    return "".join(map(state.images.label, state.images.open[index : index + 1]))


def _numbered(prefix: str, action: Action) -> Iterable[Command]:
    return (_on(partial(_image_label, each), f"{prefix}{each + 1}", do.nth_image, each, action) for each in range(9))


def _recent(index: int) -> Command:
    return Command(
        lambda state: "".join(map(str, state.images.recent[index : index + 1])),
        (),
        lambda state: state.request(Action.OPEN, state.images.recent[index : index + 1]),
    )


def _layout(layout: Layout) -> Command:
    return Command(
        lambda state: layout.title_for(has_side_b=state.compare.against is not None),
        (),
        lambda state: state.choose_layout(layout),
        needs.history if layout is Layout.HISTORY else needs.nothing,
        lambda state: state.view.layout is layout,
    )


def _channel(channel: Channel) -> Command:
    command = _on(_CHANNEL_NAMES[channel], f"ctrl+{channel + 1}", do.set_tone, channel=channel)
    return command.ticked(lambda state: state.view.tone.channel is channel)


def _side(index: int, choice: str) -> Command:
    command = _on(choice.capitalize(), "", do.choose_side, index, choice).needing(needs.picture)
    return command.ticked(lambda state: do.side_choices(state)[index] == choice)


def _export_label(state: ViewerState) -> str:
    return "Stop the movie" if state.playback.exporting_to else "Export the view…"


_request = ViewerState.request
LAYOUTS = {layout: _layout(layout) for layout in Layout}

_PICTURE = (
    _row("", "", "View/Layout", *LAYOUTS.values()),
    _row(
        "V, Shift+V",
        "Next, previous layout",
        "View/Layout",
        *_both_ways("Next, Previous", "v", "shift+v", do.next_layout),
        apart=True,
    ),
    _row(
        "Right, Left, D, A",
        "Next, previous pass",
        "View/Pass",
        *_both_ways("Next, Previous", "right d ]", "left a [", do.next_layer),
        need=needs.passes,
    ),
    _row(
        "Ctrl+P",
        "Show or hide the list of passes",
        "View/Pass",
        _on("List of passes", "ctrl+p", do.toggle_pass_list).ticked(lambda state: state.window.show_passes),
        need=needs.pass_list,
    ),
    _row(
        "F, Ctrl+0",
        "Fit, actual size",
        "View/Zoom and pan",
        _on("Fit", "f ctrl+9", do.fit),
        _on("Actual size", "ctrl+0", do.actual_size),
        need=needs.picture,
    ),
    _row(
        "Wheel, + -",
        "Zoom",
        "View/Zoom and pan",
        _on("Zoom in", "+ =", geometry.zoom_by, ZOOM_STEP),
        _on("Zoom out", "-", geometry.zoom_by, 1 / ZOOM_STEP),
        need=needs.picture,
    ),
    _row(
        "Drag, H J K L",
        "Pan; drag the handle to wipe",
        "View/Zoom and pan",
        *(_on(f"Pan {way}", key, do.pan, *step) for key, (way, step) in zip("hlkj", _ARROWS.items(), strict=True)),
        need=needs.picture,
        apart=True,
    ),
    Row("Ctrl+drag, wheel", "Pan, zoom where there is a camera"),
    _row(
        "E, Shift+E",
        "Exposure up, down",
        "View/Tone",
        *_both_ways("Exposure up, Exposure down", "e", "shift+e", do.expose, 0.5),
    ),
    _row(
        "O, Shift+O",
        "Offset up, down",
        "View/Tone",
        *_both_ways("Offset up, Offset down", "o", "shift+o", do.shift_offset, 0.1),
    ),
    _row(
        "G, Shift+G",
        "Gamma up, down",
        "View/Tone",
        *_both_ways("Gamma up, Gamma down", "g", "shift+g", do.shift_gamma, 0.1),
    ),
    _row(
        "N, R",
        "Normalise, reset",
        "View/Tone",
        _on("Normalise", "n", _request, Action.NORMALISE).needing(needs.picture),
        _on("Reset", "r", do.reset_tone),
        apart=True,
    ),
    _row("Ctrl+1 to 6", "RGB, R, G, B, alpha, luminance", "View/Channel", *map(_channel, Channel)),
    _row(
        "Shift+Right",
        "False colour",
        "View",
        _on("False colour", "shift+right shift+left shift+d shift+a", do.toggle_false_color).ticked(
            lambda state: state.view.tone.false_color
        ),
        apart=True,
    ),
    _row(
        "T",
        "Temporal stability on, off",
        "View",
        _on("Temporal stability", "t", do.toggle_temporal).ticked(do.is_temporal),
        need=needs.neighbours,
    ),
    _row(
        "X",
        "Mark faulty pixels",
        "View",
        _on("Mark faulty pixels", "x", do.toggle_faults).ticked(lambda state: state.view.mark_faults),
        need=needs.faults,
    ),
    _row(
        "Ctrl+C",
        "Copy the pixel under the pointer",
        "View",
        _on("Copy a pixel", "ctrl+c", do.copy_pixel),
        need=needs.picture,
        apart=True,
    ),
    _row(
        "Ctrl+Shift+C",
        "Copy the camera",
        "View",
        _on("Copy the camera", "ctrl+shift+c", do.copy_camera),
        need=needs.camera,
    ),
)
_COMPARE = (
    _row("", "", "Compare/Side A", *(_side(0, choice) for choice in SIDE_CHOICES)),
    _row("", "", "Compare/Side B", *(_side(1, choice) for choice in SIDE_CHOICES)),
    _row(
        "Shift+1 to 9, Down",
        "Put an image on side B",
        "Compare/Image on side B",
        *_numbered("shift+", Action.SET_AGAINST),
        *_both_ways("Next, Previous", "shift+down shift+s", "shift+up shift+w", do.next_against),
        _on("Open…", "", do.ask_path, Action.OPEN_AGAINST),
        need=needs.picture,
    ),
    _row(
        "Hold B",
        "Flip the two sides",
        "Compare",
        Command("Flip the two sides", (), do.toggle_flip, needs.picture, lambda state: state.view.flipped, "B"),
    ),
    _row(
        "Ctrl+Shift+O",
        "Load a reference",
        "Compare",
        _on("Load a reference…", "ctrl+shift+o", do.ask_path, Action.LOAD_REFERENCE),
        apart=True,
    ),
    _row(
        "P, Shift+P",
        "Pin denoised, pin noisy",
        "Compare",
        _on("Pin denoised as the reference", "p", _request, Action.PIN_REFERENCE, "denoised"),
        _on("Pin noisy as the reference", "shift+p", _request, Action.PIN_REFERENCE, "noisy"),
        need=needs.result,
    ),
    _row(
        "Hold Shift",
        "See the reference",
        "Compare",
        Command(
            "See the reference",
            (),
            do.toggle_peek,
            needs.reference,
            lambda state: state.compare.peek_reference,
            "Shift",
        ),
        _on("Clear the reference", "", _request, Action.CLEAR_REFERENCE),
        need=needs.reference,
    ),
    _row(
        "M",
        "Error map",
        "Compare",
        _on("Error map", "m", do.toggle_error_map).ticked(lambda state: state.compare.error_map),
        need=needs.measurement,
        apart=True,
    ),
)
_CAMERA = (
    Row("Drag", "Orbit"),
    Row("Middle-drag", "Slide; or Shift+drag"),
    Row("Hold right", "Look around; W A S D Q E fly"),
    Row("Double click", "Set the target and focus"),
    _row(
        "Home, Shift+C",
        "Frame the scene",
        "View/Camera",
        _on("Frame the scene", "shift+c", do.frame_scene),
        need=needs.camera,
        apart=True,
    ),
    _row("C", "Reset the camera", "View/Camera", _on("Reset", "c", do.reset_camera), need=needs.camera),
    _row(
        "Wheel, Z, Shift+Z",
        "Move in, out",
        "View/Camera",
        _on("Move in", "z", do.move_camera, Camera.dollied, DOLLY_STEP),
        _on("Move out", "shift+z", do.move_camera, Camera.dollied, 1 / DOLLY_STEP),
        need=needs.camera,
    ),
    _row(
        "Ctrl+arrows",
        "Orbit; with Shift, slide",
        "View/Camera",
        *_arrows("Orbit", "ctrl+", Camera.orbited, ORBIT_STEP_RAD),
        *_arrows("Slide", "ctrl+shift+", Camera.panned, SLIDE_STEP),
        need=needs.camera,
        apart=True,
    ),
)
_IMAGES = (
    _row("Ctrl+O", "Open", "File", _on("Open…", "ctrl+o", do.ask_path, Action.OPEN)),
    _row("", "", "File/Open recent", *map(_recent, range(MOST_RECENT))),
    _row("", "", "File", _on("Open the sample render", "", _request, Action.OPEN, [SAMPLE_RENDER])),
    _row(
        "Ctrl+R, F5",
        "Reload the image and weights",
        "File",
        _on("Reload", "ctrl+r f5", _request, Action.RELOAD),
        need=needs.reloadable,
    ),
    _row("Ctrl+W", "Close", "File", _on("Close", "ctrl+w", do.close_selected), need=needs.closable),
    _row(
        "Ctrl+D", "Denoise a whole shot", "File", _on("Denoise shot…", "ctrl+d", _request, Action.PLAN_SHOT), apart=True
    ),
    _row(
        "Ctrl+S, Ctrl+E",
        "Save this frame, export the view",
        "File",
        _on("Save this frame…", "ctrl+s", do.ask_path, Action.SAVE_RESULT).needing(needs.result),
        _on(_export_label, "ctrl+e", do.export_or_stop).needing(needs.picture),
    ),
    _row(
        "F12",
        "Save a screenshot",
        "File",
        _on("Save a screenshot…", "f12 ctrl+shift+s", do.ask_path, Action.SCREENSHOT),
    ),
    _row(
        "Down, Up, S, W",
        "Next, previous image",
        "View/Image",
        *_both_ways("Next, Previous", "down s ctrl+tab", "up w ctrl+shift+tab", do.next_image),
        need=needs.other_image,
    ),
    _row(
        "1 to 9, Home, End",
        "Go to an image",
        "View/Image",
        _on(lambda state: "" if not needs.camera(state) else "First", "home", do.go_home),
        _on("Last", "end", do.nth_image, -1),
        *_numbered("", Action.SELECT),
        need=needs.other_image,
    ),
    _row(
        "Space", "Play or pause", "View/Playback", _on("Play or pause", "space", do.play_or_pause), need=needs.playback
    ),
    _row(
        "Period, comma",
        "Next, previous frame",
        "View/Playback",
        *_both_ways("Next frame, Previous frame", ".", ",", do.step_frames),
        need=needs.timeline,
    ),
    _row(
        "Shift+Home, End",
        "Set or clear the in, out point",
        "View/Playback",
        _on("Set or clear the in point", "shift+home", do.toggle_in_point),
        _on("Set or clear the out point", "shift+end", do.toggle_out_point),
        need=needs.timeline,
    ),
)
_WINDOW = (
    _row(
        "",
        "",
        "File/Intel's weights",
        _on("Import from Blender", "", _request, Action.IMPORT_WEIGHTS),
        _on("Import from a folder…", "", do.ask_path, Action.IMPORT_WEIGHTS),
        _on("Download", "", _request, Action.DOWNLOAD_WEIGHTS).needing(needs.network),
        apart=True,
    ),
    _row(
        "Shift+M",
        "Drop a marker in the record",
        "File/Frame times",
        _on("Record", "", do.toggle_record).ticked(lambda state: state.timing.recording_to),
        _on("Drop a marker", "shift+m", _request, Action.MARK).needing(needs.record),
    ),
    _row("?, F1", "Help", "Help", _on("Keys and mouse", "f1 ?", do.toggle_help)),
    _row("I", "Roles and warnings", "Help", _on("About this picture", "i", do.show_info)),
    _row("Esc", "Back to the picture", "View", _on("Back to the picture", "escape", do.back), apart=True),
    _row("Ctrl+B", "Hide the overlay", "View", _on("Hide the overlay", "ctrl+b", do.toggle_overlay)),
    _row("Ctrl+Q", "Quit", "File", _on("Quit", QUIT, do.quit_viewer), apart=True),
)

SECTIONS = {"Picture": _PICTURE, "Compare": _COMPARE, "Camera": _CAMERA, "Images": _IMAGES, "Window": _WINDOW}
ROWS = tuple(row for rows in SECTIONS.values() for row in rows)
_ALL = {chord: command.run for row in ROWS for command in row.commands for chord in command.chords}
CHARACTERS = {chord: command for chord, command in _ALL.items() if len(chord) == 1 and not chord.isalnum()}
CHORDS = {chord: command for chord, command in _ALL.items() if chord not in CHARACTERS}
