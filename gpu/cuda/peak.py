"""Measures how fast this GPU can multiply and move memory, for the benchmark's floor."""

from functools import partial

import numpy as np

from ..engine import Peaks
from ..network import INPUT, Layer, Network
from .ops.launch import Kernels
from .ops.layer_plan import LayerPlan
from .ops.policy import PipelineKey
from .ops.queue import Queue
from .ops.steps import Form
from .runtime.api import Arena, Work, find_device, on_device
from .runtime.timers import time_ms
from .selection.candidates import LayerSearch, Workbench

# Wide enough that arithmetic is the limit, and a copy far larger than any GPU's cache.
CHANNELS, SIDE_PX = 512, 256
COPY_BYTES = 512 << 20
_ENGINES_TIMED, _RUNS = 8, 4


def _seconds(queue: Queue, calls: list[Work]) -> float:
    return min(time_ms(queue.stream, calls) for _ in range(_RUNS)) / 1000


def _multiply_adds_per_s(bench: Workbench) -> float:
    # Random values: a GPU runs faster on zeros, which draw less power.
    weight = np.random.default_rng(0).normal(0, 0.02, (CHANNELS, CHANNELS, 3, 3)).astype(np.float32)
    layer = Layer("a wide convolution", weight, np.zeros(CHANNELS, np.float32), INPUT, CHANNELS, None, False, 0)
    key = PipelineKey(Network(layer.name, (layer,), 0), SIDE_PX, SIDE_PX, half_sums=False, kernels="cudnn")
    search = LayerSearch(bench, key, layer)
    variant, (candidates,) = search.options(Form.PLAIN)
    layer_plans = [search.any_sound()]
    layer_plans += [LayerPlan(variant, [plan]) for rank in range(1, _ENGINES_TIMED) if (plan := candidates.at(rank))]
    best_s = min(_seconds(bench.queue, calls) for layer_plan in layer_plans if (calls := search.checked(layer_plan)))
    return variant.convolves[0].convolution.multiply_adds / best_s


def _bytes_per_s(queue: Queue, arena: Arena) -> float:
    source = arena.reserve(2 * COPY_BYTES)
    queue.stream.fill(source, 0x5A, COPY_BYTES)
    return 2 * COPY_BYTES / _seconds(queue, [partial(queue.stream.copy, source + COPY_BYTES, source, COPY_BYTES)])


def measure_peaks(ordinal: int | None) -> Peaks:
    """The multiply-adds are of halves on tensor cores, summed in float."""
    device = find_device(ordinal)
    with on_device(device.ordinal):
        bench = Workbench(device, Queue(Kernels()), Arena())
        return Peaks(_multiply_adds_per_s(bench), _bytes_per_s(bench.queue, bench.arena))
