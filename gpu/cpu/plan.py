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
from .schedule import TILE_PX, Schedule, Stage
from .threads import Threads
from .weights import PackedLayer

# The calling thread comes back to Python this often, since only there can it see Ctrl-C.
_SLICE_S = 0.1
_FEWEST_REPORTS = 16


def _tensor(stage: Stage, lanes: int) -> Tensor:
    height, width = stage.height >> stage.pool, stage.width >> stage.pool
    pixel_floats = stage.channels if stage.kind == OP_NARROW else round_up(stage.channels, lanes)
    row_lines = -(-(round_up(width, TILE_PX) + 2) * pixel_floats // LINE_FLOATS)
    return Tensor(None, (row_lines | 1) * LINE_FLOATS, stage.ring_rows, height, width, stage.channels, pixel_floats)


def _ring_floats(tensor: Tensor) -> int:
    return int((tensor.rows + 1) * tensor.row_floats)


def _scratch_floats(operation: Operation) -> int:
    widest = max(operation.source.pixel_floats + operation.skip.pixel_floats, operation.target.pixel_floats)
    return int((POSITIONS + 1) * (operation.item_size * widest + 2 * LINE_FLOATS))


def ring_bytes(schedule: Schedule, lanes: int) -> int:
    return 4 * sum(_ring_floats(_tensor(stage, lanes)) for stage in schedule.stages)


class Plan:
    def __init__(
        self, schedule: Schedule, packed: Mapping[str, PackedLayer], kernels: Kernels, threads: Threads
    ) -> None:
        self._stages, self._packed, self._kernels, self._threads = schedule.stages, packed, kernels, threads
        self._steps = np.array(schedule.steps, np.int32)
        tensors = {stage: _tensor(stage, kernels.lanes) for stage in schedule.stages}
        # One allocation is large enough for NumPy to ask for huge pages.
        self._memory = aligned_zeros(ring_bytes(schedule, kernels.lanes) // 4)
        ends = np.cumsum([_ring_floats(tensor) for tensor in tensors.values()])
        self._rings = np.split(self._memory, ends[:-1])
        for tensor, ring in zip(tensors.values(), self._rings, strict=True):
            tensor.data = ring.ctypes.data
        self._operations = (Operation * len(tensors))(*(self._operation(stage, tensors) for stage in tensors))
        scratch_floats = max(map(_scratch_floats, self._operations))
        self._scratch = [aligned_zeros(scratch_floats) for _ in range(threads.count)]

    def _operation(self, stage: Stage, tensors: Mapping[Stage, Tensor]) -> Operation:
        source, skip = (tensors[producer] if producer else Tensor() for producer in (stage.source, stage.skip))
        operation = Operation(stage.kind, stage.pool, stage.height, stage.width, stage.item_size, stage.strips)
        operation.source, operation.skip, operation.target = source, skip, tensors[stage]
        if stage.layer:
            packed = self._packed[stage.layer.name]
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
        stage_ms = np.bincount(self._steps[:, 0], np.diff(ends_s, prepend=started_s) * 1000).tolist()
        return {stage.layer.name: ms for stage, ms in zip(self._stages, stage_ms, strict=True) if stage.layer}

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
        """Having no reader, the last stage keeps every row."""
        tensor = self._operations[-1].target
        rows = self._rings[-1].reshape(-1, tensor.row_floats)[: tensor.height]
        pixels = rows[:, tensor.pixel_floats : (tensor.width + 1) * tensor.pixel_floats]
        return pixels.reshape(tensor.height, tensor.width, -1)[..., : tensor.channels]
