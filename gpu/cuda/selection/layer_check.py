"""Checks every value that a layer plan writes, at its real size, against the layer's definition in NumPy.

The inputs repeat with a short period, so away from the edges the output does too. NumPy therefore works out only a
small image with the same edges, and the GPU compares the whole output with it.
"""

import numpy as np

from ...known_answer import activate, convolve
from ...network import Layer
from ..ops.cudnn_conv import WORKSPACE_BYTES
from ..ops.launch import tensor_argument
from ..ops.layer_plan import LayerPlan
from ..ops.memory_plan import MemoryPlan
from ..ops.queue import Queue
from ..ops.steps import Tensor, layer_inputs, to_padded_halves
from ..runtime.api import Arena, Work, upload_all

# At the convolution's size. Halves that are odd primes: no tile of an engine is a multiple of them.
_PERIOD_PX = (10, 14)
# Of the largest sum before the ReLU: well above the rounding of half, well below a lost tap or a wrong stride.
_TOLERANCE = 0.01
_NAN_BYTE = 0xFF


def _small_size(size_px: int, period_px: int) -> int:
    """Congruent to the real size, with room for a whole period between the edges even at half size."""
    least_px = period_px + 4
    return min(size_px, least_px + (size_px - least_px) % period_px)


class LayerCheck:
    def __init__(self, queue: Queue, arena: Arena, layer: Layer, height: int, width: int) -> None:
        self._queue, self._arena = queue, arena
        self._rows = height >> layer.level
        rows, columns = map(_small_size, (self._rows, width >> layer.level), _PERIOD_PX)
        random = np.random.default_rng(0)
        self._inputs = layer_inputs(layer, height, width)
        images = []
        for tensor, channels in zip(self._inputs, (layer.source_channels, layer.skip_channels), strict=False):
            shrink = self._rows // tensor.height
            cell = random.uniform(-1, 1, (_PERIOD_PX[0] // shrink, _PERIOD_PX[1] // shrink, channels))
            image = np.tile(cell.astype(np.float16), (3, 3, 1))[: rows // shrink, : columns // shrink]
            images.append(image.astype(np.float32))
        sums = convolve(layer, *images)
        self._tolerance = _TOLERANCE * float(np.abs(sums).max()) + 1e-6

        arrays = [to_padded_halves(image, 2) for image in (*images, activate(layer, sums))]
        self._buffer, (self._verdict, *addresses) = upload_all(queue.stream, [np.zeros(1, np.int32), *arrays])
        self._small = list(map(tensor_argument, (Tensor("small", *array.shape) for array in arrays), addresses))

    def _repetition(self, large: Tensor, address: int, index: int) -> tuple[object, ...]:
        shrink = self._rows // large.height
        return tensor_argument(large, address), self._small[index], _PERIOD_PX[0] // shrink, _PERIOD_PX[1] // shrink

    def run(self, layer_plan: LayerPlan) -> list[Work] | None:
        """The layer plan's calls, bound to the arena, if its result is right. Raises CudaError if it does not run."""
        queue, layout = self._queue, MemoryPlan(layer_plan.variant.steps)
        base = self._arena.reserve(layout.size_bytes)
        # So that an engine which writes nothing cannot pass on what the one before it left.
        queue.stream.fill(base + WORKSPACE_BYTES, _NAN_BYTE, layout.size_bytes - WORKSPACE_BYTES)
        queue.stream.fill(self._verdict, 0, 4)
        for index, tensor in enumerate(self._inputs):
            repetition = self._repetition(tensor, base + layout.offsets[tensor], index)
            queue.launch("repeat", tensor.vectors, repetition=repetition)
        calls = layer_plan.bind(queue, layout, base)
        for enqueue in calls:
            enqueue()
        output = layer_plan.variant.steps[-1].writes
        repetition = self._repetition(output, base + layout.offsets[output], -1)
        verdict = self._verdict
        queue.launch("compare", output.vectors, repetition=repetition, tolerance=self._tolerance, differs=verdict)
        differs = np.ones(1, np.int32)
        queue.stream.download(verdict, differs)
        return None if differs[0] else calls
