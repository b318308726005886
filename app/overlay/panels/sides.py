"""Chooses what stands on the two sides of every layout."""

from ...state.actions import Action
from ...state.side_choice import SIDE_CHOICES, choose_side, side_choices
from ...state.viewer import ViewerState
from .. import theme
from ..widgets import Ui

_SAME_IMAGE = "the same image"
_LABELS = [choice.capitalize() for choice in SIDE_CHOICES]


def draw_sides(ui: Ui, state: ViewerState) -> None:
    images, against = state.images, state.compare.against
    if images.selected is None:
        return
    ui.heading("Sides")
    for side, (name, chosen) in enumerate(zip("AB", side_choices(state), strict=True)):
        ui.label(f"Side {name}")
        if (
            index := ui.choice(f"side {name}", chosen.capitalize(), _LABELS, "Noisy, or denoised at a quality")
        ) is not None:
            choose_side(state, side, SIDE_CHOICES[index])
    ui.label("Image B")
    labels = [
        _SAME_IMAGE,
        *(f"{number}  {images.label(image)}" for number, image in enumerate(images.open, 1)),
        "Open…",
    ]
    shown = labels[images.open.index(against.image) + 1] if against and not against.follows_a else _SAME_IMAGE
    index = ui.choice("against", shown, labels, "A is the selected image. Shift+1 to 9 put an image on side B.")
    if index == len(labels) - 1:
        state.window.dialog = Action.OPEN_AGAINST
    elif index is not None and labels[index] != shown:
        state.request(Action.SET_AGAINST, [None, *images.open][index])
    if against and against.result and (problem := state.sides[1].problem):
        ui.note(problem, theme.WARNING)
