"""Frames from named channels or arrays already in memory, with the same choices as for a file."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from ...gpu.arrays import as_array, as_three_equal_channels, checked_input, own_copy, own_plane
from ...gpu.transfer import Image
from ..frame import Frame, Origin, Rect
from ..picture import picture_of, pictures
from .aovs import roles
from .aovs.names import CYCLES_MOTION, MOTION_NAMES
from .aovs.passes import PassKind
from .assembly import assemble, pass_frame
from .diagnosis.checks import diagnose
from .errors import ImageError
from .formats.layers import Layer, Part, find_layers
from .options import AUTOMATIC, ReadOptions


class _Channels:
    def __init__(self, name: str, channels: Mapping[str, Image]) -> None:
        self._planes = list(channels.values())
        shapes = {plane.shape for plane in self._planes}
        if len(shapes) != 1 or self._planes[0].ndim != 2 or not self._planes[0].size:
            raise ImageError(f"{name} needs at least one channel, and all of one size")
        height, width = shapes.pop()
        window = Rect(0, 0, width, height)
        self.name = name
        self.parts = [Part(tuple(channels), window, window)]
        self.layers = find_layers(self.parts)

    def read(self, layers: Sequence[Layer]) -> list[Image]:
        return [np.stack([self._planes[index] for index in layer.channels], 2, dtype=np.float32) for layer in layers]


def frame_from_channels(
    name: str, channels: Mapping[str, Image], options: ReadOptions = AUTOMATIC, *, diagnosed: bool = True
) -> Frame:
    """Each channel is (H, W). The frame holds copies, so the caller may go on writing to them."""
    image = _Channels(name, channels)
    frame = assemble(image, options)
    color = roles.choose_color(name, image.layers, frame.origin.roles["color"])
    if found := motion_in(channels, roles.guide_view(image.layers, color)):
        frame = frame.with_arrays(motion=found[1]).with_roles(motion=found[0])
    return diagnose(frame, signed=options.signed) if diagnosed else frame


def motion_in(channels: Mapping[str, Image], view: str) -> tuple[str, Image] | None:
    """The name and pixels of the view layer's motion vectors. They have two channels, so they are no `Layer`."""
    named = {name.casefold(): name for name in channels}
    for label, (first, second) in product(MOTION_NAMES, (("x", "y"), ("r", "g"), ("u", "v"))):
        prefix = f"{view}.{label}".lstrip(".").casefold()
        x, y = named.get(f"{prefix}.{first}"), named.get(f"{prefix}.{second}")
        if x and y:
            motion = np.stack([channels[x], channels[y]], 2, dtype=np.float32)
            if label == CYCLES_MOTION:
                motion[..., 1] *= -1
            return x.rpartition(".")[0], motion
    return None


def frame_from_arrays(
    name: str,
    color: Any,
    albedo: Any = None,
    normal: Any = None,
    motion: Any = None,
    depth: Any = None,
    layers: Mapping[str, Any] | None = None,
) -> Frame:
    """A caller's linear HDR arrays or tensors, checked as `Denoiser` checks them, and not diagnosed.

    The frame holds float32 copies, on the GPU if that is where they were, so the caller may go on writing to them.
    """
    color = as_array("color", color)
    given = {"color": color, "albedo": albedo, "normal": normal, "motion": motion}
    arrays = {
        role: own_copy(checked_input(role, as_array(role, value), color, channels=2 if role == "motion" else 3))
        for role, value in given.items()
        if value is not None
    }
    if depth is not None:
        arrays["depth"] = own_plane("depth", as_array("depth", depth), color)
    if not isinstance(layers := {} if layers is None else layers, Mapping):
        raise TypeError(f"layers must be a dict of pictures by name, not {type(layers).__name__}")
    extras = {label: picture_of(_layer(label, value, color)) for label, value in layers.items() if value is not None}
    return Frame(name, pictures(**arrays), origin=Origin({role: role for role in arrays}), extras=extras)


def _layer(label: str, value: Any, color: Any) -> Any:
    if not isinstance(label, str):
        raise TypeError(f"a layer's name must be text, not {label!r}")
    array = as_array(name := f"layers[{label!r}]", value)
    return own_copy(checked_input(name, as_three_equal_channels(array), color))


def pass_from_channels(channels: Mapping[str, Image], beauty: Frame, layer: str) -> tuple[Frame, PassKind]:
    return pass_frame(_Channels(beauty.name, channels), beauty, layer)
