"""Says which channels of an EXR file a result replaces, and which are added."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...gpu.transfer import Image
from ..frame import Frame
from .aovs import roles
from .aovs.passes import PassKind, kind_of, passes_of
from .assembly import move_to_window
from .errors import ImageError
from .formats.exr_export import Plane
from .formats.image_file import ImageFile
from .formats.layers import Layer

NOISY_LAYER = "Noisy Image"  # Cycles' own name for it, so that other tools, and a second run, know what it is

_LIGHT_KINDS = (PassKind.LIGHT, PassKind.UNTEXTURED, PassKind.GROUP)

Planes = dict[int, dict[int, Plane]]  # by part and channel


@dataclass(frozen=True)
class _Component:
    pixels: Plane  # of three channels
    index: int | None  # None: their mean

    def __getitem__(self, rows: slice, /) -> Image:
        strip = self.pixels[rows]
        return strip.mean(axis=2, dtype=np.float64).astype(np.float32) if self.index is None else strip[..., self.index]


def input_layer(original: ImageFile, frame: Frame) -> Layer:
    layer = roles.choose_color(original.name, original.layers, frame.origin.roles.get("color"))
    window = original.parts[layer.part].data_window
    if (window.width, window.height) != (frame.width, frame.height):
        raise ImageError(f"{original.path} has changed size since it was read")
    return layer


def planes_of(layer: Layer, pixels: Plane) -> dict[int, Plane]:
    components = range(3) if len(layer.channels) == 3 else [None]
    return {channel: _Component(pixels, index) for channel, index in zip(layer.channels, components, strict=True)}


def put(planes: Planes, original: ImageFile, beauty: Layer, target: Layer, pixels: Plane) -> None:
    """`pixels` lie in the beauty's data window."""
    have, want = (original.parts[each.part].data_window for each in (beauty, target))
    placed = pixels if have == want else move_to_window(pixels[:], have, want)
    planes.setdefault(target.part, {}).update(planes_of(target, placed))


def exr_planes(original: ImageFile, frame: Frame, denoised: Image, alpha: Image | None) -> Planes:
    layer, planes = input_layer(original, frame), Planes()
    target = roles.export_target(original.layers, layer)
    put(planes, original, layer, target, denoised)
    if alpha is not None:
        everything = [*original.layers, *(other.alpha_layer(original.parts) for other in original.layers)]
        named = (other for other in everything if other and other.name == frame.origin.roles.get("alpha"))
        if alpha_target := target.alpha_layer(original.parts) or next(named, None):
            put(planes, original, layer, alpha_target, alpha[..., None])
    return planes


def layers_in(original: ImageFile, planes: Mapping[int, Mapping[int, Plane]]) -> set[str]:
    return {layer.name for layer in original.layers if layer.channels[0] in planes.get(layer.part, ())}


def leaves_light_noisy(original: ImageFile, denoised: set[str]) -> bool:
    """Whether a beauty is among these layers, and a light pass that makes it up is not."""
    layers = original.layers
    beauties = [layer for layer in layers if layer.name in denoised and kind_of(layers, layer) is PassKind.BEAUTY]
    passes = (each for beauty in beauties for each in passes_of(layers, beauty).items())
    return any(kind in _LIGHT_KINDS and layer.name not in denoised for layer, kind in passes)


def noisy_copy(original: ImageFile, layer: Layer) -> dict[str, int]:
    """The new channels that keep a beauty as it was. None if the file has such a layer already."""
    if roles.named_for(original.layers, layer.view, "noisy"):
        return {}
    part = original.parts[layer.part]
    view_layer = layer.view.removeprefix(layer.eye).lstrip(".")
    prefix = ".".join(filter(None, [view_layer, NOISY_LAYER, layer.eye * (layer.eye != part.eye)]))
    components = dict(zip("RGB" if len(layer.channels) == 3 else "Y", layer.channels, strict=True))
    components |= {} if layer.alpha is None else {"A": layer.alpha}
    return {f"{prefix}.{component}": channel for component, channel in components.items()}
