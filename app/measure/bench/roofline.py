"""The least time that a call could take on a device, from rates measured on it."""

import ctypes
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ....gpu import Denoiser
from ....gpu.cpu.engine import CpuEngine
from ....gpu.cpu.weights import product_multiply_adds_per_px
from ....gpu.network import Network, padded_px

_IMAGE_BYTES_PER_PX = 4 * 3 * 4  # three float32 images in, one out
_COPY_BYTES = 256 << 20
_ARITHMETIC_ROUNDS = 20_000_000
_TRIES = 5


@dataclass(frozen=True)
class Peaks:
    multiply_adds_per_s: float
    bytes_per_s: float


@dataclass(frozen=True)
class Floor:
    multiply_adds: float
    moved_bytes: float
    arithmetic_ms: float
    memory_ms: float
    floor_ms: float


def _best_rate(engine: CpuEngine, work: Callable[[int], float]) -> float:
    """`work` runs on every thread at once and returns how much it did."""
    amounts, rates = [0.0] * engine.threads.count, []

    def note(thread: int) -> None:
        amounts[thread] = work(thread)

    for _ in range(_TRIES):
        started_s = time.perf_counter()
        engine.threads.run(note)
        rates.append(sum(amounts) / (time.perf_counter() - started_s))
    return max(rates)


def _cpu_peaks(engine: CpuEngine) -> Peaks:
    buffers = np.ones((engine.threads.count, 2, _COPY_BYTES // engine.threads.count), np.uint8)

    def copy(thread: int) -> float:
        np.copyto(*buffers[thread])
        return float(buffers[thread].nbytes)

    def multiply(_thread: int) -> float:
        return float(engine.kernels.multiply_add(_ARITHMETIC_ROUNDS, ctypes.c_float(0.5)))

    return Peaks(_best_rate(engine, multiply), _best_rate(engine, copy))


def measure_peaks(denoiser: Denoiser) -> Peaks | None:
    """None through ncnn, which does not say what arithmetic it chooses for a layer."""
    if denoiser.backend == "cuda":
        from ....gpu.cuda import peak

        return Peaks(*peak.measure_peaks(None))
    return _cpu_peaks(denoiser.engine) if isinstance(denoiser.engine, CpuEngine) else None


def floor_of(backend: str, networks: Sequence[Network], size: tuple[int, int], peaks: Peaks) -> Floor:
    """Counts the engine's cheapest form. The CPU engine keeps activations in cache, so only the images must move."""
    width, height = size
    moved_bytes = width * height * _IMAGE_BYTES_PER_PX
    if backend == "cuda":
        from ....gpu.cuda.costs import network_cost
        from ....gpu.cuda.ops.steps import Form

        costs = [network_cost(network, Form.TRANSPOSED, height, width) for network in networks]
        multiply_adds = float(sum(cost.multiply_adds for cost in costs))
        moved_bytes += sum(cost.moved_bytes for cost in costs)
    else:
        layers = (layer for network in networks for layer in network.layers)
        multiply_adds = padded_px(width) * padded_px(height) * sum(map(product_multiply_adds_per_px, layers))
    times_ms = 1000 * multiply_adds / peaks.multiply_adds_per_s, 1000 * moved_bytes / peaks.bytes_per_s
    return Floor(multiply_adds, moved_bytes, *times_ms, max(times_ms))
