"""The U-Net as a list of layers, built from the shapes in a weights file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..weights.errors import WeightsError
from .architectures import INPUT as INPUT
from .architectures import LARGE_UNET, UNET, Architecture

ALIGNMENT_PX = 16


@dataclass(frozen=True, eq=False)
class Layer:
    """A 3x3 convolution with zero padding 1, a bias and a ReLU. Its output tensor carries its name.

    With a `skip`, its input channels are the 2x nearest-neighbour upsampling of `source`, then the skip tensor.
    """

    name: str
    weight: NDArray[np.float32]  # (outputs, inputs, 3, 3)
    bias: NDArray[np.float32]
    source: str
    source_channels: int
    skip: str | None
    pool: bool  # 2x2 max after the ReLU
    level: int  # the convolution runs at the image's size over 2**level

    @property
    def out_channels(self) -> int:
        return int(self.weight.shape[0])

    @property
    def in_channels(self) -> int:
        return int(self.weight.shape[1])

    @property
    def skip_channels(self) -> int:
        return self.in_channels - self.source_channels

    @property
    def out_level(self) -> int:
        return self.level + self.pool

    @property
    def parameter_count(self) -> int:
        return self.weight.size + self.bias.size

    @property
    def multiply_adds_per_px(self) -> float:
        """Of the direct convolution, for each pixel of the full-size image."""
        return self.weight.size / (1 << 2 * self.level)


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    layers: tuple[Layer, ...]
    tile_overlap_px: int
    unused_tensors: tuple[str, ...] = ()  # those of its file that no layer reads

    @property
    def in_channels(self) -> int:
        return self.layers[0].in_channels

    @property
    def multiply_adds_per_px(self) -> float:
        return sum(layer.multiply_adds_per_px for layer in self.layers)

    def layer(self, name: str) -> Layer:
        for layer in self.layers:
            if layer.name == name:
                return layer
        raise ValueError(f"{self.name} has no layer {name!r}; it has {', '.join(layer.name for layer in self.layers)}")


def padded_px(size_px: int) -> int:
    return -(-size_px // ALIGNMENT_PX) * ALIGNMENT_PX


def _parameters(tensors: Mapping[str, NDArray[Any]], name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    try:
        weight, bias = (np.ascontiguousarray(tensors[f"{name}.{part}"], np.float32) for part in ("weight", "bias"))
    except KeyError as error:
        raise ValueError(f"it has no tensor {error}") from None
    if weight.shape[2:] != (3, 3) or bias.shape != weight.shape[:1]:
        raise ValueError(f"{name} is not a 3x3 convolution with a bias")
    if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
        raise ValueError(f"{name} holds NaN or infinity")
    return weight, bias


def _connect(tensors: Mapping[str, NDArray[Any]], architecture: Architecture) -> tuple[Layer, ...]:
    channels = {INPUT: _parameters(tensors, architecture.layers[0].name)[0].shape[1]}
    layers: list[Layer] = []
    source, level = INPUT, 0
    for conv in architecture.layers:
        weight, bias = _parameters(tensors, conv.name)
        level -= conv.skip is not None
        arriving = channels[source] + (channels[conv.skip] if conv.skip else 0)
        if weight.shape[1] != arriving:
            raise ValueError(f"{conv.name} takes {weight.shape[1]} channels but is given {arriving}")
        layer = Layer(conv.name, weight, bias, source, channels[source], conv.skip, conv.pool, level)
        layers.append(layer)
        source, level, channels[conv.name] = conv.name, layer.out_level, layer.out_channels
    if channels[INPUT] not in (3, 6, 9) or channels[source] != 3:
        raise ValueError(f"it maps {channels[INPUT]} channels to {channels[source]}, not 3, 6 or 9 to 3")
    return tuple(layers)


def build_network(tensors: Mapping[str, NDArray[Any]], name: str) -> Network:
    architecture = LARGE_UNET if "enc_conv1b.weight" in tensors else UNET
    try:
        layers = _connect(tensors, architecture)
    except ValueError as error:
        raise WeightsError(f"{name} is not a U-Net of OIDN's shape: {error}") from None
    used = {f"{layer.name}.{part}" for layer in layers for part in ("weight", "bias")}
    return Network(name, layers, architecture.tile_overlap_px, tuple(key for key in tensors if key not in used))
