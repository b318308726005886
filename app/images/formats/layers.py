"""Groups channels into layers, from their names alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Protocol

import numpy as np

from ....gpu.transfer import Image
from ...frame import Rect
from .color_tags import ColorTags

_TRIPLES = (("RGB", ("r", "g", "b")), ("RGB", ("red", "green", "blue")), ("XYZ", ("x", "y", "z")))
_ALPHAS = ("a", "alpha")
_RANK = re.compile(r"\d\d$")
_UNDOTTED_VECTOR = re.compile(r"(Ns|N|P)([xyz])")  # older pbrt


@dataclass(frozen=True)
class Part:
    """One header's worth of channels. Only EXR and TIFF have several."""

    channels: tuple[str, ...]
    data_window: Rect
    display_window: Rect
    name: str = ""
    eye: str = ""  # of a stereo pair; in a part with several, that of the channels which name none
    eyes: tuple[str, ...] = ()  # those that its channels may name
    integer: bool = False  # stored as integers that stand for [0, 1]
    straight_alpha: bool = False
    transfer: str = "hdr"
    lossy: str = ""  # the compression's name, if it loses detail
    pixel_aspect: float = 1.0
    wraps: str = ""
    tags: ColorTags = field(default_factory=ColorTags)
    fps: Fraction | None = None
    mattes: tuple[str, ...] = ()  # the names of the Cryptomattes that its header describes


@dataclass(frozen=True)
class Layer:
    name: str  # unique in its image
    view: str  # the view layer, "" if none
    label: str  # the name without the view layer, case-folded
    kind: str  # "RGB", "XYZ" or "grey"
    part: int
    channels: tuple[int, ...]  # three or one, counted within the part
    alpha: int | None = None
    eye: str = ""  # `view` starts with it
    is_matte: bool = False  # a header names it as a Cryptomatte's preview, or one of its ranks

    def alpha_layer(self, parts: Sequence[Part]) -> "Layer | None":
        if self.alpha is None:
            return None
        return Layer(parts[self.part].channels[self.alpha], self.view, "a", "grey", self.part, (self.alpha,))


class Layered(Protocol):
    """An image whose layers are decoded on demand: a file, or channels sent over the network."""

    name: str
    parts: list[Part]
    layers: list[Layer]

    def read(self, layers: Sequence[Layer]) -> list[Image]:
        """Each layer as stored, (H, W, 3) or (H, W, 1)."""


def as_three_channels(pixels: Image) -> Image:
    return pixels if pixels.shape[2] == 3 else np.repeat(pixels, 3, axis=2)


def find_layers(parts: Sequence[Part]) -> list[Layer]:
    """Every channel but a layer's alpha belongs to exactly one of the layers returned."""
    layers: dict[str, Layer] = {}
    mattes = {name for part in parts for name in part.mattes}
    for index, part in enumerate(parts):
        for layer in _layers_of_part(index, part, part.name if len(parts) > 1 else ""):
            name = f"{part.name}.{layer.name}" if layer.name in layers and part.name else layer.name
            while name in layers:
                name += f"#{index + 1}"
            layers[name] = replace(layer, name=name, is_matte=not mattes.isdisjoint([name, _RANK.sub("", name)]))
    return list(layers.values())


def _split(channel: str) -> tuple[str, str]:
    vector = _UNDOTTED_VECTOR.fullmatch(channel)
    prefix, _, component = (vector[1], "", vector[2]) if vector else channel.rpartition(".")
    return prefix, component.casefold()


def _layers_of_part(index: int, part: Part, part_name: str) -> list[Layer]:
    groups: dict[str, list[tuple[str, int]]] = {}
    for position, channel in enumerate(part.channels):
        prefix, component = _split(channel)
        groups.setdefault(prefix, []).append((component, position))

    layers = []
    for prefix, members in groups.items():
        found = _split_group(members)
        for order, (kind, channels, alpha) in enumerate(found):
            # Channels with no prefix go by their part's name; Blender's repeat it, so it is never prepended.
            name = prefix or part_name
            if kind == "grey" and (len(found) > 1 or not name):
                name = part.channels[channels[0]]
            elif order or not name:
                name = f"{name}.{kind}" if name else kind
            words = name.split(".")
            eye = next((word for word in reversed(words) if word in part.eyes), part.eye)
            if eye in words:
                words.remove(eye)
            view = ".".join(filter(None, [eye, *words[:-1]]))
            layers.append(Layer(name, view, (words or [kind])[-1].casefold(), kind, index, channels, alpha, eye))
    return layers


def _split_group(members: list[tuple[str, int]]) -> list[tuple[str, tuple[int, ...], int | None]]:
    """The (kind, channels, alpha) of each layer among channels that share a prefix."""
    first = dict(reversed(members))
    found: list[tuple[str, tuple[int, ...]]] = [
        (kind, tuple(first[component] for component in components))
        for kind, components in _TRIPLES
        if all(component in first for component in components)
    ]
    alpha = next((first[name] for name in _ALPHAS if name in first), None) if len(members) > 1 else None
    taken = {alpha, *(position for _, channels in found for position in channels)}
    # Luminance comes first among single channels, so that it gets the alpha.
    rest = sorted((component != "y", position) for component, position in members if position not in taken)
    found += [("grey", (position,)) for _, position in rest]
    return [(kind, channels, None if order else alpha) for order, (kind, channels) in enumerate(found)]
