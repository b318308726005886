"""The processor time of a steady call when the driver takes none. The launches go through the real CuPy."""

import itertools
import statistics
import time
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace
from unittest import mock

from grainless.gpu import Denoiser
from grainless.gpu.cuda import temporal
from grainless.gpu.cuda.ops import launch
from grainless.gpu.cuda.runtime import libraries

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


def real_kernels(driver):
    """By name, from `real_cupy.load()`. To be called before the stand-in takes CuPy's place."""
    assert libraries.cupy() is driver.cupy
    return launch.Kernels()._functions | launch.Kernels(temporal.source_text(), temporal.ARGUMENTS)._functions


def _launches_us(launches):
    started_s = time.thread_time()
    for _ in range(_CALLS):
        for function, arguments in launches:
            function((1,), (1,), arguments)
    return (time.thread_time() - started_s) / _CALLS * 1e6


def packing_us(stand_in, kernels):
    """For a call and for its blend: what their launches take beyond the same ones with no arguments."""
    *images, out = (stand_in.cupy.empty(_SHAPE, "float32") for _ in range(4))
    with Denoiser(backend="cuda", quality="realtime") as denoiser:
        history = denoiser.history()
        denoiser(*images, out=out, history=history)
        spy = mock.Mock(wraps=launch.enqueue_on)
        with mock.patch.object(launch, "enqueue_on", spy), mock.patch.object(temporal, "enqueue_on", spy):
            denoiser(*images, out=out, history=history)
    launched = [each for call in spy.call_args_list for each in call.args[1]]
    for names, count in ((launch.ARGUMENTS, 4), (temporal.ARGUMENTS, 7)):
        full = [(kernels[each.name], each.arguments) for each in launched if each.name in names]
        assert len(full) == count
        bare = [(function, ()) for function, _ in full]
        yield statistics.median(_launches_us(full) - _launches_us(bare) for _ in range(_ROUNDS))


def _silence_the_driver(stand_in, engine, kernels):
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
    engine._queue.stream.cupy_stream = nullcontext()
    engine._ready.clear()
    engine._queue.kernels._functions = kernels


def _microseconds(denoiser):
    calls = [[_Array() for _ in range(4)] for _ in range(_CALLS)]
    started_s = time.thread_time()
    for color, albedo, normal, out in calls:
        denoiser(color, albedo, normal, out=out)
    return (time.thread_time() - started_s) / _CALLS * 1e6


def call_us(stand_in, kernels):
    """The stand-in is of no more use afterwards."""
    denoiser = Denoiser(backend="cuda", quality="realtime")
    denoiser.engine._tunes = False
    *images, out = (stand_in.cupy.empty(_SHAPE, "float32") for _ in range(4))
    for _ in range(6):
        denoiser(*images, out=out)
    _silence_the_driver(stand_in, denoiser.engine, kernels)
    return statistics.median(_microseconds(denoiser) for _ in range(_ROUNDS))
