"""Chooses what stands on the two sides of every layout."""

from ...state.actions import Action
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui
from .denoiser import QUALITIES, choose_quality

_NO_B = "A, denoised"
_NOISY = "noisy"


def draw_sides(ui: Ui, state: ViewerState) -> None:
    images, against = state.images, state.compare.against
    ui.heading("Sides")
    ui.label("B")
    labels = [_NO_B, *(f"{number}  {images.label(image)}" for number, image in enumerate(images.open, 1)), "Open…"]
    shown = labels[images.open.index(against.image) + 1] if against else _NO_B
    index = ui.choice("against", shown, labels, "A is the selected image. Shift+1 to 9 put an image on side B.")
    if index == len(labels) - 1:
        state.window.dialog = Action.OPEN_AGAINST
    elif index is not None:
        state.request(Action.SET_AGAINST, [None, *images.open][index])
    if against is None:
        return
    ui.label("Show")
    width_px, quality = ui.share_px(2), state.denoising.quality or "auto"
    imgui.set_next_item_width(width_px)
    options, chosen = [_NOISY, *QUALITIES], quality if against.a_is_denoised else _NOISY
    if (index := ui.choice("side A", f"A: {chosen}", options, "Noisy, or denoised at a quality", chosen)) is not None:
        against.a_is_denoised = index > 0
        if index:
            choose_quality(state, options[index])
    imgui.same_line()
    imgui.set_next_item_width(width_px)
    options, chosen = [_NOISY, "as A", *QUALITIES[1:]], against.quality or "as A" if against.b_is_denoised else _NOISY
    if (index := ui.choice("side B", f"B: {chosen}", options, "Noisy, or denoised at a quality", chosen)) is not None:
        against.b_is_denoised, against.quality = index > 0, options[index] if index > 1 else None
    if (problem := state.sides[1].problem) and against.result:
        ui.note(problem, theme.WARNING)
