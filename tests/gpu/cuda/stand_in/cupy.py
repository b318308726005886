"""The little of CuPy that the engine uses. Kernels are the product's own text, built with g++."""

import ctypes
import functools
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from .machine import StatusError

_REFUSALS = {1: "the argument has the wrong size", 2: "only some threads of a block reach a barrier"}


@functools.cache
def _build(source, options):
    launchers = "".join(
        f'extern "C" int launch_{name}(unsigned blocks, unsigned threads, const void* bytes, size_t size) '
        f"{{ return host::launch({name}, blocks, threads, bytes, size); }}\n"
        for name in re.findall(r'extern "C" __global__ void (?:__launch_bounds__\(\w+\) )?(\w+)\(', source)
    )
    # A card faults on a misaligned vector access, so the host must too.
    flags = [
        "-O1",
        "-shared",
        "-fPIC",
        "-fno-strict-aliasing",
        "-fsanitize=alignment",
        "-fsanitize-undefined-trap-on-error",
    ]
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernels.so"
        command = ["g++", *options, *flags, f"-I{Path(__file__).parent}", "-o", library, "-x", "c++", "-"]
        built = subprocess.run(command, input=source + launchers, text=True, capture_output=True)
        assert built.returncode == 0, built.stderr
        return ctypes.CDLL(str(library))


def _pointers(value):
    for name in value.dtype.names:
        if value.dtype[name].names:
            yield from _pointers(value[name])
        elif value.dtype[name] == np.uint64 and value[name]:
            yield int(value[name])


class Array:
    """Slices like NumPy's. Its values are to be had only through `get`, which waits for the current stream alone."""

    def __init__(self, cupy, values):
        self._cupy, self._values = cupy, values
        self.shape, self.dtype = values.shape, values.dtype

    @property
    def __cuda_array_interface__(self):
        return self._values.__array_interface__ | {"stream": self._cupy.current_stream().ptr or 1}

    def __getitem__(self, index):
        return Array(self._cupy, self._values[index])

    def set(self, values):
        staged = values.copy()
        with self._cupy.machine.lock:
            self._cupy.machine.enqueue(self._cupy.current_stream().ptr, lambda: np.copyto(self._values, staged))

    def get(self):
        self._cupy.current_stream().synchronize()
        return self._values.copy()


class Cupy:
    __version__ = "stand-in"

    def __init__(self, machine):
        self.machine = machine
        cupy = self

        class Stream:
            def __init__(self, *, null=False, non_blocking=False):
                assert null or non_blocking
                self.ptr = 0 if null else machine.new_stream()

            def __enter__(self):
                machine.thread.streams = [*getattr(machine.thread, "streams", []), self]
                return self

            def __exit__(self, *_exception):
                machine.thread.streams.pop()

            def synchronize(self):
                with machine.lock:
                    machine.finish(machine.streams[self.ptr])

        self._null_stream = Stream(null=True)
        self.cuda = SimpleNamespace(Stream=Stream, get_current_stream=cupy.current_stream)

    def current_stream(self):
        return [self._null_stream, *getattr(self.machine.thread, "streams", [])][-1]

    def get_default_memory_pool(self):
        return SimpleNamespace(free_all_blocks=lambda: None)

    def empty(self, shape, dtype):
        with self.machine.lock:
            self.machine.log.append("cupy.empty")
            try:
                allocation = self.machine.allocate(int(np.prod(shape)) * np.dtype(dtype).itemsize)
            except StatusError:
                raise MemoryError("out of memory") from None
        return Array(self, allocation.bytes.view(dtype).reshape(shape))

    def asarray(self, values):
        array = self.empty(values.shape, values.dtype)
        array.set(values)
        return array

    def RawModule(self, *, code, options):
        library = _build(code, options)
        return SimpleNamespace(get_function=lambda name: functools.partial(self._launch, library, name))

    def _launch(self, library, name, grid, block, arguments):
        (blocks,), (threads,), (packed,) = grid, block, arguments
        assert isinstance(blocks, int) and 0 < blocks < 2**31 and 0 < threads <= 1024
        assert isinstance(packed, np.ndarray) and packed.size == 1, "CuPy passes only arrays of one element by value"
        raw, pointers = packed.tobytes(), list(_pointers(packed[0]))

        def run():
            allocations = [self.machine.find(pointer) for pointer in pointers]
            status = getattr(library, f"launch_{name}")(blocks, threads, raw, ctypes.c_size_t(len(raw)))
            assert not status, f"{name}: {_REFUSALS[status]}"
            for allocation in allocations:
                allocation.check_guards()

        with self.machine.lock:
            self.machine.log.append(f"kernel {name}")
            self.machine.enqueue(self.current_stream().ptr, run)
