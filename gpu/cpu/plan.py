"""The buffers and the list of steps for one network at one size."""

import ctypes
import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from ..progress import Report
from ..transfer import Image
from .binding import COUNTER_INTS, OP_NARROW, POSITIONS, Frame, Kernels, Operation, Run, Tensor, library
from .memory import LINE_FLOATS, aligned_zeros, round_up
from .schedule import TILE_PX, Schedule, ScheduledOp
from .threads import Threads
from .weights import PackedLayer

# The calling thread comes back to Python this often, since only there can it see Ctrl-C.
_SLICE_S = 0.1
_FEWEST_REPORTS = 16


def _tensor(op: ScheduledOp, lanes: int) -> Tensor:
    height, width = op.height >> op.pool, op.width >> op.pool
    pixel_floats = op.channels if op.kind == OP_NARROW else round_up(op.channels, lanes)
    row_lines = -(-(round_up(width, TILE_PX) + 2) * pixel_floats // LINE_FLOATS)
    return Tensor(None, (row_lines | 1) * LINE_FLOATS, op.ring_rows, height, width, op.channels, pixel_floats)


def _ring_floats(tensor: Tensor) -> int:
    return int((tensor.rows + 1) * tensor.row_floats)


def _scratch_floats(operation: Operation) -> int:
    widest = max(operation.source.pixel_floats + operation.skip.pixel_floats, operation.target.pixel_floats)
    return int((POSITIONS + 1) * (operation.item_size * widest + 2 * LINE_FLOATS))


def ring_bytes(schedule: Schedule, lanes: int) -> int:
    return 4 * sum(_ring_floats(_tensor(op, lanes)) for op in schedule.ops)


class ExecutionPlan:
    def __init__(
        self, schedule: Schedule, packed: Mapping[str, PackedLayer], kernels: Kernels, threads: Threads
    ) -> None:
        self._ops, self._packed, self._kernels, self._threads = schedule.ops, packed, kernels, threads
        self._steps = np.array(schedule.steps, np.int32)
        tensors = {op: _tensor(op, kernels.lanes) for op in schedule.ops}
        # One allocation is large enough for NumPy to ask for huge pages.
        self._memory = aligned_zeros(ring_bytes(schedule, kernels.lanes) // 4)
        ends = np.cumsum([_ring_floats(tensor) for tensor in tensors.values()])
        self._rings = np.split(self._memory, ends[:-1])
        for tensor, ring in zip(tensors.values(), self._rings, strict=True):
            tensor.data = ring.ctypes.data
        self._operations = (Operation * len(tensors))(*(self._operation(op, tensors) for op in tensors))
        scratch_floats = max(map(_scratch_floats, self._operations))
        self._scratch = [aligned_zeros(scratch_floats) for _ in range(threads.count)]

    def _operation(self, op: ScheduledOp, tensors: Mapping[ScheduledOp, Tensor]) -> Operation:
        source, skip = (tensors[producer] if producer else Tensor() for producer in (op.source, op.skip))
        operation = Operation(op.kind, op.pool, op.height, op.width, op.item_size, op.strips)
        operation.source, operation.skip, operation.target = source, skip, tensors[op]
        if op.layer:
            packed = self._packed[op.layer.name]
            operation.weights, operation.bias = packed.weights.ctypes.data, packed.bias.ctypes.data
        return operation

    def run(self, frame: Frame, report: Report | None = None) -> dict[str, float]:
        """Runs the frame's tile, and returns the milliseconds by layer."""
        kernel = library()
        ends_s = np.empty(len(self._steps))
        counters = np.zeros((len(self._steps), self._threads.count, COUNTER_INTS), np.int32)
        arrays = (array.ctypes.data for array in (self._steps, ends_s, counters))
        run = Run(ctypes.pointer(frame), self._operations, *arrays, *counters.shape[:2])
        started_s = kernel.grainless_now_s()
        self._threads.run(lambda thread: self._work(run, thread, report))
        # A thread may lose its core between finishing a step and noting the time.
        ends_s = np.minimum.accumulate(ends_s[::-1])[::-1]
        op_ms = np.bincount(self._steps[:, 0], np.diff(ends_s, prepend=started_s) * 1000).tolist()
        return {op.layer.name: ms for op, ms in zip(self._ops, op_ms, strict=True) if op.layer}

    def _work(self, run: Run, thread: int, report: Report | None) -> None:
        work = partial(library().grainless_work, self._kernels, run, thread, self._scratch[thread].ctypes.data)
        step, count = 0, run.step_count
        if thread:
            work(0, count, math.inf)
            return
        most_steps = -(-count // _FEWEST_REPORTS) if report else count
        try:
            while (step := work(step, min(step + most_steps, count), _SLICE_S)) < count:
                if report:
                    report(step / count)
        except BaseException:
            run.is_cancelled = True
            raise

    def last_tensor(self) -> Image:
        """Having no reader, the last op keeps every row."""
        tensor = self._operations[-1].target
        rows = self._rings[-1].reshape(-1, tensor.row_floats)[: tensor.height]
        pixels = rows[:, tensor.pixel_floats : (tensor.width + 1) * tensor.pixel_floats]
        return pixels.reshape(tensor.height, tensor.width, -1)[..., : tensor.channels]
