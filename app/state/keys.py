"""The one table of commands: the controls run it, the menus and the help show it, and a test holds the manual to it.

The keys are tev's wherever tev has one and it is free. Punctuation is matched as typed, since it moves between layouts.
"""

from collections.abc import Callable, Iterable
from functools import partial

from ..camera import Camera
from . import commands as do
from . import geometry, needs
from .actions import Action
from .images import MOST_RECENT, SAMPLE_RENDER
from .key_rows import Command, Row, both_ways, on, row
from .side_choice import SIDE_CHOICES, choose_side, side_choices
from .view import Channel, Layout
from .viewer import ViewerState

ZOOM_STEP = 2**0.5
DOLLY_STEP = 0.9
ORBIT_STEP_RAD = 0.08
SLIDE_STEP = 0.04  # of the picture's height

MENUS = ("File", "View", "Compare", "Help")
QUIT = "ctrl+q"  # the one key that works while the user types
_ARROWS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_CHANNEL_NAMES = ("RGB", "Red", "Green", "Blue", "Alpha", "Luminance")


def _arrows(verb: str, prefix: str, move: Callable[..., Camera], step: float) -> Iterable[Command]:
    return (
        on(f"{verb} {way}", prefix + way, do.move_camera, move, x * step, y * step) for way, (x, y) in _ARROWS.items()
    )


def _image_label(index: int, state: ViewerState) -> str:
    return "".join(map(state.images.label, state.images.open[index : index + 1]))


def _numbered(prefix: str, action: Action) -> Iterable[Command]:
    return (on(partial(_image_label, each), f"{prefix}{each + 1}", do.nth_image, each, action) for each in range(9))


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
    command = on(_CHANNEL_NAMES[channel], f"ctrl+{channel + 1}", do.set_tone, channel=channel)
    return command.ticked(lambda state: state.view.tone.channel is channel)


def _side(index: int, choice: str) -> Command:
    command = on(choice.capitalize(), "", choose_side, index, choice).needing(needs.picture)
    return command.ticked(lambda state: side_choices(state)[index] == choice)


def _export_label(state: ViewerState) -> str:
    return "Stop the movie" if state.playback.exporting_to else "Export the view…"


_request = ViewerState.request
LAYOUTS = {layout: _layout(layout) for layout in Layout}

