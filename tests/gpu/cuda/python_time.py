"""Prints the processor time of a steady call when the driver takes none: `python -m tests.gpu.cuda.python_time`."""

import itertools
import statistics
import time
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

from grainless.gpu import Denoiser
from grainless.gpu.cuda import libraries

from .stand_in import install

_SHAPE, _CALLS, _ROUNDS = (32, 48, 3), 200, 51


class _Array:
    """As CuPy's, it builds its interface anew each time. No two have the same address."""

    _addresses = itertools.count(1 << 40, 1 << 20)

    def __init__(self):
        self._address = next(self._addresses)

    @property
    def __cuda_array_interface__(self):
        layout = {"shape": _SHAPE, "typestr": "<f4", "descr": [("", "<f4")], "strides": None}
        return {"version": 3, "stream": 1, "data": (self._address, False), **layout}


def _silence_the_driver(stand_in, engine):
    from cuda.bindings import runtime

    memory = runtime.cudaPointerAttributes()
    memory.type = runtime.cudaMemoryType.cudaMemoryTypeDevice
    results = {"cudaGetDevice": (0,), "cudaPointerGetAttributes": (memory,)}
    silent = SimpleNamespace(**vars(runtime))
    for name in set(stand_in.machine.log) & set(vars(runtime)):
        answer = 0, *results.get(name, ())
        setattr(silent, name, lambda *_arguments, answer=answer: answer)
    libraries.cudart = lambda: silent
    stand_in.cupy.cuda.get_current_stream = partial(next, itertools.repeat(SimpleNamespace(ptr=0)))
    engine.stream.cupy_stream = nullcontext()
    engine._ready.clear()
    functions = engine._queue.kernels._functions
    functions.update(dict.fromkeys(functions, lambda *_arguments: None))


def _microseconds(denoiser):
    calls = [[_Array() for _ in range(4)] for _ in range(_CALLS)]
    started_s = time.thread_time()
    for color, albedo, normal, out in calls:
        denoiser(color, albedo, normal, out=out)
    return (time.thread_time() - started_s) / _CALLS * 1e6


def main():
    stand_in = install(setattr)
    denoiser = Denoiser(backend="cuda", quality="realtime")
    denoiser.engine._tunes = False
    *images, out = (stand_in.cupy.empty(_SHAPE, "float32") for _ in range(4))
    for _ in range(6):
        denoiser(*images, out=out)
    _silence_the_driver(stand_in, denoiser.engine)
    times_us = [_microseconds(denoiser) for _ in range(_ROUNDS)]
    print(f"{statistics.median(times_us):.0f} microseconds a call ({min(times_us):.0f} to {max(times_us):.0f})")


if __name__ == "__main__":
    main()
