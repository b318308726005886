"""Puts a layer's weights in the order in which the lanes of kernels/layer.cu load them."""

import numpy as np
from numpy.typing import NDArray

from ...network import Layer
from .steps import HALF_MAX, Halves, spread_taps

# For each parity of an output's row or column, the two of the four spread taps that it uses, left to right.
_TAPS_OF_PARITY = np.array([[3, 1], [2, 0]])


def _padded(values: NDArray[np.float32], *multiples: int) -> Halves:
    padding = [(0, -size % multiple) for size, multiple in zip(values.shape, multiples, strict=True)]
    return np.pad(values.clip(-HALF_MAX, HALF_MAX), padding).astype(np.float16)


def _fragments(weight: NDArray[np.float32], vectors: int) -> Halves:
    """From (outputs, inputs, taps) to a row for each group of outputs, holding B operands of mma.m16n8k16."""
    loaded = 1 if vectors == 1 else 2
    stored = loaded if vectors % 4 else 4
    halves = _padded(weight, 8 * vectors, 16, 1)
    groups, chunks, taps = len(halves) // (8 * vectors), halves.shape[1] // 16, halves.shape[2]
    # A lane gets columns 2q and 2q + 1 of each product. Those of `stored` products in a row become adjoining outputs.
    products = halves.reshape(groups, -1, 4, stored, 2, 16 * chunks * taps).swapaxes(2, 3)
    # Lane 4n + q holds column n, and in its register r the inputs 8r + 2q and the next.
    split = products.reshape(groups, vectors // loaded, loaded, 8, chunks, 2, 4, 2, taps)
    return np.asarray(np.einsum("glpncrqht->gctlnqprh", split).reshape(groups, -1))


def pack_filters(layer: Layer, vectors: int) -> tuple[Halves, Halves]:
    """The weights and the bias, for blocks that make `vectors` vectors of outputs."""
    coarse, fine = np.split(layer.weight, [layer.source_channels if layer.skip else 0], axis=1)
    by_parity = spread_taps(coarse)[:, :, _TAPS_OF_PARITY][..., _TAPS_OF_PARITY]
    # The kernel goes down a column of taps, then on to the next column.
    parts = [np.einsum("oiyaxb->oiyxba", by_parity), fine.swapaxes(2, 3)]
    rows = [_fragments(part.reshape(*part.shape[:2], -1), vectors) for part in parts if part.size]
    return np.concatenate(rows, axis=1), _padded(layer.bias, 8 * vectors)
