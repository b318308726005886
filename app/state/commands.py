"""What a key or a button does to the state."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, TypeVar

from ..camera import Camera
from ..sources.source import HasCamera, HasTimeline, Renders
from ..tracer.camera_path import toml_lines
from . import geometry, needs
from .actions import Action
from .contents import Content
from .messages import window_log
from .timing import dated_name
from .view import Layout, Tone
from .viewer import ViewerState

EXPOSURE_LIMIT_STOPS = 40.0
GAMMA_RANGE = (0.1, 5.0)
PAN_STEP_PX = 48

_Choice = TypeVar("_Choice")


def _after(current: _Choice, choices: list[_Choice], step: int) -> _Choice:
    return choices[(choices.index(current) + step) % len(choices)] if current in choices else choices[0]


def set_tone(state: ViewerState, **changes: Any) -> None:
    state.view.tone = replace(state.view.tone, **changes)


def expose(state: ViewerState, stops: float) -> None:
    stops += state.view.tone.exposure_stops
    set_tone(state, exposure_stops=min(max(stops, -EXPOSURE_LIMIT_STOPS), EXPOSURE_LIMIT_STOPS))


def shift_offset(state: ViewerState, step: float) -> None:
    set_tone(state, offset=round(state.view.tone.offset + step, 6))


def shift_gamma(state: ViewerState, step: float) -> None:
    set_tone(state, gamma=min(max(round(state.view.tone.gamma + step, 6), GAMMA_RANGE[0]), GAMMA_RANGE[1]))


def toggle_false_color(state: ViewerState) -> None:
    set_tone(state, false_color=not state.view.tone.false_color)


def reset_tone(state: ViewerState) -> None:
    state.view.tone = Tone()


def pan(state: ViewerState, right: int, down: int) -> None:
    step_px = PAN_STEP_PX * state.window.ui_scale
    geometry.pan(state, -right * step_px, -down * step_px)


def fit(state: ViewerState) -> None:
    state.view.fit()


def actual_size(state: ViewerState) -> None:
    state.view.zoom = 1.0


def next_image(state: ViewerState, step: int) -> None:
    images = state.images
    if usable := [image for image in images.open if image.is_usable]:
        state.request(Action.SELECT, _after(images.wanted or images.selected or usable[0], usable, step))


def nth_image(state: ViewerState, index: int, action: Action = Action.SELECT) -> None:
    if -len(state.images.open) <= index < len(state.images.open):
        state.request(action, state.images.open[index])


def next_against(state: ViewerState, step: int) -> None:
    against, usable = state.compare.against, [image for image in state.images.open if image.is_usable]
    state.request(Action.SET_AGAINST, _after(against.image if against else None, [None, *usable], step))


def next_layer(state: ViewerState, step: int) -> None:
    state.choose_pass(_after(state.view.layer, [None, *state.layer_names()], step))


def toggle_pass_list(state: ViewerState) -> None:
    state.window.show_passes = not state.window.show_passes


def toggle_flip(state: ViewerState) -> None:
    state.view.flipped = not state.view.flipped


def toggle_peek(state: ViewerState) -> None:
    state.compare.peek_reference = not state.compare.peek_reference


def copy_pixel(state: ViewerState) -> None:
    """From the menu, the pointer is not on the picture, so a click says which."""
    state.window.picks_pixel = state.inspection.probe is None and state.frame is not None
    if probe := state.inspection.probe:
        state.request(Action.COPY, probe.as_text())
    elif state.frame:
        window_log.info("Click a pixel to copy its values.")


def copy_camera(state: ViewerState) -> None:
    """As a scene file has it."""
    if source := state.can(HasCamera):
        state.request(Action.COPY, f"[camera]\n{toml_lines(asdict(source.camera))}")


def toggle_record(state: ViewerState) -> None:
    state.request(Action.RECORD, None if state.timing.recording_to else dated_name(".csv"))


def export_or_stop(state: ViewerState) -> None:
    if state.playback.exporting_to:
        state.request(Action.EXPORT, None)
    else:
        ask_path(state, Action.EXPORT)


def next_layout(state: ViewerState, step: int) -> None:
    layouts = [layout for layout in Layout if layout is not Layout.HISTORY or not needs.history(state)]
    state.choose_layout(_after(state.view.layout, layouts, step))


def is_temporal(state: ViewerState) -> bool:
    """The position of the switch: the user's choice, or else what the source led to."""
    chosen = state.denoising.temporal
    return bool(state.result and state.result.is_temporal) if chosen is None else chosen


