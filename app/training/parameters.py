"""The model's widths, and the form in which its parameters are trained. Works on NumPy arrays and torch tensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...gpu.network import build_network
from ...gpu.transfer import Image
from ...weights.errors import GrainlessError
from ...weights.tza import Tensors, read_tza

INPUT_CHANNELS = 9
# Multiples of 16 fill the CPU kernel's vectors. A full-resolution layer costs 256 times one at the bottom.
WIDTHS = {
    **{"enc_conv0": 16, "enc_conv1": 16, "enc_conv2": 32, "enc_conv3": 32, "enc_conv4": 32},
    **{"enc_conv5a": 32, "enc_conv5b": 32, "dec_conv4a": 32, "dec_conv4b": 32, "dec_conv3a": 32, "dec_conv3b": 32},
    **{"dec_conv2a": 16, "dec_conv2b": 16, "dec_conv1a": 16, "dec_conv1b": 16, "dec_conv0": 3},
}
_SKIP_CHANNELS = {
    "dec_conv4a": WIDTHS["enc_conv3"],
    "dec_conv3a": WIDTHS["enc_conv2"],
    "dec_conv2a": WIDTHS["enc_conv1"],
    "dec_conv1a": INPUT_CHANNELS,
}


class Normalisation(NamedTuple):
    """Training sees the input and the output centred and stretched. The input has a value for each three channels."""

    input_means: tuple[float, float, float]
    input_gains: tuple[float, float, float]
    output_mean: float
    output_gain: float


# On the PU curve an ordinary picture spans about 0.1 to 0.35.
ON_PU_CURVE = Normalisation((0.2, 0.3, 0.35), (8.0, 2.5, 2.5), 0.2, 0.1)


def initial_matrices(seed: int) -> dict[str, Image]:
    """A matrix for each layer: a row holds one output's 3x3 taps, then its bias."""
    rng = np.random.default_rng(seed)
    matrices, arriving = {}, INPUT_CHANNELS
    for name, width in WIDTHS.items():
        taps = 9 * (arriving + _SKIP_CHANNELS.get(name, 0))
        spread = (0.1 if name == "dec_conv0" else 1.0) / np.sqrt(taps)
        matrices[name] = np.pad(rng.normal(0, spread, (width, taps)), ((0, 0), (0, 1))).astype(np.float32)
        arriving = width
    return matrices


def input_normalisation(name: str, norm: Normalisation = ON_PU_CURVE) -> tuple[Image, Image] | None:
    """The mean and gain of each channel, for a layer that reads the network's input."""
    if name not in ("enc_conv0", "dec_conv1a"):
        return None
    hidden = (0 if name == "enc_conv0" else WIDTHS["dec_conv2b"], 0)
    means, gains = (np.repeat(np.array(part, np.float32), 3) for part in (norm.input_means, norm.input_gains))
    return np.pad(means, hidden), np.pad(gains, hidden, constant_values=1)


def fold(name: str, matrix: Any, convert: Any = np.asarray, norm: Normalisation = ON_PU_CURVE) -> tuple[Any, Any]:
    """A plain convolution's weight and bias, with the normalisation of input and output folded in."""
    weight, bias = matrix[:, :-1].reshape(len(matrix), -1, 3, 3), matrix[:, -1]
    if normalisation := input_normalisation(name, norm):
        mean, gain = (convert(part)[:, None, None] for part in normalisation)
        weight = weight * gain
        bias = bias - (weight * mean).sum((1, 2, 3))
    if name == "dec_conv0":
        return weight * norm.output_gain, bias * norm.output_gain + norm.output_mean
    return weight, bias


def unfold(name: str, weight: Image, bias: Image, norm: Normalisation = ON_PU_CURVE) -> Image:
    """The matrix that `fold` turns into this weight and bias."""
    if name == "dec_conv0":
        weight, bias = weight / norm.output_gain, (bias - norm.output_mean) / norm.output_gain
    if normalisation := input_normalisation(name, norm):
        mean, gain = (part[:, None, None] for part in normalisation)
        weight, bias = weight / gain, bias + (weight * mean).sum((1, 2, 3))
    return np.column_stack([weight.reshape(len(weight), -1), bias]).astype(np.float32)


def trained_matrices(path: Path, norm: Normalisation = ON_PU_CURVE) -> dict[str, Image]:
    """Those of a model to go on from."""
    layers = build_network(read_tza(path), path.name).layers
    if layers[0].in_channels != INPUT_CHANNELS or {layer.name: layer.out_channels for layer in layers} != WIDTHS:
        raise GrainlessError(f"{path} does not have the built-in model's widths: start from one that `train` made")
    return {layer.name: unfold(layer.name, layer.weight, layer.bias, norm) for layer in layers}


def export(matrices: Mapping[str, Image], norm: Normalisation = ON_PU_CURVE) -> Tensors:
    """The float16 tensors of a TZA file."""
    return {
        f"{name}.{part}": tensor.astype(np.float16)
        for name, matrix in matrices.items()
        for part, tensor in zip(("weight", "bias"), fold(name, matrix, norm=norm), strict=True)
    }
