"""Below the canvas: how to work the camera, the pixel probe, and what is shown."""

from ...sources.source import HasCamera, HasTimeline
from ...state.geometry import Box, panes
from ...state.inspection import Probe
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui
from .denoiser import BACKEND_NAMES

_PROBE_COLORS = {"noisy": theme.NOISY, "denoised": theme.ACCENT, "reference": theme.GOOD}
_PROBE_COLORS |= {"A": theme.NOISY, "B": theme.ACCENT}
_HINTS: dict[type, str] = {
    HasCamera: "Drop a render to open it · hold B for before · ? for help",
    HasTimeline: "Space plays · , and . step · ? for help",
}
_HINT = "Wheel to zoom · drag to pan · hold B for before · ? for help"
_CAMERA_HELP = {
    "Drag": "orbit",
    "Middle": "slide",
    "Wheel": "move in",
    "Right + WASDQE": "look, fly",
    "Double click": "focus",
    "Home": "frame",
    "Ctrl+wheel": "zoom",
}


def draw_camera_help(ui: Ui, box: Box) -> None:
    """It has a line of its own, since the probe takes the hint's place just when the mouse is on the picture."""
    if box.is_empty:
        return
    with ui.small():
        canvas, x, y = imgui.get_background_draw_list(), box.x + ui.px(10), box.middle[1] - imgui.get_font_size() / 2
        for how, what in _CAMERA_HELP.items():
            if x + ui.width_of(f"{how} {what}") > box.right:
                return
            x = ui.write(x, y, how, on=canvas) + ui.px(5)
            x = ui.write(x, y, what, theme.MUTED, on=canvas) + ui.px(18)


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
            model = f"{result.info.title} on {BACKEND_NAMES[result.info.backend]} · " if result.info else ""
            summary = f"{model}{result.frame.width}x{result.frame.height} · {shown[0].view_zoom:.0%}"
        tone, is_recording = state.view.tone, state.timing.recording_to or state.playback.exporting_to
        looks = [tone.channel.name.lower() * bool(tone.channel), "false colour" * tone.false_color]
        looks += [f"gamma {tone.gamma:g}" * (tone.gamma != 1), "recording" * bool(is_recording)]
        summary = " · ".join(filter(None, [*looks, summary]))
        summary_x = box.right - ui.px(10) - ui.width_of(summary)
        if state.inspection.probe:
            x = _probe(ui, state.inspection.probe, x, y)
        else:
            hint = next((text for protocol, text in _HINTS.items() if state.can(protocol)), _HINT)
            hint = hint if state.images.selected else "? for help"
            while hint and x + ui.width_of(hint) + ui.px(12) > summary_x:
                hint = hint.rpartition(" · ")[0]
            ui.write(x, y, hint, theme.MUTED)
        if x < summary_x:
            ui.write(summary_x, y, summary, theme.ERROR if is_recording else theme.MUTED)
