"""Decides from their names which layers are the colour and the guides."""

from collections.abc import Sequence

from ..errors import ImageError, MissingLayerError
from ..formats.labels import Labels
from ..formats.layers import Layer
from .names import NEVER_GUESSED, is_named, layer_names

_BEAUTY = ("noisy", "color")
_GUIDES = ("albedo", "second_albedo", "normal")


def named_for(layers: Sequence[Layer], view: str, *roles: str) -> Layer | None:
    """The best-named layer of one view layer, trying the roles in turn."""
    labelled = {layer.label: layer for layer in reversed(layers) if layer.view == view}
    for role in roles:
        for name in layer_names(role, labelled):
            layer = labelled.get(name)
            if layer and not (role == "normal" and layer.kind == "grey"):
                return layer
    return None


def _views(layers: Sequence[Layer]) -> list[str]:
    return list(dict.fromkeys(layer.view for layer in sorted(layers, key=lambda layer: (layer.part, layer.view))))


def beauties(layers: Sequence[Layer], *, noisy: bool = True) -> list[Layer]:
    """Each view layer's colour by name; those that have guides come first."""
    found = (named_for(layers, view, *(_BEAUTY if noisy else _BEAUTY[::-1])) for view in _views(layers))
    return sorted(filter(None, found), key=lambda layer: named_for(layers, layer.view, *_GUIDES) is None)


def other_eyes(layers: Sequence[Layer], layer: Layer) -> list[Layer]:
    def place(each: Layer) -> tuple[str, str]:
        return each.view.removeprefix(each.eye), each.label

    return [other for other in layers if other.eye != layer.eye and other.eye and place(other) == place(layer)]


def choose_color(image_name: str, layers: Sequence[Layer], wanted: str | None, *, noisy: bool = True) -> Layer:
    """With noisy=False, the renderer's own result is preferred to its noisy input."""
    if not layers:
        raise ImageError(f"{image_name} has no channels")
    named = beauties(layers, noisy=noisy)
    if wanted is None:
        return named[0] if named else min(layers, key=lambda layer: _unlikeliness_as_color(layers, layer))
    # A view layer's name stands for its beauty layer.
    layer = lookup(layers, wanted, named[0].view if named else "") or next(
        (layer for layer in named if layer.view and layer.view.casefold() == wanted.casefold()), None
    )
    if layer is None:
        raise no_such_layer(image_name, layers, wanted, "color")
    return layer


def _unlikeliness_as_color(layers: Sequence[Layer], layer: Layer) -> tuple[bool, int]:
    return is_data(layers, layer), ("RGB", "grey", "XYZ").index(layer.kind)


def is_data(layers: Sequence[Layer], layer: Layer) -> bool:
    """Whether the name says that this is a guide, or something else that holds no noisy light."""
    return _is_guide(layers, layer) or layer.label in NEVER_GUESSED or is_matte_or_geometry(layers, layer)


def _is_guide(layers: Sequence[Layer], layer: Layer) -> bool:
    present = {other.label for other in layers if other.view == layer.view}
    return any(layer.label in layer_names(role, present) for role in _GUIDES)


def is_matte_or_geometry(layers: Sequence[Layer], layer: Layer) -> bool:
    """Such as a Cryptomatte, IDs or depth: values that a denoiser would only spoil."""
    is_named_so = is_named(layer.label, "data") and not (is_noisy_copy(layer) or _is_guide(layers, layer))
    return layer.is_matte or is_named_so


def is_noisy_copy(layer: Layer) -> bool:
    return layer.label in layer_names("noisy", ())


def guide_view(layers: Sequence[Layer], color: Layer) -> str:
    """The colour's own view layer; for bare channels, also the only other one, if that has no colour of its own."""
    if color.view or named_for(layers, "", *_GUIDES):
        return color.view
    others = [view for view in _views(layers) if named_for(layers, view, *_GUIDES)]
    return others[0] if len(others) == 1 and not named_for(layers, others[0], *_BEAUTY) else ""


def export_target(layers: Sequence[Layer], color: Layer) -> Layer:
    """The layer that the result replaces: the beauty layer, where the input was the renderer's noisy copy of it."""
    if is_noisy_copy(color):
        return named_for(layers, color.view, "color") or color
    return color


def lookup(layers: Sequence[Layer], wanted: str, view: str) -> Layer | None:
    """A layer by its full name, or by its name without the view layer."""
    folded = wanted.casefold()
    short = [layer for layer in layers if layer.label == folded]
    candidates = (
        [layer for layer in layers if layer.name == wanted]
        or [layer for layer in layers if layer.name.casefold() == folded]
        or [layer for layer in short if layer.view == view]
        or (short if len(short) == 1 else [])
    )
    return candidates[0] if candidates else None


def no_such_layer(image_name: str, layers: Sequence[Layer], wanted: str, role: str) -> MissingLayerError:
    what = "is neither a file nor a layer of" if role in _GUIDES else "is not a layer of"
    names = ", ".join(repr(layer.name) for layer in layers)
    return MissingLayerError(f"{wanted!r} {what} {image_name}, which has {names}", role)


def denoised_layers(layers: Sequence[Layer], labels: Labels | None) -> frozenset[str]:
    """Where a file's labels do not list them, any but a noisy copy may have been denoised."""
    if not (labels and labels.model):
        return frozenset()
    return labels.layer_names or frozenset(layer.name for layer in layers if not is_noisy_copy(layer))
