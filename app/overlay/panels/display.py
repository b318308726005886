"""View transform, offset, histogram and saving."""

from dataclasses import replace

import imgui
import numpy as np

from ...state.viewer import PLAIN_VIEW, Action, ViewerState
from ...viewer.analysis import HISTOGRAM_BINS, HISTOGRAM_STOPS
from ...viewer.controls import reset_tone
from .. import theme
from ..theme import packed
from ..widgets import Ui

HISTOGRAM_PX = 120
_TICKS = {-10: "0.001", -6.644: "0.01", -3.322: "0.1", 0: "1", 3.322: "10"}


def _view(ui: Ui, state: ViewerState) -> None:
    ui.heading("View transform")
    choice, views = state.color_view, state.views or (PLAIN_VIEW,)
    if imgui.is_window_appearing():
        state.request(Action.LIST_VIEWS)
    ui.label("View")
    if (index := ui.choice("view", choice.view, views, choice.view)) is not None:
        state.color_view = replace(choice, view=views[index])
    if choice.view != PLAIN_VIEW:
        ui.label("Input")
        shown, tip = choice.input_space or state.input_spaces[0], "The colour space that the render is in"
        if (index := ui.choice("input space", shown, state.input_spaces, tip)) is not None:
            state.color_view = replace(choice, input_space=state.input_spaces[index])
        ui.label("Look")
        if (index := ui.choice("look", choice.look or "the view's own", ["the view's own", *state.looks])) is not None:
            state.color_view = replace(choice, look=["", *state.looks][index])
        if state.host_frame and state.host_frame.srgb:
            ui.note("This picture is already sRGB-encoded, so it is shown as it is.", theme.WARNING)
    if state.color_config:
        ui.note(f"OpenColorIO config: {state.color_config}")
    ui.label("Offset")
    moved, offset = imgui.slider_float("##offset", state.offset, -1, 1, "%+.2f")
    ui.mark("offset")
    if moved:
        state.offset = offset
    width_px = ui.share_px(2)
    if ui.button("Normalise", "Darkest to black, brightest to white (N)", width_px=width_px):
        state.request(Action.NORMALISE)
    imgui.same_line()
    if ui.button("Reset", "Exposure and offset (R)", width_px=width_px):
        reset_tone(state)
    state.checkerboard = ui.checkbox("Checkerboard behind alpha", state.checkerboard)


def _histogram(ui: Ui, state: ViewerState) -> None:
    ui.heading("Luminance")
    box, canvas = ui.well("histogram", ui.px(HISTOGRAM_PX)), imgui.get_window_draw_list()
    ui.tip("Stored luminance, on a log scale. The white line is where the display clips under sRGB.")
    if not state.histograms or state.result is None:
        return
    (low, high), line_px = HISTOGRAM_STOPS, imgui.get_font_size()
    top, bottom = box.y + line_px + ui.px(6), box.bottom - line_px - ui.px(4)

    def x_of(stops: float) -> float:
        return box.x + (stops - low) / (high - low) * box.width

    for stops, label in _TICKS.items():
        canvas.add_line(x_of(stops), top, x_of(stops), bottom, packed(theme.LINE))
        ui.write(x_of(stops), bottom + ui.px(2), label, theme.MUTED, align=0.5)
    if low < -state.exposure_stops < high:
        canvas.add_line(x_of(-state.exposure_stops), top, x_of(-state.exposure_stops), bottom, packed(theme.TEXT))
    # The end bins gather all the black and all the blown pixels, and would flatten the rest.
    peak = max(*(float(shares[1:-1].max()) for shares in state.histograms.values()), 1e-9)
    xs = box.x + (np.arange(HISTOGRAM_BINS) + 0.5) / HISTOGRAM_BINS * box.width
    legend_x = box.x + ui.px(6)
    for name, color in (("noisy", theme.NOISY), ("denoised", theme.ACCENT)):
        ys = bottom - np.minimum(state.histograms[name] / peak, 1) * (bottom - top)
        ui.curve(list(zip(xs.tolist(), ys.tolist(), strict=True)), color)
        legend_x = ui.write(legend_x, box.y + ui.px(3), name, color) + ui.px(10)


def draw_display(ui: Ui, state: ViewerState) -> None:
    _view(ui, state)
    with ui.small():
        _histogram(ui, state)
    ui.heading("Save")
    width_px = ui.share_px(2)
    if ui.button("Save result…", "The denoised image (Ctrl+S)", width_px=width_px):
        state.dialog = Action.SAVE_RESULT
    imgui.same_line()
    if ui.button("Screenshot…", "The whole window (F12)", width_px=width_px):
        state.dialog = Action.SCREENSHOT
