"""Our own convolution on the card: a compiled kernel loaded, and a layer made ready for it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..runtime import libraries
from ..runtime.api import Card, CudaError, OutOfMemoryError, Stream, Work, upload_all
from .filters import pack_filters
from .launch import LAYER_ARGUMENTS, tensor_argument
from .tile_shapes import Shape, Tiling


def _call(name: str, *arguments: Any) -> Any:
    driver = libraries.driver()
    status, *results = getattr(driver, name)(*arguments)
    if status:
        kind = OutOfMemoryError if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY else CudaError
        raise kind(f"{name} failed: {status.name}")
    return results[0] if results else None


class OwnKernel:
    """Loaded on the current device. It stays until `unload`, because a graph may launch it at any time."""

    def __init__(self, cubin: bytes, card: Card) -> None:
        self.multiprocessors = card.multiprocessors
        self._module = _call("cuModuleLoadData", cubin)
        self.function = _call("cuModuleGetFunction", self._module, b"layer")
        # A launch may ask for more than 48 KiB only after this. Layers of any width share the function.
        limit = libraries.driver().CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _call("cuFuncSetAttribute", self.function, limit, card.block_shared_bytes)

    def unload(self) -> None:
        with suppress(CudaError):  # a context that has failed refuses this too
            _call("cuModuleUnload", self._module)


class OwnPlan:
    """Takes the place of a cuDNN plan. `blocks` overrides the size of the grid."""

    def __init__(self, stream: Stream, kernel: OwnKernel, tiling: Tiling, blocks: int | None = None) -> None:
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


class OwnCandidates:
    """Tilings of kernels that have passed their trial, offered as `Candidates` offers cuDNN's plans."""

    last_refusal = "none of our kernels for it has passed its trial"

    def __init__(self, stream: Stream, kernels: Mapping[Shape, OwnKernel], tilings: Sequence[Tiling]) -> None:
        self._stream, self._kernels = stream, kernels
        self._tilings = tilings
        self._plans: dict[int, OwnPlan] = {}

    def at(self, rank: int) -> OwnPlan | None:
        if rank < len(self._tilings) and rank not in self._plans:
            tiling = self._tilings[rank]
            self._plans[rank] = OwnPlan(self._stream, self._kernels[tiling.shape], tiling)
        return self._plans.get(rank)

    worth_timing = at

    def labelled(self, label: str) -> OwnPlan | None:
        return next((self.at(rank) for rank, tiling in enumerate(self._tilings) if tiling.label == label), None)
