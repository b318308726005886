"""Frames from named channels already in memory, with the same choices as for a file."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...gpu.transfer import Image
from ..frame import Frame, Rect
from . import roles
from .assembly import assemble
from .errors import ImageError
from .layers import Layer, Part, as_three_channels, find_layers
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


def frame_from_channels(name: str, channels: Mapping[str, Image], options: ReadOptions = AUTOMATIC) -> Frame:
    """Each channel is (H, W). The frame holds copies, so the caller may go on writing to them."""
    return assemble(_Channels(name, channels), options)


def layer_from_channels(name: str, channels: Mapping[str, Image], layer: str) -> Image:
    """Any of `Frame.layers`, as (H, W, 3)."""
    image = _Channels(name, channels)
    return as_three_channels(image.read([roles.choose_color(name, image.layers, layer)])[0])
