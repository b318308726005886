"""Above the canvas: layout, exposure, zoom, and the button that denoises a shot."""

from ...sources.source import ReadsFiles
from ...state import needs
from ...state.actions import Action
from ...state.commands import actual_size, reset_tone, set_tone
from ...state.geometry import Box
from ...state.keys import LAYOUTS
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui

SLIDER_STOPS = 8.0
_SLIDER_PX = (130, 200)  # the narrowest that holds its label, and the widest
_SHOT = "Denoise shot…"


def _buttons_px(ui: Ui, labels: list[str], gap_px: int = 6) -> float:
    return sum(ui.width_of(label) + ui.px(16 + gap_px) for label in labels)


def _layouts(ui: Ui, state: ViewerState, room_px: float) -> None:
    offered = {command.label_in(state): layout for layout, command in LAYOUTS.items() if not command.need(state)}
    chosen, labels = LAYOUTS[state.view.layout].label_in(state), list(offered)
    tip = "Layout (V). Hold B to flip between the two sides."
    if room_px >= _buttons_px(ui, labels, 2):
        clicked = ui.segments(labels, None if state.inspection.network_layer else chosen, tip)
    else:
        imgui.set_next_item_width(ui.px(130))
        index = ui.choice("layout", chosen, labels, tip)
        clicked = None if index is None else labels[index]
    if clicked:
        state.choose_layout(offered[clicked])


def _exposure(ui: Ui, state: ViewerState, width_px: float) -> None:
    imgui.set_next_item_width(width_px)
    stops = ui.slider("exposure", state.view.tone.exposure_stops, -SLIDER_STOPS, SLIDER_STOPS, "%+.1f")
    set_tone(state, exposure_stops=stops)
    slider, (inset_x, inset_y) = ui.controls["exposure"], imgui.get_style().frame_padding
    ui.write(
        slider.x + inset_x, slider.y + inset_y, "Exposure" if width_px >= ui.px(_SLIDER_PX[0]) else "EV", theme.MUTED
    )
    ui.tip("Exposure, in stops (E, Shift+E). Right-click or R resets it.")
    if imgui.is_item_clicked(1):
        reset_tone(state)


def draw_toolbar(ui: Ui, state: ViewerState, box: Box) -> None:
    with ui.panel("toolbar", box):
        imgui.set_cursor_pos_y(ui.px(4))
        has_shot = state.can(ReadsFiles) is not None and box.width >= ui.px(520)
        buttons_px = _buttons_px(ui, ["Fit", "1:1", *[_SHOT] * has_shot])
        _layouts(ui, state, ui.room_px - buttons_px - ui.px(_SLIDER_PX[0] + 6))
        imgui.same_line()
        slider_px = max(min(ui.px(_SLIDER_PX[1]), ui.room_px - buttons_px), ui.px(30))
        imgui.same_line(spacing=max(ui.room_px - buttons_px - slider_px, 0) + ui.px(6))
        _exposure(ui, state, slider_px)
        why_not, lit = needs.picture(state), {state.view.zoom: theme.ACCENT_FILL}
        imgui.same_line()
        if ui.button("Fit", "Fit the picture (F)", fill=lit.get(None), why_not=why_not):
            state.view.fit()
        imgui.same_line()
        if ui.button("1:1", "Actual size (Ctrl+0)", fill=lit.get(1), why_not=why_not):
            actual_size(state)
        if has_shot:
            imgui.same_line()
            if ui.button(_SHOT, "Save every frame denoised, to a folder or a movie (Ctrl+D)"):
                state.request(Action.PLAN_SHOT)