def toggle_temporal(state: ViewerState) -> None:
    state.denoising.temporal = not is_temporal(state)


def play_or_pause(state: ViewerState) -> None:
    if timeline := state.can(HasTimeline):
        timeline.playing = not timeline.playing
    elif source := state.can(HasCamera):
        source.paused = not source.paused


def step_frames(state: ViewerState, count: int) -> None:
    if timeline := state.can(HasTimeline):
        timeline.playing = False
        timeline.step(count)


def scrub_to(state: ViewerState, index: int) -> None:
    if timeline := state.can(HasTimeline):
        timeline.playing = False
        timeline.seek(index)


def toggle_in_point(state: ViewerState) -> None:
    if timeline := state.can(HasTimeline):
        timeline.in_point = None if timeline.in_point == timeline.index else timeline.index
        if timeline.out_point is not None and timeline.out_point < timeline.index:
            timeline.out_point = None


def toggle_out_point(state: ViewerState) -> None:
    if timeline := state.can(HasTimeline):
        timeline.out_point = None if timeline.out_point == timeline.index else timeline.index
        if timeline.in_point is not None and timeline.in_point > timeline.index:
            timeline.in_point = None


def move_camera(state: ViewerState, move: Callable[..., Camera], *amounts: float) -> None:
    """`move` is a method of Camera."""
    if source := state.can(HasCamera):
        source.camera = move(source.camera, *amounts)


def reset_camera(state: ViewerState) -> None:
    if source := state.can(HasCamera):
        source.camera = source.home_camera


def frame_scene(state: ViewerState) -> None:
    """With nothing known of the scene, the first camera is the best guess."""
    if (source := state.can(HasCamera)) and (frame := state.frame):
        points, aspect = source.outline(), frame.width / frame.height
        source.camera = source.home_camera if points is None else source.camera.framing(points, aspect)
        state.view.fit()


def go_home(state: ViewerState) -> None:
    if state.can(HasCamera):
        frame_scene(state)
    else:
        nth_image(state, 0)


def focus_at(state: ViewerState, x_px: float, y_px: float) -> None:
    """Aims the camera at the surface under that point of the window."""
    source, frame = state.can(HasCamera), state.frame
    pane = next((pane for pane in geometry.panes(state) if pane.pixel_at(x_px, y_px)), None)
    if source is None or frame is None or pane is None or pane.content is Content.FEATURES:
        return
    point = source.point_at((x_px + 0.5 - pane.data.x) / pane.data.width, (y_px + 0.5 - pane.data.y) / pane.data.height)
    if point is not None and tuple(point) != source.camera.eye:
        source.camera = source.camera.aimed_at(point)
        state.view.centre = (0.5, 0.5)
    elif not state.can(Renders) and "depth" not in frame.buffers:
        window_log.info("A double click sets the focus only if the program passes depth= to show().")


def toggle_faults(state: ViewerState) -> None:
    state.view.mark_faults = not state.view.mark_faults


def toggle_error_map(state: ViewerState) -> None:
    if state.compare.reference or state.compare.against:
        state.compare.error_map = not state.compare.error_map
    else:
        state.window.tab = "Compare"
        window_log.info("An error map needs a reference or a side B: choose one in the Compare tab.")


def ask_path(state: ViewerState, action: Action) -> None:
    state.window.dialog = action


def close_selected(state: ViewerState) -> None:
    state.request(Action.CLOSE, state.images.selected)


def back(state: ViewerState) -> None:
    window = state.window
    if window.dialog or window.asks_to_quit or window.picks_pixel:
        window.dialog, window.asks_to_quit, window.picks_pixel = None, False, False
    elif window.show_help or state.shot.is_shown:
        window.show_help = state.shot.is_shown = False
    else:
        state.choose_pass(None)


def toggle_overlay(state: ViewerState) -> None:
    state.window.show_overlay = not state.window.show_overlay


def toggle_help(state: ViewerState) -> None:
    state.window.show_help, state.window.show_overlay = not state.window.show_help, True


def show_info(state: ViewerState) -> None:
    state.window.tab, state.window.show_overlay = "Source", True


def quit_viewer(state: ViewerState) -> None:
    """While a shot is being denoised, the first time only asks."""
    if state.shot.is_running and not state.window.asks_to_quit:
        state.window.asks_to_quit = True
    else:
        state.quit = True
