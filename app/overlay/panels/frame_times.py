"""The frame-time graph, the counters and the record button."""

from ...measure.records.stats import percentiles
from ...state.actions import Action
from ...state.commands import toggle_record
from ...state.geometry import Box
from ...state.timing import Baseline
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui

GRAPH_PX = 46


def _graph(ui: Ui, times_ms: list[float], baseline: Baseline | None, box: Box) -> None:
    stored_ms, pad_px = list(baseline.frame_ms) if baseline else [], ui.px(5)
    runs = [(run, color) for run, color in ((stored_ms, theme.NOISY), (times_ms, theme.ACCENT)) if len(run) > 1]
    ceiling_ms = max(*(percentiles(run).p99 * 1.1 for run, _ in runs), 1e-3)
    height_px = box.height - imgui.get_font_size() - pad_px
    for run, color in runs:
        heights_px = (min(time_ms / ceiling_ms, 1) * height_px for time_ms in run)
        step_px = box.width / (len(run) - 1)
        ui.curve([(box.x + index * step_px, box.bottom - 1 - up) for index, up in enumerate(heights_px)], color)
    if len(times_ms) > 1:
        found = percentiles(times_ms)
        ui.write(box.x + pad_px, box.y + ui.px(3), f"{1000 / max(found.mean, 1e-3):.1f} fps")
        text = f"p50 {found.p50:.1f}   p95 {found.p95:.1f}   p99 {found.p99:.1f} ms"
        ui.write(box.right - pad_px, box.y + ui.px(3), text, theme.MUTED, align=1)


def _baseline(ui: Ui, state: ViewerState, baseline: Baseline) -> None:
    found = percentiles(baseline.frame_ms)
    if ui.row("baseline", f"{baseline.name}: p50 {found.p50:.1f}, p99 {found.p99:.1f} ms", color=theme.NOISY):
        state.timing.baseline = None
    ui.tip("A stored record. Click to take it away.")


def _marker(ui: Ui, state: ViewerState) -> None:
    if ui.button("Mark", "Drop a marker of this name in the record (Shift+M)", width_px=ui.px(86)):
        state.request(Action.MARK)
    imgui.same_line()
    ui.label("Name", is_tight=True)
    state.timing.marker_name = ui.field("marker", state.timing.marker_name)[1]


def _plot(ui: Ui, state: ViewerState) -> None:
    with ui.small():
        box = ui.well("frame times", ui.px(GRAPH_PX))
        stages = [
            f"{stage} {time_ms:.1f} ms" for stage, time_ms in state.timing.stage_ms.items() if time_ms is not None
        ]
        ui.tip("\n".join(["Time between denoised frames. Stages of the last, which may overlap:", *stages]))
        baseline = state.timing.baseline
        if len(state.timing.frame_ms) > 1 or (baseline and len(baseline.frame_ms) > 1):
            _graph(ui, list(state.timing.frame_ms), baseline, box)
        else:
            y = box.middle[1] - imgui.get_font_size() / 2
            ui.write(box.middle[0], y, "Frame times appear while frames flow.", theme.MUTED, align=0.5)
        if baseline:
            _baseline(ui, state, baseline)


def draw_frame_times(ui: Ui, state: ViewerState) -> None:
    timing = state.timing
    # Until frames flow there are none, and the layers need the room.
    if state.is_live or state.frames_flow or timing.recording_to or timing.baseline or timing.frame_ms:
        _plot(ui, state)
    is_on, right = timing.recording_to is not None, imgui.get_cursor_screen_pos()[0] + ui.room_px
    tip = (
        f"Recording to {state.timing.recording_to}"
        if is_on
        else "Write each frame's timings to a CSV in the current folder"
    )
    fill = theme.RECORDING if is_on else None
    if ui.button("● Stop" if is_on else "● Record", tip, width_px=ui.px(86), fill=fill, name="Record"):
        toggle_record(state)
    button = ui.controls["Record"]
    with ui.small():
        column_px = (right - button.right) / 4
        for index, (name, count) in enumerate(vars(state.timing.counters).items(), 1):
            x = button.right + (index - 0.45) * column_px
            ui.write(x, button.middle[1] - imgui.get_font_size(), str(count), align=0.5)
            ui.write(x, button.middle[1], name, theme.MUTED, align=0.5)
    if is_on:
        _marker(ui, state)
