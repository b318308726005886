"""Above the canvas: layout, exposure, zoom and help."""

import imgui

from ...state.geometry import Box
from ...state.viewer import Layout, ViewerState
from ...viewer.controls import actual_size, reset_tone
from .. import theme
from ..widgets import Ui

SLIDER_STOPS = 8.0
_LAYOUTS = {layout.value.replace("-", " ").capitalize(): layout for layout in Layout}
_ROOM_FOR_BUTTONS_PX = 860
_RIGHT_GROUP_PX = 340


def draw_toolbar(ui: Ui, state: ViewerState, box: Box) -> None:
    with ui.panel("toolbar", box):
        labels, tip = list(_LAYOUTS), "Layout (V). Hold B to flip between before and after."
        chosen = labels[list(Layout).index(state.layout)]
        if box.width >= ui.px(_ROOM_FOR_BUTTONS_PX):
            clicked = ui.segments(labels, None if state.layer or state.inspected_layer else chosen, tip)
        else:
            imgui.set_next_item_width(ui.px(130))
            index = ui.choice("layout", chosen, labels, tip)
            clicked = None if index is None else labels[index]
        if clicked:
            state.choose_layout(_LAYOUTS[clicked])

        imgui.same_line()
        group_px = min(ui.px(_RIGHT_GROUP_PX), ui.room_px)
        imgui.same_line(spacing=ui.room_px - group_px + ui.px(6))
        buttons_px = sum(ui.width_of(label) + ui.px(22) for label in ("Fit", "1:1", "Help"))
        imgui.set_next_item_width(max(group_px - buttons_px, ui.px(30)))
        moved, stops = imgui.slider_float("##exposure", state.exposure_stops, -SLIDER_STOPS, SLIDER_STOPS, "")
        if moved:
            state.exposure_stops = min(max(stops, -SLIDER_STOPS), SLIDER_STOPS)
        slider, inset = ui.mark("exposure"), imgui.get_style().frame_padding
        ui.write(slider.right - inset.x, slider.y + inset.y, f"{state.exposure_stops:+.1f}", align=1)
        if slider.width > ui.px(130):
            ui.write(slider.x + inset.x, slider.y + inset.y, "Exposure", theme.MUTED)
        ui.tip("In stops (E, Shift+E). Right-click or R resets it.")
        if imgui.is_item_clicked(1):
            reset_tone(state)
        imgui.same_line()
        if ui.button("Fit", "Fit the picture (F)", fill=theme.ACCENT_FILL if state.zoom is None else None):
            state.fit()
        imgui.same_line()
        if ui.button("1:1", "Actual size (Ctrl+0)", fill=theme.ACCENT_FILL if state.zoom == 1 else None):
            actual_size(state)
        imgui.same_line()
        if ui.button("Help", "Keys and mouse (?)", fill=theme.ACCENT_FILL if state.show_help else None):
            state.show_help = not state.show_help
