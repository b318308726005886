"""Backend, quality and the switches, and the model and route that they led to."""

from ....gpu import choices
from ...sources.source import Renders
from ...state.commands import is_temporal
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui

QUALITIES = ("auto", *choices.QUALITIES)
_QUALITY_TIP = (
    "realtime is the built-in model, the next three are Intel's, and best combines several. "
    "auto is best for files. A live source gets balanced, or realtime on a CPU."
)


def choose_quality(state: ViewerState, name: str) -> None:
    state.denoising.choose_quality(None if name == "auto" else name)


def _choices(ui: Ui, state: ViewerState) -> None:
    info, chosen, width_px = state.result.info if state.result else None, state.denoising, ui.share_px(2)
    imgui.set_next_item_width(width_px)
    shown = f"auto: {info.backend}" if info and chosen.backend == "auto" else chosen.backend
    tip = "The backend. auto prefers CUDA, then a Vulkan GPU, then the CPU."
    if (index := ui.choice("backend", shown, choices.BACKENDS, tip, chosen.backend)) is not None:
        chosen.backend = choices.BACKENDS[index]
    imgui.same_line()
    imgui.set_next_item_width(width_px)
    shown = chosen.quality or (f"auto: {info.quality}" if info else "auto")
    if (index := ui.choice("quality", shown, QUALITIES, _QUALITY_TIP, chosen.quality or "auto")) is not None:
        choose_quality(state, QUALITIES[index])


def _switches(ui: Ui, state: ViewerState) -> None:
    chosen, window, was_temporal = state.denoising, state.window, is_temporal(state)
    if ui.checkbox("Temporal", was_temporal, "Blend with other frames, so that nothing flickers (T)") != was_temporal:
        chosen.temporal = not was_temporal
    imgui.same_line(spacing=ui.px(14))
    chosen.prefilter = ui.checkbox("Prefilter", chosen.prefilter, "Denoise the albedo and the normal first")
    imgui.same_line(spacing=ui.px(14))
    window.vsync = ui.checkbox("Vsync", window.vsync, "Wait for the screen. Turn it off to measure.")


def draw_denoiser(ui: Ui, state: ViewerState) -> None:
    _choices(ui, state)
    _switches(ui, state)
    info, frame, hint = state.result.info if state.result else None, state.frame, state.denoising.gpu_hint
    with ui.small():
        if frame and frame.is_data:
            ui.text("It holds only mattes or other data, so it is shown as it is.", theme.MUTED, wrap=True)
            return
        if frame and (model := frame.origin.denoised_with):
            ui.text(f"Already denoised with {model}, so it is shown as it is.", theme.GOOD, wrap=True)
            return
        ui.text(f"{info.model} on {info.device_name}" if info else "No frame has been denoised yet.", theme.MUTED)
        if info and state.can(Renders):
            ui.text(f"Frames: {state.denoising.route}", theme.MUTED, wrap=True)
        elif frame:
            for role in ("albedo", "normal"):
                unused = " (not used)" * (role in frame.buffers and role not in frame.guides)
                ui.text(
                    f"{role.capitalize()}: {frame.origin.roles.get(role, 'none')}{unused}", theme.MUTED, keep_end=True
                )
        if hint and not (info and info.backend == "cuda"):
            ui.text(hint, theme.WARNING, wrap=True)
        for notice in (*info.notices, *info.notes) if info else ():
            ui.text(notice, theme.WARNING)
