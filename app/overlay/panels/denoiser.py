"""Backend and quality, and the model and route that they led to."""

import imgui

from ...state.viewer import Kind, ViewerState
from .. import theme
from ..widgets import Ui

BACKENDS = ("auto", "cuda", "vulkan", "cpu")
QUALITIES = ("auto", "realtime", "fast", "balanced", "high")
_QUALITY_TIP = (
    "realtime is the built-in model; the others are Intel's. auto is balanced, or realtime for a live source on a CPU."
)


def draw_denoiser(ui: Ui, state: ViewerState) -> None:
    info = state.result.info if state.result else None
    width_px = ui.share_px(2)
    with ui.small():
        x, y = imgui.get_cursor_screen_pos()
        ui.write(x + width_px + imgui.get_style().item_spacing.x, y, "QUALITY", theme.MUTED)
        ui.text("BACKEND", theme.MUTED)
    imgui.set_next_item_width(width_px)
    shown = f"auto: {info.backend}" if info and state.backend == "auto" else state.backend
    index = ui.choice("backend", shown, BACKENDS, "auto prefers CUDA, then a Vulkan GPU, then the CPU.", state.backend)
    if index is not None:
        state.backend = BACKENDS[index]
    imgui.same_line()
    imgui.set_next_item_width(width_px)
    shown = state.quality or (f"auto: {info.quality}" if info else "auto")
    if (index := ui.choice("quality", shown, QUALITIES, _QUALITY_TIP, state.quality or "auto")) is not None:
        state.quality = QUALITIES[index] if index else None
    with ui.small():
        ui.text(f"{info.model} on {info.device_name}" if info else "No frame has been denoised yet.", theme.MUTED)
        if info and state.source_of(Kind.TRACER):
            ui.text(f"Frames: {state.transfer_path}", theme.MUTED, wrap=True)
        elif frame := state.host_frame:
            for role in ("albedo", "normal"):
                ui.text(f"{role.capitalize()}: {frame.origins.get(role, 'none')}", theme.MUTED, keep_end=True)
        if state.card_hint and not (info and info.backend == "cuda"):
            ui.text(state.card_hint, theme.WARNING, wrap=True)
        for notice in state.model_notices:
            ui.text(notice, theme.WARNING)
