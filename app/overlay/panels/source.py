"""The selected source's own settings: the tracer's sampling, or a file's roles and what is wrong with it."""

from ...frame import Frame
from ...images.options import ReadOptions
from ...sources.source import Converges, HasCamera, HasLayers, HasScene, Renders
from ...sources.viewport import Viewport
from ...state.actions import Action
from ...state.commands import frame_scene, reset_camera
from ...state.geometry import regions
from ...state.timing import dated_name
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui
from .lighting import draw_lighting

RENDER_SIZES = ((320, 180), (480, 270), (640, 360), (960, 540), (1280, 720), (1920, 1080), (2560, 1440), (3840, 2160))
MOST_SAMPLES_A_FRAME = 16
SAMPLE_LIMITS = (16, 64, 256, 1024, 4096, 16384, None)
_AUTOMATIC, _FILLS = "automatic", "fill the canvas"
_ROLES = {"color": "Colour", "albedo": "Albedo", "normal": "Normal"}
_TRANSFERS = {_AUTOMATIC: None, "HDR": "hdr", "linear, 0 to 1": "linear", "sRGB": "srgb"}


def _tracer(ui: Ui, state: ViewerState, tracer: Renders, scene: str, viewport: Viewport) -> None:
    ui.heading("Path tracer")
    ui.label("Scene")
    if (
        index := ui.choice("tracer scene", scene, state.images.scenes, "Or drop a glTF, GLB, OBJ, PLY or TOML file")
    ) is not None:
        state.request(Action.TRACE, state.images.scenes[index])
    ui.label("Size")
    sizes = (None, *RENDER_SIZES)
    shown, *labels = ("{}x{}".format(*size) if size else _FILLS for size in (viewport.fixed_size, *sizes))
    if (index := ui.choice("size", shown, labels)) is not None:
        state.request(Action.RESIZE, sizes[index])
    ui.label("Samples")
    moved, samples = imgui.slider_int("##samples", tracer.samples_per_frame, 1, MOST_SAMPLES_A_FRAME, "%d a frame")
    ui.mark("samples")
    if moved:
        tracer.samples_per_frame = min(max(samples, 1), MOST_SAMPLES_A_FRAME)
    tip = "Add up samples while nothing moves, even with Temporal off"
    tracer.accumulate = ui.checkbox("Accumulate", tracer.accumulate, tip)
    if tracer.is_animated:
        imgui.same_line(spacing=ui.px(14))
        tracer.animate = ui.checkbox("Animate", tracer.animate)


def _sample_limit(ui: Ui, viewport: Viewport) -> None:
    ui.label("Stop at")
    shown, *labels = (f"{limit} samples" if limit else "never" for limit in (viewport.sample_limit, *SAMPLE_LIMITS))
    if (index := ui.choice("sample limit", shown, labels, "At rest. A record or a movie goes on.")) is not None:
        viewport.sample_limit = SAMPLE_LIMITS[index]


def _camera(ui: Ui, state: ViewerState, source: HasCamera) -> None:
    ui.heading("Camera")
    source.paused = ui.checkbox("Pause", source.paused, "Render only when the camera moves (Space)")
    width_px, flight = ui.share_px(4), state.timing.camera_path_to
    if ui.button("Restart", "Start again from one sample (F5)", width_px=width_px):
        state.request(Action.RELOAD)
    imgui.same_line()
    if ui.button("Reset", "Put the camera back (C)", width_px=width_px, name="Reset camera"):
        reset_camera(state)
    imgui.same_line()
    if ui.button("Frame", "Bring the scene into view (Home)", width_px=width_px, name="Frame scene"):
        frame_scene(state)
    imgui.same_line()
    tip = f"Writing {flight}" if flight else "Write your flight to a file in the current folder, for --camera-path"
    fill = theme.RECORDING if flight else None
    if ui.button("● Stop" if flight else "● Path", tip, width_px=width_px, fill=fill, name="Record path"):
        state.request(Action.RECORD_CAMERA, None if flight else dated_name(".camera.toml"))


def _roles(ui: Ui, state: ViewerState, frame: Frame, options: ReadOptions) -> None:
    ui.heading("Roles")
    for role, label in _ROLES.items():
        choices = [None, *(() if role == "color" else ("none",)), *frame.origin.layers]
        named, origin = getattr(options, role), frame.origin.roles.get(role, "none")
        ui.label(label)
        labels = [choice or _AUTOMATIC for choice in choices]
        if (index := ui.choice(role, origin, labels, origin, named or _AUTOMATIC)) is not None:
            state.request(Action.SET_ROLES, {role: choices[index]})
    ui.label("Encoding")
    labels = list(_TRANSFERS)
    shown = labels[3 if frame.encoding.srgb else 1 if frame.encoding.hdr else 2]
    if (index := ui.choice("encoding", shown, labels, chosen=shown if options.transfer else _AUTOMATIC)) is not None:
        state.request(Action.SET_ROLES, {"transfer": _TRANSFERS[labels[index]]})


def _diagnosis(ui: Ui, state: ViewerState, frame: Frame) -> None:
    ui.heading("Diagnosis")
    for warning in frame.diagnosis.warnings:
        ui.note(warning, theme.WARNING)
    if not frame.diagnosis.warnings:
        ui.note("No warnings.", theme.GOOD)
    for notice in frame.diagnosis.notices:
        ui.note(notice.text)
    if frame.diagnosis.faults is not None:
        state.view.mark_faults = ui.checkbox("Mark the pixels", state.view.mark_faults, "X")


def _passes(ui: Ui, state: ViewerState) -> None:
    """For a source that has no list of them beside the picture."""
    if (names := state.layer_names()) and regions(state).pass_list.is_empty:
        ui.label("Pass")
        labels, tip = ["the picture", *names], "Left and Right step through them"
        if (index := ui.choice("pass", state.view.layer or labels[0], labels, tip)) is not None:
            state.choose_pass([None, *names][index])


def _port(ui: Ui, state: ViewerState) -> None:
    ui.heading("Live port")
    ui.label("Address")
    entered, state.images.listen_address = ui.field("address", state.images.listen_address)
    if entered:
        state.request(Action.LISTEN, state.images.listen_address)
    if state.images.listening_on:
        ui.note(f"Listening on {state.images.listening_on}.", theme.GOOD)
    else:
        ui.note("Press Listen, and pbrt-v4 or tevclient can stream here as they would to tev.")


def draw_source(ui: Ui, state: ViewerState) -> None:
    image, frame, tracer = state.images.selected, state.frame, state.can(Renders)
    if (converging := state.can(Converges)) and image and image.source:
        if tracer:
            _tracer(ui, state, tracer, image.source.name, converging.viewport)
        if tracer or (frame and frame.live.full_size):
            _sample_limit(ui, converging.viewport)
    if traced := state.can(HasScene):
        draw_lighting(ui, state, traced)
    if camera := state.can(HasCamera):
        _camera(ui, state, camera)
    if frame and (layered := state.can(HasLayers)):
        _roles(ui, state, frame, layered.options)
    if frame and not tracer:
        _diagnosis(ui, state, frame)
    _passes(ui, state)
    _port(ui, state)
