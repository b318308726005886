"""Measures how fast this processor can multiply and move memory, for the benchmark's floor."""

import ctypes
import time
from collections.abc import Callable

import numpy as np

from ..engine import Peaks
from .binding import Kernels
from .threads import Threads

_COPY_BYTES = 256 << 20
_ARITHMETIC_ROUNDS = 20_000_000
_TRIES = 5


def _best_rate(threads: Threads, work: Callable[[int], float]) -> float:
    """`work` runs on every thread at once and returns how much it did."""
    amounts, rates = [0.0] * threads.count, []

    def note(thread: int) -> None:
        amounts[thread] = work(thread)

    for _ in range(_TRIES):
        started_s = time.perf_counter()
        threads.run(note)
        rates.append(sum(amounts) / (time.perf_counter() - started_s))
    return max(rates)


def measure_peaks(kernels: Kernels, threads: Threads) -> Peaks:
    buffers = np.ones((threads.count, 2, _COPY_BYTES // threads.count), np.uint8)

    def copy(thread: int) -> float:
        np.copyto(*buffers[thread])
        return float(buffers[thread].nbytes)

    def multiply(_thread: int) -> float:
        return float(kernels.multiply_add(_ARITHMETIC_ROUNDS, ctypes.c_float(0.5)))

    return Peaks(_best_rate(threads, multiply), _best_rate(threads, copy))
