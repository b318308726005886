"""Below the canvas: warnings and messages, then the pixel probe and what is shown."""

import imgui

from ...state.geometry import NOTE_PX, Box, panes
from ...state.viewer import Kind, Probe, ViewerState
from .. import theme
from ..theme import Color, packed
from ..widgets import Ui

_PROBE_COLORS = {"noisy": theme.NOISY, "denoised": theme.ACCENT, "reference": theme.GOOD}
_HINTS = {
    Kind.TRACER: "Right-drag to orbit · drop a render to open it · ? for help",
    Kind.SEQUENCE: "Space plays · , and . step · ? for help",
}
_HINT = "Wheel to zoom · drag to pan · hold B for before · ? for help"


def _note(ui: Ui, box: Box, line: int, text: str, color: Color, tip: str) -> bool:
    top, height_px, canvas = box.y + line * ui.px(NOTE_PX), ui.px(NOTE_PX), imgui.get_window_draw_list()
    imgui.set_cursor_screen_pos((box.x, top))
    clicked = imgui.invisible_button(f"note {line}", box.width, height_px)
    ui.mark(f"note {line}")
    ui.tip(tip)
    canvas.add_rect_filled(box.x, top, box.right, top + height_px - 1, packed(color, 0.12))
    y = top + (height_px - imgui.get_font_size()) / 2
    ui.write(box.x + ui.px(10), y, ui.fitted(text, box.width - ui.px(20)), color)
    return bool(clicked)


def draw_notes(ui: Ui, state: ViewerState, box: Box) -> None:
    if box.is_empty:
        return
    with imgui.styled(imgui.STYLE_WINDOW_PADDING, (0, 0)), ui.panel("notes", box):
        imgui.push_style_var(imgui.STYLE_WINDOW_PADDING, (ui.px(10), ui.px(8)))
        with ui.small():
            messages, frame = list(state.messages), state.host_frame
            for line, message in enumerate(messages):
                color = theme.ERROR if message.is_error else theme.TEXT
                if _note(ui, box, line, message.text, color, f"{message.text}\nClick to dismiss."):
                    state.messages.remove(message)
            if frame and frame.warnings:
                count = f"{len(frame.warnings)} warnings: " if len(frame.warnings) > 1 else ""
                if _note(ui, box, len(messages), count + frame.warnings[0], theme.WARNING, "\n".join(frame.warnings)):
                    state.tab = "Source"
        imgui.pop_style_var()


def _probe(ui: Ui, probe: Probe, x: float, y: float) -> float:
    x = max(ui.write(x, y, f"{probe.x}, {probe.y}") + ui.px(12), x + ui.px(76))
    for name, values in probe.values.items():
        x = ui.write(x, y, name, _PROBE_COLORS.get(name, theme.MUTED)) + ui.px(6)
        end = ui.write(x, y, "  ".join(f"{value:.4g}" for value in values))
        # Fixed columns, so that the labels hold still as the pointer moves.
        x = max(end + ui.px(12), x + ui.px(52) * len(values) + ui.px(6))
    return x


def draw_status(ui: Ui, state: ViewerState, box: Box) -> None:
    canvas = imgui.get_background_draw_list()
    canvas.add_line(box.x, box.y, box.right, box.y, packed(theme.LINE))
    with ui.panel("status", box), ui.small():
        x, y = box.x + ui.px(10), box.middle[1] - imgui.get_font_size() / 2
        result, shown = state.result, panes(state)
        summary = ""
        if result and shown:
            model = f"{result.info.model} on {result.info.backend} · " if result.info else ""
            summary = f"{model}{result.frame.width}x{result.frame.height} · {shown[0].zoom:.0%}"
        summary = f"recording · {summary}" if state.recording_to else summary
        summary_x = box.right - ui.px(10) - ui.width_of(summary)
        if state.probe:
            x = _probe(ui, state.probe, x, y)
        else:
            hint = _HINTS.get(state.selected.kind, _HINT) if state.selected else "? for help"
            ui.write(x, y, ui.fitted(hint, summary_x - x - ui.px(12)), theme.MUTED)
        if x < summary_x:
            ui.write(summary_x, y, summary, theme.ERROR if state.recording_to else theme.MUTED)
