"""Above the canvas: layout, exposure, zoom and help."""

from ...state.commands import actual_size, reset_tone, set_tone
from ...state.geometry import Box
from ...state.view import Layout
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui

SLIDER_STOPS = 8.0
_LAYOUTS = [layout.value.replace("-", " ").capitalize() for layout in Layout]
_FOR_TWO_IMAGES = {"Noisy": "Only A", "Denoised": "Only B"}
_ROOM_FOR_BUTTONS_PX = 860
_RIGHT_GROUP_PX = 340


def draw_toolbar(ui: Ui, state: ViewerState, box: Box) -> None:
    with ui.panel("toolbar", box):
        labels, tip = list(_LAYOUTS), "Layout (V). Hold B to flip between the two sides."
        if state.compare.against:
            labels = [_FOR_TWO_IMAGES.get(label, label) for label in labels]
        chosen = labels[list(Layout).index(state.view.layout)]
        if box.width >= ui.px(_ROOM_FOR_BUTTONS_PX):
            clicked = ui.segments(labels, None if state.view.layer or state.inspection.network_layer else chosen, tip)
        else:
            imgui.set_next_item_width(ui.px(130))
            index = ui.choice("layout", chosen, labels, tip)
            clicked = None if index is None else labels[index]
        if clicked:
            state.choose_layout(list(Layout)[labels.index(clicked)])

        imgui.same_line()
        group_px = min(ui.px(_RIGHT_GROUP_PX), ui.room_px)
        imgui.same_line(spacing=ui.room_px - group_px + ui.px(6))
        buttons_px = sum(ui.width_of(label) + ui.px(22) for label in ("Fit", "1:1", "Help"))
        imgui.set_next_item_width(max(group_px - buttons_px, ui.px(30)))
        stops = ui.slider("exposure", state.view.tone.exposure_stops, -SLIDER_STOPS, SLIDER_STOPS, "")
        set_tone(state, exposure_stops=stops)
        slider, (inset_x, inset_y) = ui.controls["exposure"], imgui.get_style().frame_padding
        ui.write(slider.right - inset_x, slider.y + inset_y, f"{stops:+.1f}", align=1)
        if slider.width > ui.px(130):
            ui.write(slider.x + inset_x, slider.y + inset_y, "Exposure", theme.MUTED)
        ui.tip("In stops (E, Shift+E). Right-click or R resets it.")
        if imgui.is_item_clicked(1):
            reset_tone(state)
        imgui.same_line()
        if ui.button("Fit", "Fit the picture (F)", fill=theme.ACCENT_FILL if state.view.zoom is None else None):
            state.view.fit()
        imgui.same_line()
        if ui.button("1:1", "Actual size (Ctrl+0)", fill=theme.ACCENT_FILL if state.view.zoom == 1 else None):
            actual_size(state)
        imgui.same_line()
        if ui.button("Help", "Keys and mouse (?)", fill=theme.ACCENT_FILL if state.window.show_help else None):
            state.window.show_help = not state.window.show_help
