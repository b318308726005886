"""Noisy or a quality, for each side. Choosing a quality for side A is all that it takes to compare two."""

from ...gpu.choices import QUALITIES
from .compare import Against
from .denoising import AUTO
from .viewer import ViewerState

NOISY = "noisy"
SIDE_CHOICES = (NOISY, AUTO, *QUALITIES)


def side_choices(state: ViewerState) -> tuple[str, str]:
    """For A and B: a quality, NOISY or AUTO."""
    against, quality = state.compare.against, state.denoising.quality or AUTO
    if against is None:
        return NOISY, quality
    return quality if against.a_is_denoised else NOISY, against.quality or quality if against.b_is_denoised else NOISY


def choose_side(state: ViewerState, index: int, choice: str) -> None:
    """The other side keeps what it shows, unless it is another image that has had no choice of its own."""
    compare, image = state.compare, state.images.selected
    if image is None:
        return
    a, b = (choice if side == index else was for side, was in enumerate(side_choices(state)))
    against = compare.against or Against(image, follows_a=True)
    if against.follows_a and a == NOISY and b != NOISY:
        compare.against, state.denoising.quality = None, None if b == AUTO else b
        return
    compare.against, against.a_is_denoised, against.b_is_denoised = against, a != NOISY, b != NOISY
    if b != NOISY and (index == 1 or against.follows_a):
        against.quality = b
    if a != NOISY:
        state.denoising.quality = None if a == AUTO else a
