"""The sliders and checkboxes of the program that drives the viewer. They stay in view, whatever the tab."""

from ...sources.controls import Checkbox, Slider
from ...sources.source import HasControls
from ...state.viewer import ViewerState
from ..binding import imgui
from ..widgets import Ui

MOST_ROWS = 6
_LABEL_SHARE = 0.4


def _checkbox(ui: Ui, name: str, checkbox: Checkbox) -> None:
    clicked, value = imgui.checkbox(f"##{name}", checkbox.value)
    ui.mark(name)
    if clicked:
        checkbox.value = value


def _slider(ui: Ui, name: str, slider: Slider) -> None:
    # Over 0 to 1, since imgui's numbers have too little range and precision for some.
    share = (slider.value - slider.low) / (span := slider.high - slider.low)
    imgui.set_next_item_width(-1)
    if (moved := ui.slider(name, share, 0, 1, "")) != share:
        slider.value = min(slider.low + moved * span, slider.high)
    box, text = ui.controls[name], str(slider.value) if slider.is_whole else f"{slider.value:.4g}"
    ui.write(box.middle[0], box.middle[1] - imgui.get_font_size() / 2, text, align=0.5)


def draw_program_controls(ui: Ui, state: ViewerState) -> None:
    source = state.can(HasControls)
    if source is None or not (controls := list(source.controls.values())):
        return
    row_px = imgui.get_frame_height() + imgui.get_style().item_spacing[1]
    with imgui.begin_child("controls", 0, min(len(controls), MOST_ROWS + 0.5) * row_px, flags=imgui.WINDOW_NO_NAV):
        label_px = ui.room_px * _LABEL_SHARE
        for number, control in enumerate(controls, 1):
            imgui.align_text_to_frame_padding()
            ui.text(shown := ui.fitted(control.label, label_px - ui.px(6)))
            ui.tip(control.label * (shown != control.label))
            imgui.same_line(label_px)
            if isinstance(control, Slider):
                _slider(ui, f"control {number}", control)
            else:
                _checkbox(ui, f"control {number}", control)
