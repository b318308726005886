"""Backend, quality and the switches, and the model and route that they led to."""

from ....gpu import choices
from ...frame import GUIDES, Frame
from ...sources.source import Renders
from ...state import needs
from ...state.actions import Action
from ...state.commands import is_temporal
from ...state.denoising import AUTO
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui

BACKEND_NAMES = dict(zip(choices.BACKENDS, ("Auto", "CUDA", "Vulkan", "CPU"), strict=True))
_QUALITIES = (None, *choices.QUALITIES)
_QUALITY_TIP = (
    "Realtime is the built-in model, the next three are Intel's, and Best combines several. "
    "Auto is Best for files. A live source gets Balanced, or Realtime on a CPU."
)


def quality_choice(ui: Ui, state: ViewerState, name: str, automatic: str = "Auto") -> None:
    labels, chosen = [(quality or AUTO).capitalize() for quality in _QUALITIES], state.denoising.quality
    label = labels[_QUALITIES.index(chosen)]
    if (index := ui.choice(name, label if chosen else automatic, labels, _QUALITY_TIP, label)) is not None:
        state.denoising.quality = _QUALITIES[index]


def _choices(ui: Ui, state: ViewerState) -> None:
    info, chosen = state.result.info if state.result else None, state.denoising
    ui.label("Quality", ui.room_px * 0.41, is_tight=True)
    quality_choice(ui, state, "quality", f"Auto: {info.title}" if info else "Auto")
    imgui.same_line()
    ui.label("on", is_tight=True)
    label = BACKEND_NAMES[chosen.backend]
    shown = f"Auto: {BACKEND_NAMES[info.backend]}" if info and chosen.backend == AUTO else label
    tip = "Where the network runs. Auto prefers CUDA, then a Vulkan GPU, then the CPU."
    if (index := ui.choice("backend", shown, list(BACKEND_NAMES.values()), tip, label)) is not None:
        chosen.backend = choices.BACKENDS[index]


def _switches(ui: Ui, state: ViewerState) -> None:
    chosen, window, why_not = state.denoising, state.window, needs.neighbours(state)
    was_on, tip = is_temporal(state) and not why_not, "Blend with other frames, so that nothing flickers (T)"
    if ui.checkbox("Temporal", was_on, tip, why_not) != was_on:
        chosen.temporal = not was_on
    imgui.same_line(spacing=ui.px(14))
    why_not, info = needs.choice_of_prefilter(state), state.result.info if state.result else None
    was_on = bool(info and info.quality in needs.PREFILTERING) if why_not else chosen.prefilter
    if ui.checkbox("Prefilter", was_on, "Denoise the albedo and the normal first", why_not) != was_on:
        chosen.prefilter = not was_on
    imgui.same_line(spacing=ui.px(14))
    window.vsync = ui.checkbox("Vsync", window.vsync, "Wait for the screen. Turn it off to measure.")


def _guide_origin(frame: Frame, role: str) -> str:
    unused = " (not used)" * (role in frame.buffers and role not in frame.guides)
    return f"{role.capitalize()}: {frame.origin.roles.get(role, 'none')}{unused}"


def draw_denoiser(ui: Ui, state: ViewerState) -> None:
    _choices(ui, state)
    _switches(ui, state)
    info, frame, hint = state.result.info if state.result else None, state.frame, state.denoising.gpu_hint
    with ui.small():
        if frame and frame.is_data:
            ui.text("It holds only mattes or other data, so it is shown as it is.", theme.MUTED, wrap=True)
            return
        if frame and (model := frame.origin.denoised_with):
            ui.text("Already denoised, so it is shown as it is.", theme.GOOD, wrap=True)
            ui.tip(f"With {model}")
            return
        ui.text(info.device_name if info else "No frame has been denoised yet.", theme.MUTED, wrap=True)
        ui.tip(f"Weights: {info.model}" if info else "")
        if info and state.can(Renders):
            ui.text(f"Frames: {state.denoising.route}", theme.MUTED, wrap=True)
        elif frame:
            ui.text(f"Guides: {' and '.join(frame.guides) or 'none'}", theme.MUTED)
            ui.tip("\n".join(_guide_origin(frame, role) for role in GUIDES))
        if hint and not (info and info.backend == "cuda"):
            ui.text(hint, theme.WARNING, wrap=True)
        for notice in (*info.notices, *info.notes) if info else ():
            ui.text(notice, theme.WARNING, wrap=True)
    if (
        info
        and info.missing_models
        and not state.denoising.offer
        and ui.button("Get Intel's weights…", "For a better picture")
    ):
        state.request(Action.OFFER_WEIGHTS, info.missing_models)