# fmt: off
_PICTURE = (
    row("", "", "View/Layout", *LAYOUTS.values()),
    row("V, Shift+V", "Next, previous layout", "View/Layout",
        *both_ways("Next, Previous", "v", "shift+v", do.next_layout), apart=True),
    row("Right, Left, D, A", "Next, previous pass", "View/Pass",
        *both_ways("Next, Previous", "right d ]", "left a [", do.next_layer), need=needs.passes),
    row("Ctrl+P", "Show or hide the list of passes", "View/Pass",
        on("List of passes", "ctrl+p", do.toggle_pass_list).ticked(lambda state: state.window.show_passes),
        need=needs.pass_list),
    row("F, Ctrl+0", "Fit, actual size", "View/Zoom and pan",
        on("Fit", "f ctrl+9", do.fit),
        on("Actual size", "ctrl+0", do.actual_size), need=needs.picture),
    row("Wheel, + -", "Zoom", "View/Zoom and pan",
        on("Zoom in", "+ =", geometry.zoom_by, ZOOM_STEP),
        on("Zoom out", "-", geometry.zoom_by, 1 / ZOOM_STEP), need=needs.picture),
    row("Drag, H J K L", "Pan; drag the handle to wipe", "View/Zoom and pan",
        *(on(f"Pan {way}", key, do.pan, *step) for key, (way, step) in zip("hlkj", _ARROWS.items(), strict=True)),
        need=needs.picture, apart=True),
    Row("Ctrl+drag, wheel", "Pan, zoom where there is a camera"),
    row("E, Shift+E", "Exposure up, down", "View/Tone",
        *both_ways("Exposure up, Exposure down", "e", "shift+e", do.expose, 0.5)),
    row("O, Shift+O", "Offset up, down", "View/Tone",
        *both_ways("Offset up, Offset down", "o", "shift+o", do.shift_offset, 0.1)),
    row("G, Shift+G", "Gamma up, down", "View/Tone",
        *both_ways("Gamma up, Gamma down", "g", "shift+g", do.shift_gamma, 0.1)),
    row("N, R", "Normalise, reset", "View/Tone",
        on("Normalise", "n", _request, Action.NORMALISE).needing(needs.picture),
        on("Reset", "r", do.reset_tone), apart=True),
    row("Ctrl+1 to 6", "RGB, R, G, B, alpha, luminance", "View/Channel", *map(_channel, Channel)),
    row("Shift+Right", "False colour", "View",
        on("False colour", "shift+right shift+left shift+d shift+a", do.toggle_false_color)
        .ticked(lambda state: state.view.tone.false_color), apart=True),
    row("T", "Temporal stability on, off", "View",
        on("Temporal stability", "t", do.toggle_temporal).ticked(do.is_temporal), need=needs.neighbours),
    row("X", "Mark faulty pixels", "View",
        on("Mark faulty pixels", "x", do.toggle_faults).ticked(lambda state: state.view.mark_faults),
        need=needs.faults),
    row("Ctrl+C", "Copy the pixel under the pointer", "View",
        on("Copy a pixel", "ctrl+c", do.copy_pixel), need=needs.picture, apart=True),
    row("Ctrl+Shift+C", "Copy the camera", "View",
        on("Copy the camera", "ctrl+shift+c", do.copy_camera), need=needs.camera),
)
_COMPARE = (
    row("", "", "Compare/Side A", *(_side(0, choice) for choice in SIDE_CHOICES)),
    row("", "", "Compare/Side B", *(_side(1, choice) for choice in SIDE_CHOICES)),
    row("Shift+1 to 9, Down", "Put an image on side B", "Compare/Image on side B",
        *_numbered("shift+", Action.SET_AGAINST),
        *both_ways("Next, Previous", "shift+down shift+s", "shift+up shift+w", do.next_against),
        on("Open…", "", do.ask_path, Action.OPEN_AGAINST), need=needs.picture),
    row("Hold B", "Flip the two sides", "Compare",
        Command("Flip the two sides", (), do.toggle_flip, needs.picture, lambda state: state.view.flipped, "B")),
    row("Ctrl+Shift+O", "Load a reference", "Compare",
        on("Load a reference…", "ctrl+shift+o", do.ask_path, Action.LOAD_REFERENCE), apart=True),
    row("P, Shift+P", "Pin denoised, pin noisy", "Compare",
        on("Pin denoised as the reference", "p", _request, Action.PIN_REFERENCE, "denoised"),
        on("Pin noisy as the reference", "shift+p", _request, Action.PIN_REFERENCE, "noisy"), need=needs.result),
    row("Hold Shift", "See the reference", "Compare",
        Command("See the reference", (), do.toggle_peek, held_key="Shift")
        .ticked(lambda state: state.compare.peek_reference),
        on("Clear the reference", "", _request, Action.CLEAR_REFERENCE), need=needs.reference),
    row("M", "Error map", "Compare",
        on("Error map", "m", do.toggle_error_map).ticked(lambda state: state.compare.error_map),
        need=needs.measurement, apart=True),
)
_CAMERA = (
    Row("Drag", "Orbit"),
    Row("Middle-drag", "Slide; or Shift+drag"),
    Row("Hold right", "Look around; W A S D Q E fly"),
    Row("Double click", "Set the target and focus"),
    row("Home, Shift+C", "Frame the scene", "View/Camera",
        on("Frame the scene", "shift+c", do.frame_scene), need=needs.camera, apart=True),
    row("C", "Reset the camera", "View/Camera", on("Reset", "c", do.reset_camera), need=needs.camera),
    row("Wheel, Z, Shift+Z", "Move in, out", "View/Camera",
        on("Move in", "z", do.move_camera, Camera.dollied, DOLLY_STEP),
        on("Move out", "shift+z", do.move_camera, Camera.dollied, 1 / DOLLY_STEP), need=needs.camera),
    row("Ctrl+arrows", "Orbit; with Shift, slide", "View/Camera",
        *_arrows("Orbit", "ctrl+", Camera.orbited, ORBIT_STEP_RAD),
        *_arrows("Slide", "ctrl+shift+", Camera.panned, SLIDE_STEP), need=needs.camera, apart=True),
)
_IMAGES = (
    row("Ctrl+O", "Open", "File", on("Open…", "ctrl+o", do.ask_path, Action.OPEN)),
    row("", "", "File/Open recent", *map(_recent, range(MOST_RECENT))),
    row("", "", "File", on("Open the sample render", "", _request, Action.OPEN, [SAMPLE_RENDER])),
    row("Ctrl+R, F5", "Reload the image and weights", "File",
        on("Reload", "ctrl+r f5", _request, Action.RELOAD), need=needs.reloadable),
    row("Ctrl+W", "Close", "File", on("Close", "ctrl+w", do.close_selected), need=needs.closable),
    row("Ctrl+D", "Denoise a whole shot", "File",
        on("Denoise shot…", "ctrl+d", _request, Action.PLAN_SHOT), apart=True),
    row("Ctrl+S, Ctrl+E", "Save this frame, export the view", "File",
        on("Save this frame…", "ctrl+s", do.ask_path, Action.SAVE_RESULT).needing(needs.result),
        on(_export_label, "ctrl+e", do.export_or_stop).needing(needs.picture)),
    row("F12", "Save a screenshot", "File",
        on("Save a screenshot…", "f12 ctrl+shift+s", do.ask_path, Action.SCREENSHOT)),
    row("Down, Up, S, W", "Next, previous image", "View/Image",
        *both_ways("Next, Previous", "down s ctrl+tab", "up w ctrl+shift+tab", do.next_image), need=needs.other_image),
    row("1 to 9, Home, End", "Go to an image", "View/Image",
        on(lambda state: "" if not needs.camera(state) else "First", "home", do.go_home),
        on("Last", "end", do.nth_image, -1),
        *_numbered("", Action.SELECT), need=needs.other_image),
    row("Space", "Play or pause", "View/Playback", on("Play or pause", "space", do.play_or_pause), need=needs.playback),
    row("Period, comma", "Next, previous frame", "View/Playback",
        *both_ways("Next frame, Previous frame", ".", ",", do.step_frames), need=needs.timeline),
    row("Shift+Home, End", "Set or clear the in, out point", "View/Playback",
        on("Set or clear the in point", "shift+home", do.toggle_in_point),
        on("Set or clear the out point", "shift+end", do.toggle_out_point), need=needs.timeline),
)
_WINDOW = (
    row("", "", "File/Intel's weights",
        on("Import from Blender", "", _request, Action.IMPORT_WEIGHTS),
        on("Import from a folder…", "", do.ask_path, Action.IMPORT_WEIGHTS),
        on("Download", "", _request, Action.DOWNLOAD_WEIGHTS).needing(needs.network), apart=True),
    row("Shift+M", "Drop a marker in the record", "File/Frame times",
        on("Record", "", do.toggle_record).ticked(lambda state: state.timing.recording_to),
        on("Drop a marker", "shift+m", _request, Action.MARK).needing(needs.record)),
    row("?, F1", "Help", "Help", on("Keys and mouse", "f1 ?", do.toggle_help)),
    row("I", "Roles and warnings", "Help", on("About this picture", "i", do.show_info)),
    row("Esc", "Back to the picture", "View", on("Back to the picture", "escape", do.back), apart=True),
    row("Ctrl+B", "Hide the overlay", "View", on("Hide the overlay", "ctrl+b", do.toggle_overlay)),
    row("Ctrl+Q", "Quit", "File", on("Quit", QUIT, do.quit_viewer), apart=True),
)
# fmt: on

SECTIONS = {"Picture": _PICTURE, "Compare": _COMPARE, "Camera": _CAMERA, "Images": _IMAGES, "Window": _WINDOW}
ROWS = tuple(each for rows in SECTIONS.values() for each in rows)
_ALL = {chord: command.run for each in ROWS for command in each.commands for chord in command.chords}
CHARACTERS = {chord: command for chord, command in _ALL.items() if len(chord) == 1 and not chord.isalnum()}
CHORDS = {chord: command for chord, command in _ALL.items() if chord not in CHARACTERS}
