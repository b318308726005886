"""The frame-time graph, the counters and the record button."""

import time
from pathlib import Path

import imgui

from ...measure.stats import percentiles
from ...state.geometry import Box
from ...state.viewer import Action, ViewerState
from .. import theme
from ..widgets import Ui

GRAPH_PX = 64


def _graph(ui: Ui, times_ms: list[float], box: Box) -> None:
    found, pad_px = percentiles(times_ms), ui.px(5)
    top_px = imgui.get_font_size() + pad_px
    ceiling_ms, step_px = max(found.p99 * 1.1, 1e-3), box.width / (len(times_ms) - 1)
    points = [
        (box.right - age * step_px, box.bottom - 1 - min(time_ms / ceiling_ms, 1) * (box.height - top_px))
        for age, time_ms in enumerate(reversed(times_ms))
    ]
    ui.curve(points, theme.ACCENT)
    ui.write(box.x + pad_px, box.y + ui.px(3), f"{1000 / max(found.mean, 1e-3):.1f} fps")
    text = f"p50 {found.p50:.1f}   p95 {found.p95:.1f}   p99 {found.p99:.1f} ms"
    ui.write(box.right - pad_px, box.y + ui.px(3), text, theme.MUTED, align=1)


def draw_frame_times(ui: Ui, state: ViewerState) -> None:
    with ui.small():
        box = ui.well("frame times", ui.px(GRAPH_PX))
        stages = [f"{stage} {time_ms:.1f} ms" for stage, time_ms in state.stage_ms.items() if time_ms is not None]
        ui.tip("\n".join(["Time between denoised frames. Stages of the last, which may overlap:", *stages]))
        if len(state.frame_ms) > 1:
            _graph(ui, list(state.frame_ms), box)
        else:
            y = box.middle[1] - imgui.get_font_size() / 2
            ui.write(box.middle[0], y, "Frame times appear while frames flow.", theme.MUTED, align=0.5)
    is_on = state.recording_to is not None
    tip = f"Recording to {state.recording_to}" if is_on else "Write each frame's timings to a CSV in the current folder"
    fill = theme.RECORDING if is_on else None
    if ui.button("● Stop" if is_on else "● Record", tip, width_px=ui.px(86), fill=fill, name="Record"):
        state.request(Action.RECORD, None if is_on else Path(time.strftime("grainless-%Y%m%d-%H%M%S.csv")).absolute())
    button = ui.controls["Record"]
    with ui.small():
        column_px = (box.right - button.right) / 4
        for index, (name, count) in enumerate(vars(state.counters).items(), 1):
            x = button.right + (index - 0.45) * column_px
            ui.write(x, button.middle[1] - imgui.get_font_size(), str(count), align=0.5)
            ui.write(x, button.middle[1], name, theme.MUTED, align=0.5)
