"""Lays a network's filters out for the C kernel."""

from dataclasses import dataclass

import numpy as np

from ..network import Layer, Network
from ..transfer import Image
from .binding import POSITIONS
from .memory import aligned_zeros, round_up

_FILTER_TRANSFORM = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
# What `spread_upsampled` in native/winograd.h leaves out at each of the six points.
_UPSAMPLED_FACTORS = np.array([1, 2, 0, 3, -1, 1])
_PAIRED_LANES = 16  # see `multiply_paired` in native/product.h


@dataclass(frozen=True)
class PackedLayer:
    weights: Image
    bias: Image


def _inputs_in_use(layer: Layer) -> np.ndarray:
    """(position, input): upsampled inputs are zero at 11 of the 36 positions."""
    in_use = np.ones((POSITIONS, layer.in_channels), bool)
    if layer.skip:
        in_use[:, : layer.source_channels] = np.outer(_UPSAMPLED_FACTORS, _UPSAMPLED_FACTORS).reshape(-1, 1) != 0
    return in_use


def product_multiply_adds_per_px(layer: Layer) -> float:
    """What is left of a layer's multiply-adds after the transform, for each pixel of the full-size image."""
    return int(_inputs_in_use(layer).sum()) * layer.out_channels / (16 << 2 * layer.level)


def _in_pairs(layer: Layer, transformed: np.ndarray, in_use: np.ndarray) -> np.ndarray:
    """Interleaves each two inputs' weights. A source or skip of odd width ends on a row of zeros."""
    parts = (layer.source_channels, layer.source_channels), (layer.skip_channels, layer.in_channels)
    odd_ends = np.array([end for width, end in parts if width % 2], int)
    in_use = np.insert(in_use, odd_ends, in_use[:, odd_ends - 1], axis=1)
    rows: np.ndarray = np.insert(transformed, odd_ends, 0, axis=1)[in_use]
    return rows.reshape(-1, 2, rows.shape[1]).transpose(0, 2, 1)


def _pack_winograd(layer: Layer, lanes: int) -> PackedLayer:
    taps = layer.weight.transpose(3, 2, 1, 0).reshape(9, -1)
    transformed = (np.kron(_FILTER_TRANSFORM, _FILTER_TRANSFORM) @ taps).reshape(POSITIONS, layer.in_channels, -1)
    if layer.skip:
        transformed[:, : layer.source_channels] *= np.outer(_UPSAMPLED_FACTORS, _UPSAMPLED_FACTORS).reshape(-1, 1, 1)
    outputs = round_up(layer.out_channels, lanes)
    transformed = np.pad(transformed, ((0, 0), (0, 0), (0, outputs - layer.out_channels)))
    in_use = _inputs_in_use(layer)
    rows = _in_pairs(layer, transformed, in_use) if lanes == outputs == _PAIRED_LANES else transformed[in_use]
    packed = PackedLayer(aligned_zeros(rows.size), aligned_zeros(outputs))
    packed.weights.reshape(rows.shape)[:] = rows
    packed.bias[: layer.out_channels] = layer.bias
    return packed


def _pack_narrow(layer: Layer, lanes: int) -> PackedLayer:
    padded = np.pad(layer.weight, ((0, 0), (0, -layer.in_channels % lanes), (0, 0), (0, 0)))
    packed = PackedLayer(aligned_zeros(padded.size), aligned_zeros(layer.out_channels * lanes))
    packed.weights[:] = padded.reshape(layer.out_channels, -1, lanes, 3, 3).transpose(1, 3, 4, 0, 2).ravel()
    packed.bias[::lanes] = layer.bias
    return packed


def pack_network(network: Network, lanes: int) -> dict[str, PackedLayer]:
    *wide, last = network.layers
    return {layer.name: _pack_winograd(layer, lanes) for layer in wide} | {last.name: _pack_narrow(last, lanes)}
