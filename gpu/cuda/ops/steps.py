"""Turns a layer into the steps that the GPU runs: tensors, packed weights and counts. No device is needed."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from ...network import Layer
from .cudnn_conv import Convolution

Halves = NDArray[np.float16]

VECTOR_CHANNELS = 8  # what tensor cores need and our kernels move at once
VECTOR_BYTES = 16
HALF_MAX = float(np.finfo(np.float16).max)

# Along one axis, upsampling and then the taps (a, b, c) equal a transposed convolution with (c, b + c, a + b, a).
_SPREAD_TAPS = np.array([[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]], np.float32)


class Form(StrEnum):
    PLAIN = "plain"  # a layer with no skip
    TRANSPOSED = "transposed"  # a transposed convolution of the source, added to a convolution of the skip
    JOINED = "joined"  # the source upsampled and stored with the skip, then one convolution
    OWN = "own"  # the whole layer in one kernel of ours; the other forms are cuDNN's


def forms_of(layer: Layer) -> tuple[Form, ...]:
    """cuDNN's, the one with the fewest multiply-adds first."""
    return (Form.TRANSPOSED, Form.JOINED) if layer.skip else (Form.PLAIN,)


def padded_channels(channels: int) -> int:
    return -(-channels // VECTOR_CHANNELS) * VECTOR_CHANNELS


@dataclass(frozen=True)
class Tensor:
    """Packed NHWC half. The channels added as padding are zeros."""

    name: str
    height: int
    width: int
    channels: int

    @property
    def vectors(self) -> int:
        return self.height * self.width * self.channels // VECTOR_CHANNELS

    @property
    def size_bytes(self) -> int:
        return VECTOR_BYTES * self.vectors


@dataclass(frozen=True, eq=False)
class Step:
    reads: tuple[Tensor, ...]
    writes: Tensor

    @property
    def moved_bytes(self) -> int:
        return sum(tensor.size_bytes for tensor in (*self.reads, self.writes))

    @property
    def multiply_adds(self) -> int:
        return 0


class Pool(Step):
    pass


class Join(Step):
    """Reads the source and the skip."""


@dataclass(frozen=True, eq=False)
class Convolve(Step):
    """Reads the input, then the added tensor if there is one. Without a bias it is the transposed convolution."""

    weight: Halves
    bias: Halves | None

    @property
    def convolution(self) -> Convolution:
        source = self.reads[0]
        shape = source.height, source.width, source.channels, self.writes.channels
        return Convolution(*shape, transposed=self.bias is None, adds=len(self.reads) == 2)

    @property
    def moved_bytes(self) -> int:
        return super().moved_bytes + self.weight.nbytes + (0 if self.bias is None else self.bias.nbytes)

    @property
    def multiply_adds(self) -> int:
        return self.convolution.multiply_adds


@dataclass(frozen=True, eq=False)
class Fused(Step):
    """Reads the source, then the skip if there is one."""

    layer: Layer

    @property
    def _weights_by_input(self) -> list[int]:
        """An upsampled source has 16 taps for each of its pixels, as in the transposed form."""
        taps = (16, 9)[-len(self.reads) :]
        return [count * tensor.channels * self.writes.channels for count, tensor in zip(taps, self.reads, strict=True)]

    @property
    def moved_bytes(self) -> int:
        return super().moved_bytes + 2 * (sum(self._weights_by_input) + self.writes.channels)

    @property
    def multiply_adds(self) -> int:
        pairs = zip(self._weights_by_input, self.reads, strict=True)
        return sum(count * tensor.height * tensor.width for count, tensor in pairs)


def to_padded_halves(values: NDArray[np.float32], *axes: int) -> Halves:
    padding = [(0, 0)] * values.ndim
    for axis in axes:
        padding[axis] = (0, padded_channels(values.shape[axis]) - values.shape[axis])
    return np.pad(values.clip(-HALF_MAX, HALF_MAX), padding).astype(np.float16, order="C")


def _filter(weight: NDArray[np.float32]) -> Halves:
    return to_padded_halves(weight.transpose(0, 2, 3, 1), 0, 3)


def spread_taps(weight: NDArray[np.float32]) -> NDArray[np.float32]:
    """From (outputs, inputs, 3, 3) on an upsampled tensor to (outputs, inputs, 4, 4) on the tensor as it is."""
    return np.asarray(_SPREAD_TAPS @ weight @ _SPREAD_TAPS.T)


def layer_inputs(layer: Layer, height: int, width: int) -> tuple[Tensor, ...]:
    """The source and the skip, in a tile of that padded size."""
    rows, columns = height >> layer.level, width >> layer.level
    if layer.skip is None:
        return (Tensor(layer.source, rows, columns, padded_channels(layer.source_channels)),)
    return (
        Tensor(layer.source, rows // 2, columns // 2, padded_channels(layer.source_channels)),
        Tensor(layer.skip, rows, columns, padded_channels(layer.skip_channels)),
    )


def fused_step(layer: Layer, height: int, width: int) -> Fused:
    size = height >> layer.out_level, width >> layer.out_level
    return Fused(
        layer_inputs(layer, height, width), Tensor(layer.name, *size, padded_channels(layer.out_channels)), layer
    )


def layer_steps(layer: Layer, form: Form, height: int, width: int) -> list[Step]:
    """The last step writes the tensor that bears the layer's name."""
    if form is Form.OWN:
        return [fused_step(layer, height, width)]
    rows, columns, channels = height >> layer.level, width >> layer.level, padded_channels(layer.out_channels)
    inputs = layer_inputs(layer, height, width)
    result = Tensor(f"{layer.name}.unpooled" if layer.pool else layer.name, rows, columns, channels)
    bias = to_padded_halves(layer.bias, 0)
    of_source, of_skip = np.split(layer.weight, [layer.source_channels], axis=1)
    steps: list[Step]
    if form is Form.PLAIN:
        steps = [Convolve(inputs, result, _filter(layer.weight), bias)]
    elif form is Form.JOINED:
        joined = Tensor(f"{layer.name}.joined", rows, columns, sum(tensor.channels for tensor in inputs))
        weight = np.concatenate([_filter(of_source), _filter(of_skip)], axis=3)
        steps = [Join(inputs, joined), Convolve((joined,), result, weight, bias)]
    else:
        partial = Tensor(f"{layer.name}.partial", rows, columns, channels)
        spread = spread_taps(of_source).transpose(1, 2, 3, 0)
        steps = [
            Convolve(inputs[:1], partial, to_padded_halves(spread, 0, 3), None),
            Convolve((inputs[1], partial), result, _filter(of_skip), bias),
        ]
    if layer.pool:
        steps.append(Pool((result,), Tensor(layer.name, rows // 2, columns // 2, channels)))
    return steps
