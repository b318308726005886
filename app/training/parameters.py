"""The models' widths, and the form in which their parameters are trained."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...gpu.architectures import INPUT, UNET
from ...gpu.network import build_network
from ...gpu.transfer import Image
from ...weights.errors import GrainlessError
from ...weights.tza import Tensors, read_tza

INPUT_CHANNELS = 9
Widths = Mapping[str, int]
_NAMES = [layer.name for layer in UNET.layers]
# Multiples of 16 fill the CPU kernel's vectors. A full-resolution layer costs 256 times one at the bottom.
WIDTHS: Widths = dict(zip(_NAMES, (16, 16, 32, 32, 48, 48, 48, 48, 48, 32, 32, 16, 16, 32, 16, 3), strict=True))
COMBINER_WIDTHS: Widths = dict(zip(_NAMES, (16, 16, *[32] * 9, 16, 16, 16, 16, 3), strict=True))
_READERS_OF_INPUT = ("enc_conv0", "dec_conv1a")


class Normalisation(NamedTuple):
    """Training sees the input and the output centred and stretched. The input has a value for each three channels."""

    input_means: tuple[float, float, float]
    input_gains: tuple[float, float, float]
    output_mean: float
    output_gain: float


# On the PU curve an ordinary picture spans about 0.1 to 0.35.
ON_PU_CURVE = Normalisation((0.2, 0.3, 0.35), (8.0, 2.5, 2.5), 0.2, 0.1)


def _arriving(widths: Widths) -> Iterator[tuple[str, int, int]]:
    """Each layer's name, and the channels that it reads from the layer above and from its skip."""
    channels, above = {INPUT: INPUT_CHANNELS, **widths}, INPUT
    for layer in UNET.layers:
        yield layer.name, channels[above], channels[layer.skip] if layer.skip else 0
        above = layer.name


def initial_matrices(seed: int, widths: Widths = WIDTHS) -> dict[str, Image]:
    """A matrix for each layer: a row holds one output's 3x3 taps, then its bias."""
    rng = np.random.default_rng(seed)
    matrices = {}
    for name, own, joined in _arriving(widths):
        taps = 9 * (own + joined)
        spread = (0.1 if name == "dec_conv0" else 1.0) / np.sqrt(taps)
        matrices[name] = np.pad(rng.normal(0, spread, (widths[name], taps)), ((0, 0), (0, 1))).astype(np.float32)
    return matrices


def widened(matrices: Mapping[str, Image], widths: Widths, seed: int) -> dict[str, Image]:
    """Computes the same as before: new channels are random, and the old ones do not read them yet."""
    wide = initial_matrices(seed, widths)
    narrow = {name: len(matrix) for name, matrix in matrices.items()}
    for (name, own, joined), (_, wide_own, _) in zip(_arriving(narrow), _arriving(widths), strict=True):
        columns = np.r_[: 9 * own, 9 * wide_own : 9 * (wide_own + joined), -1]
        old_rows = wide[name][: narrow[name]]
        old_rows[:] = 0
        old_rows[:, columns] = matrices[name]
    return wide


def input_normalisation(channels: int, norm: Normalisation = ON_PU_CURVE) -> tuple[Image, Image]:
    """The mean and gain of each channel, for a layer whose last channels are the network's input."""
    hidden = (channels - INPUT_CHANNELS, 0)
    means, gains = (np.repeat(np.array(part, np.float32), 3) for part in (norm.input_means, norm.input_gains))
    return np.pad(means, hidden), np.pad(gains, hidden, constant_values=1)


def split(matrix: Any) -> tuple[Any, Any]:
    """Its weight and bias."""
    return matrix[:, :-1].reshape(len(matrix), -1, 3, 3), matrix[:, -1]


def fold(name: str, matrix: Image, norm: Normalisation = ON_PU_CURVE) -> tuple[Image, Image]:
    """A plain convolution's weight and bias, with the normalisation of input and output folded in."""
    weight, bias = split(matrix)
    if name in _READERS_OF_INPUT:
        mean, gain = (part[:, None, None] for part in input_normalisation(weight.shape[1], norm))
        weight = weight * gain
        bias = bias - (weight * mean).sum((1, 2, 3))
    if name == "dec_conv0":
        return weight * norm.output_gain, bias * norm.output_gain + norm.output_mean
    return weight, bias


def unfold(name: str, weight: Image, bias: Image, norm: Normalisation = ON_PU_CURVE) -> Image:
    """The matrix that `fold` turns into this weight and bias."""
    if name == "dec_conv0":
        weight, bias = weight / norm.output_gain, (bias - norm.output_mean) / norm.output_gain
    if name in _READERS_OF_INPUT:
        mean, gain = (part[:, None, None] for part in input_normalisation(weight.shape[1], norm))
        weight, bias = weight / gain, bias + (weight * mean).sum((1, 2, 3))
    return np.column_stack([weight.reshape(len(weight), -1), bias]).astype(np.float32)


def trained_matrices(
    path: Path, seed: int, widths: Widths = WIDTHS, norm: Normalisation = ON_PU_CURVE
) -> dict[str, Image]:
    """Those of a model to go on from. A narrower one is widened."""
    layers = build_network(read_tza(path), path.name).layers
    if layers[0].in_channels != INPUT_CHANNELS or any(each.out_channels > widths.get(each.name, 0) for each in layers):
        raise GrainlessError(f"{path} does not fit the built-in model's widths: start from one that `train` made")
    return widened({layer.name: unfold(layer.name, layer.weight, layer.bias, norm) for layer in layers}, widths, seed)


def export(matrices: Mapping[str, Image], norm: Normalisation = ON_PU_CURVE) -> Tensors:
    """The float16 tensors of a TZA file."""
    return {
        f"{name}.{part}": tensor.astype(np.float16)
        for name, matrix in matrices.items()
        for part, tensor in zip(("weight", "bias"), fold(name, matrix, norm), strict=True)
    }
