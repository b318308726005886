"""Decides what each layer is, which guides suit it and which may add up to the beauty, by the rules in names.toml."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from ...frame import ColorKind, Frame
from ..formats.layers import Layer
from . import roles
from .names import PASS_SUMS, PASS_TERMS, is_named, layer_names

WHITE = "white"


class PassKind(StrEnum):
    BEAUTY = "beauty"
    GUIDE = "guide"
    LIGHT = "light"  # it holds the texture, so the real albedo guides it
    UNTEXTURED = "untextured light"  # the texture is divided out, and an albedo would print it back in
    CATCHER = "shadow catcher"
    COLOR = "colour"
    EMISSION = "emission"  # seen directly, so no guide describes it
    GROUP = "light group"
    DATA = "data"
    UNKNOWN = "unknown"


DENOISED_KINDS = frozenset(PassKind) - {PassKind.BEAUTY, PassKind.GUIDE, PassKind.DATA, PassKind.UNKNOWN}
_NAMED_KINDS = (PassKind.DATA, PassKind.CATCHER, PassKind.GROUP, PassKind.EMISSION, PassKind.LIGHT)


@dataclass(frozen=True)
class Term:
    """A part of the beauty: some light, times a colour pass if the texture was divided out."""

    light: Layer
    color: Layer | None = None


def _products(layers: Sequence[Layer]) -> list[Term]:
    """A colour pass may be missing, and then its light is in no sum."""
    labelled = {layer.label: layer for layer in layers if layer.kind == "RGB"}
    return [Term(labelled[light], labelled.get(color)) for light, color in PASS_TERMS.items() if light in labelled]


def kind_of(layers: Sequence[Layer], layer: Layer) -> PassKind:
    beside = [other for other in layers if other.view == layer.view]
    present = {other.label for other in beside}
    if layer in (roles.named_for(beside, layer.view, role) for role in ("noisy", "color")):
        return PassKind.BEAUTY
    if layer.kind == "RGB" and (layer.label in PASS_TERMS or layer.label in PASS_TERMS.values()):
        return PassKind.UNTEXTURED if layer.label in PASS_TERMS else PassKind.COLOR
    if any(layer.label in layer_names(role, present) for role in ("albedo", "normal")):
        return PassKind.GUIDE
    if layer.kind != "RGB" or roles.is_data(layers, layer):
        return PassKind.DATA
    return next((kind for kind in _NAMED_KINDS if is_named(layer.label, kind)), PassKind.UNKNOWN)


def passes_of(layers: Sequence[Layer], beauty: Layer) -> dict[Layer, PassKind]:
    """The other layers of a beauty's view layer and eye."""
    kinds = {layer: kind_of(layers, layer) for layer in layers if layer.view == beauty.view and layer != beauty}
    return {layer: kind for layer, kind in kinds.items() if kind is not PassKind.BEAUTY}


def possible_sums(kinds: dict[Layer, PassKind]) -> list[list[Term]]:
    """Sets of these layers that may each add up to the beauty. Whether one does, only its pixels can tell."""

    def plain(*wanted: PassKind) -> list[Term]:
        return [Term(layer) for layer, kind in kinds.items() if kind in wanted]

    emitted, lights = plain(PassKind.EMISSION), plain(PassKind.LIGHT)
    products = [term for term in _products(list(kinds)) if term.color]
    if any(kind is PassKind.UNTEXTURED for kind in kinds.values()):
        sums = [products + lights + emitted] if products else []
    else:
        listed = ([term for term in lights if pattern.fullmatch(term.light.label)] for pattern in PASS_SUMS)
        sums = [terms + emitted for terms in listed if terms]
    sums += [plain(PassKind.GROUP), plain(PassKind.UNKNOWN), plain(PassKind.UNKNOWN, PassKind.LIGHT, PassKind.EMISSION)]
    return [list(terms) for terms in dict.fromkeys(map(tuple, sums)) if len(terms) > 1 or (terms and terms[0].color)]


def guided_as(frame: Frame, kind: PassKind) -> Frame:
    """`frame` has the pass as its colour, and the beauty's guides."""
    if kind in (PassKind.UNTEXTURED, PassKind.CATCHER) and "normal" in frame.buffers:
        white = np.broadcast_to(np.float32(1), frame.color.shape)
        useless = tuple(role for role in frame.diagnosis.useless_guides if role != "albedo")
        frame = frame.with_arrays(albedo=white).with_roles(albedo=WHITE).with_diagnosis(useless_guides=useless)
        return replace(frame, kind=ColorKind.UNTEXTURED)
    if kind in (PassKind.UNTEXTURED, PassKind.CATCHER, PassKind.COLOR, PassKind.EMISSION):
        frame = frame.with_arrays(albedo=None, normal=None).with_roles(albedo=None, normal=None)
        return replace(frame, kind=ColorKind.ALBEDO if kind is PassKind.COLOR else ColorKind.LIGHT)
    return frame
