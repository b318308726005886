"""What each pane of a layout shows, and the pictures that go into it."""

from dataclasses import dataclass
from enum import Enum, auto

from ..frame import Frame
from ..picture import Picture
from .compare import Side
from .inspection import SIGNED_SPAN, Span
from .view import Coloring, Layout
from .viewer import ViewerState


class Content(Enum):
    A = auto()  # the noisy picture, unless the user has chosen a side B
    B = auto()
    ALBEDO = auto()
    NORMAL = auto()
    DIFFERENCE = auto()
    REFERENCE = auto()
    A_ERROR = auto()
    B_ERROR = auto()
    REJECTED = auto()
    LAYER = auto()
    FEATURES = auto()


@dataclass(frozen=True)
class Layers:
    coloring: Coloring
    picture: Picture | None
    frame: Frame | None = None  # says how the picture is encoded
    other: Side | None = None  # what a difference takes away
    span: Span = SIGNED_SPAN  # the values that RANGE shows as black and white


GUIDE_OF = {Content.ALBEDO: "albedo", Content.NORMAL: "normal"}
SIDES = (Content.A, Content.B)
ERRORS = (Content.A_ERROR, Content.B_ERROR)
_CONTENTS = {
    Layout.SPLIT: SIDES,
    Layout.SIDE_BY_SIDE: SIDES,
    Layout.NOISY: (Content.A,),
    Layout.DENOISED: (Content.B,),
    Layout.DIFFERENCE: (Content.DIFFERENCE,),
    Layout.GRID: (*SIDES, Content.ALBEDO, Content.NORMAL),
    Layout.HISTORY: (Content.B, Content.REJECTED),
}
_FLIPPED = {Content.A: Content.B, Content.B: Content.A}


def shown_contents(state: ViewerState) -> tuple[Content, ...]:
    view, compare = state.view, state.compare
    if state.inspection.network_layer and state.inspection.features:
        return (Content.FEATURES,)
    if (shown := state.shown_pass) and not shown.is_denoised:
        # It has no second half of its own, so the picture is set beside it.
        is_beside = view.layout in (Layout.SPLIT, Layout.SIDE_BY_SIDE) and not view.flipped
        return (Content.LAYER, Content.B) if is_beside else (Content.LAYER,)
    contents = _CONTENTS[view.layout]
    if view.layout is Layout.HISTORY and compare.against:
        contents = (Content.A, Content.REJECTED)
    keeps_panes = view.layout in (Layout.SIDE_BY_SIDE, Layout.GRID, Layout.HISTORY)
    if compare.peek_reference and state.usable_reference:
        peeked = tuple(Content.REFERENCE if content in SIDES else content for content in contents)
        return peeked if keeps_panes else (Content.REFERENCE,)
    if view.flipped:
        swaps = keeps_panes or view.layout is Layout.NOISY
        contents = tuple(_FLIPPED.get(content, content) for content in contents) if swaps else (Content.A,)
    a, b = state.scores
    if compare.error_map and a and a.error_map:
        # With no reference there is one map, of A against B.
        errors = dict(zip(SIDES, ERRORS, strict=True)) if b else {contents[0]: Content.A_ERROR}
        return tuple(errors.get(content, content) for content in contents)
    return contents


def layers_of(state: ViewerState, content: Content) -> Layers:
    result, reference, features = state.result, state.usable_reference, state.inspection.features
    assert result is not None
    a, b = state.sides
    match content:
        case Content.A | Content.B:
            side = a if content is Content.A else b
            return Layers(Coloring.LIGHT, side.picture, side.frame)
        case Content.ALBEDO:
            return Layers(Coloring.DATA, result.frame.buffers.get("albedo"))
        case Content.NORMAL:
            return Layers(Coloring.RANGE, result.frame.buffers.get("normal"))
        case Content.DIFFERENCE:
            return Layers(Coloring.DIFFERENCE, b.picture if a.is_ready and b.is_ready else None, b.frame, a)
        case Content.REFERENCE if reference:
            return Layers(Coloring.LIGHT, reference.buffers["color"], reference)
        case Content.A_ERROR | Content.B_ERROR:
            scores = state.scores[ERRORS.index(content)]
            return Layers(Coloring.HEAT, scores.error_map if scores else None)
        case Content.REJECTED:
            return Layers(Coloring.HEAT, result.rejected)
        case Content.FEATURES if features:
            return Layers(Coloring.HEAT, features.picture)
    shown = state.shown_pass
    assert shown is not None
    frame = shown.result.frame if shown.result and shown.coloring is Coloring.LIGHT else None
    return Layers(shown.coloring, state.layer_picture, frame, span=shown.span)
