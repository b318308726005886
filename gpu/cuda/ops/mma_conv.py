"""Our own tensor-core convolution (kernels/layer.cu): a compiled kernel, a layer's plan and its packed filters."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...network import Layer
from ..runtime import libraries
from ..runtime.api import CudaError, Device, OutOfMemoryError, Stream, Work, upload_all
from .launch import LAYER_ARGUMENTS, tensor_argument
from .steps import HALF_MAX, Halves, spread_taps
from .tile_shapes import Shape, Tiling

# For each parity of an output's row or column, the two of the four spread taps that it uses, left to right.
_TAPS_OF_PARITY = np.array([[3, 1], [2, 0]])


def _call(name: str, *arguments: Any) -> Any:
    driver = libraries.driver()
    status, *results = getattr(driver, name)(*arguments)
    if status:
        kind = OutOfMemoryError if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY else CudaError
        raise kind(f"{name} failed: {status.name}")
    return results[0] if results else None


class MmaKernel:
    """Loaded on the current device. It stays until `unload`, because a graph may launch it at any time."""

    def __init__(self, cubin: bytes, device: Device) -> None:
        self.multiprocessors = device.multiprocessors
        self._module = _call("cuModuleLoadData", cubin)
        self.function = _call("cuModuleGetFunction", self._module, b"layer")
        # A launch may ask for more than 48 KiB only after this. Layers of any width share the function.
        limit = libraries.driver().CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _call("cuFuncSetAttribute", self.function, limit, device.block_shared_bytes)

    def unload(self) -> None:
        with suppress(CudaError):  # a context that has failed refuses this too
            _call("cuModuleUnload", self._module)


class MmaPlan:
    """Takes the place of a cuDNN plan. `blocks` overrides the size of the grid."""

    def __init__(self, stream: Stream, kernel: MmaKernel, tiling: Tiling, blocks: int | None = None) -> None:
        self.label, self._kernel, self._tiling = tiling.label, kernel, tiling
        self._block = tiling.shape.threads, tiling.shared_bytes
        resident = _call("cuOccupancyMaxActiveBlocksPerMultiprocessor", kernel.function, *self._block)
        self._blocks = blocks or tiling.blocks(resident * kernel.multiprocessors)
        self._weights, self._addresses = upload_all(stream, pack_filters(tiling.step.layer, tiling.shape.vectors))

    def bind(self, stream: Stream, reads: Sequence[int], writes: int) -> Work:
        step, (threads, shared_bytes) = self._tiling.step, self._block
        inputs = list(map(tensor_argument, step.reads, reads))
        tensors = inputs[0], inputs[-1], tensor_argument(step.writes, writes)
        argument = np.array(
            [(*tensors, *self._addresses, step.layer.pool, self._tiling.keeps_filters)], LAYER_ARGUMENTS
        )
        launch = self._kernel.function, self._blocks, 1, 1, threads, 1, 1, shared_bytes, stream.handle

        def enqueue() -> None:
            # The driver takes an array of pointers, one to each argument, and copies the arguments before it returns.
            pointers = np.array([argument.ctypes.data], np.uintp)
            _call("cuLaunchKernel", *launch, pointers.ctypes.data, 0)

        return enqueue


class MmaCandidates:
    """Tilings of kernels that have passed their trial, offered as `CudnnCandidates` offers cuDNN's plans."""

    last_refusal = "none of our kernels for it has passed its trial"

    def __init__(self, stream: Stream, kernels: Mapping[Shape, MmaKernel], tilings: Sequence[Tiling]) -> None:
        self._stream, self._kernels = stream, kernels
        self._tilings = tilings
        self._plans: dict[int, MmaPlan] = {}

    def at(self, rank: int) -> MmaPlan | None:
        if rank < len(self._tilings) and rank not in self._plans:
            tiling = self._tilings[rank]
            self._plans[rank] = MmaPlan(self._stream, self._kernels[tiling.shape], tiling)
        return self._plans.get(rank)

    worth_timing = at

    def labelled(self, label: str) -> MmaPlan | None:
        return next((self.at(rank) for rank, tiling in enumerate(self._tilings) if tiling.label == label), None)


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
