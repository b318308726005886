"""View transform, tone, histogram and saving."""

from dataclasses import replace

import numpy as np

from ...images.formats.view_transforms import PLAIN_VIEW, ColorView
from ...state import needs
from ...state.actions import Action
from ...state.commands import GAMMA_RANGE, export_or_stop, reset_tone, set_tone
from ...state.inspection import HISTOGRAM_BINS, HISTOGRAM_STOPS
from ...state.view import Channel
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui
from .captions import SIDE_COLORS, side_names

HISTOGRAM_PX = 96
_CHANNELS = dict(zip(("RGB", "R", "G", "B", "A", "Y"), Channel, strict=True))
_FALSE_COLOR_TIP = "A colour every two stops: blue is 1/64, green 1/4, yellow 1, red 4 and white 16 (Shift+Right)"
_TICKS = {-10: "0.001", -6.644: "0.01", -3.322: "0.1", 0: "1", 3.322: "10"}


def _view(ui: Ui, state: ViewerState) -> None:
    ui.heading("View transform")
    choice, views = state.view.color_view, state.color_choices.views or (PLAIN_VIEW,)
    if imgui.is_window_appearing():
        state.request(Action.LIST_VIEWS)
    ui.label("View")
    if (index := ui.choice("view", choice.view, views, choice.view)) is not None:
        old, new = (state.color_choices.of_view.get(view) for view in (choice.view, views[index]))
        choice = replace(choice, view=views[index]) if old == new else ColorView(views[index])
    if offered := state.color_choices.of_view.get(choice.view):
        ui.label("Input")
        spaces, looks = offered.input_spaces, ["the view's own", *offered.looks]
        tip = "The colour space that the render is in"
        if (index := ui.choice("input space", choice.input_space or spaces[0], spaces, tip)) is not None:
            choice = replace(choice, input_space=spaces[index])
        if offered.looks:
            ui.label("Look")
            if (index := ui.choice("look", choice.look or looks[0], looks)) is not None:
                choice = replace(choice, look=looks[index] if index else "")
        if state.frame and state.frame.encoding.srgb:
            ui.note("This picture is already sRGB-encoded, so it is shown as it is.", theme.WARNING)
        ui.note(f"OpenColorIO config: {offered.config_name}")
    if choice != state.view.color_view:
        state.view.color_view = state.view.chosen_view = choice


def _tone(ui: Ui, state: ViewerState) -> None:
    tone, labels = state.view.tone, list(_CHANNELS)
    ui.label("Channel")
    if clicked := ui.segments(labels, labels[tone.channel], "One channel alone (Ctrl+1 to 6)", stretch=True):
        set_tone(state, channel=_CHANNELS[clicked])
    ui.label("Offset")
    set_tone(state, offset=ui.slider("offset", tone.offset, -1, 1, "%+.2f"))
    ui.label("Gamma")
    set_tone(state, gamma=ui.slider("gamma", tone.gamma, *GAMMA_RANGE, "%.2f"))
    width_px = ui.share_px(2)
    if ui.button(
        "Normalise", "Darkest to black, brightest to white (N)", width_px=width_px, why_not=needs.picture(state)
    ):
        state.request(Action.NORMALISE)
    imgui.same_line()
    if ui.button("Reset", "Exposure, offset, gamma and channel (R)", width_px=width_px):
        reset_tone(state)
    set_tone(state, false_color=ui.checkbox("False colour", state.view.tone.false_color, _FALSE_COLOR_TIP))
    imgui.same_line(spacing=ui.px(14))
    state.view.checkerboard = ui.checkbox(
        "Checkerboard", state.view.checkerboard, "Behind what is transparent", needs.alpha(state)
    )


def _histogram(ui: Ui, state: ViewerState) -> None:
    ui.heading("Luminance")
    box, canvas = ui.well("histogram", ui.px(HISTOGRAM_PX)), imgui.get_window_draw_list()
    ui.tip("Stored luminance, on a log scale. The white line is where the display clips under sRGB.")
    if not state.inspection.histograms or state.result is None:
        return
    (low, high), line_px = HISTOGRAM_STOPS, imgui.get_font_size()
    top, bottom = box.y + line_px + ui.px(6), box.bottom - line_px - ui.px(4)

    def x_of(stops: float) -> float:
        return box.x + (stops - low) / (high - low) * box.width

    for stops, label in _TICKS.items():
        canvas.add_line(x_of(stops), top, x_of(stops), bottom, packed(theme.LINE))
        ui.write(x_of(stops), bottom + ui.px(2), label, theme.MUTED, align=0.5)
    if low < -state.view.tone.exposure_stops < high:
        canvas.add_line(
            x_of(-state.view.tone.exposure_stops),
            top,
            x_of(-state.view.tone.exposure_stops),
            bottom,
            packed(theme.TEXT),
        )
    # The end bins gather all the black and all the blown pixels, and would flatten the rest.
    peak = max(*(float(shares[1:-1].max()) for shares in state.inspection.histograms), 1e-9)
    xs = box.x + (np.arange(HISTOGRAM_BINS) + 0.5) / HISTOGRAM_BINS * box.width
    legend_x = box.x + ui.px(6)
    for name, color, shares in zip(side_names(state), SIDE_COLORS, state.inspection.histograms, strict=False):
        ys = bottom - np.minimum(shares / peak, 1) * (bottom - top)
        ui.curve(list(zip(xs.tolist(), ys.tolist(), strict=True)), color)
        legend_x = ui.write(legend_x, box.y + ui.px(3), name, color) + ui.px(10)


def draw_display(ui: Ui, state: ViewerState) -> None:
    _view(ui, state)
    _tone(ui, state)
    with ui.small():
        _histogram(ui, state)
    ui.heading("Save")
    width_px = ui.share_px(3)
    if ui.button("This frame…", "Its denoised values (Ctrl+S)", width_px=width_px, why_not=needs.result(state)):
        state.window.dialog = Action.SAVE_RESULT
    imgui.same_line()
    movie = state.playback.exporting_to
    label, tip = (
        ("● Stop", f"Writing {movie}") if movie else ("The view…", "As shown, in a picture or a movie (Ctrl+E)")
    )
    fill, why_not = (theme.RECORDING, "") if movie else (None, needs.picture(state))
    if ui.button(label, tip, width_px=width_px, fill=fill, name="Export…", why_not=why_not):
        export_or_stop(state)
    imgui.same_line()
    if ui.button("Screenshot…", "Of the whole window (F12)", width_px=width_px):
        state.window.dialog = Action.SCREENSHOT
