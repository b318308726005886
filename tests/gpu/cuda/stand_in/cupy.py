"""The little of CuPy that the engine uses."""

import functools
import weakref
from types import SimpleNamespace

import numpy as np

from .build import Kernel, build
from .machine import StatusError


class Array:
    """Slices like NumPy's. Its values are to be had only through `get`, which waits for the current stream alone."""

    def __init__(self, cupy, values, base=None):
        self._cupy, self._values, self._base = cupy, values, base
        self.shape, self.dtype, self.ndim, self.size = values.shape, values.dtype, values.ndim, values.size

    @property
    def device(self):
        return SimpleNamespace(id=self._cupy.machine.find(self._values.ctypes.data).device)

    @property
    def __cuda_array_interface__(self):
        return self._values.__array_interface__ | {"stream": self._cupy.current_stream().ptr or 1}

    def __getitem__(self, index):
        return Array(self._cupy, self._values[index], self)

    def reshape(self, *shape):
        assert self._values.flags.c_contiguous, "CuPy would copy it"
        return Array(self._cupy, self._values.reshape(shape), self)

    def set(self, values):
        staged = values.copy()
        with self._cupy.machine.lock:
            self._cupy.machine.enqueue(self._cupy.current_stream().ptr, lambda: np.copyto(self._values, staged))

    def get(self):
        self._cupy.current_stream().synchronize()
        return self._values.copy()


class Cupy:
    __version__ = "stand-in"

    def __init__(self, machine, architecture):
        self.machine, self._architecture = machine, architecture
        cupy = self

        class Stream:
            def __init__(self, *, null=False, non_blocking=False):
                assert null or non_blocking
                self.ptr = 0 if null else machine.new_stream()
                if not null:
                    weakref.finalize(self, setattr, machine.streams[self.ptr], "is_destroyed", True)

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
        array = Array(self, allocation.bytes.view(dtype).reshape(shape))
        # The pool lends the memory again at once, to whatever its stream does next.
        give_back = functools.partial(self.machine.allocations.pop, allocation.address)
        weakref.finalize(array, self.machine.streams[self.current_stream().ptr].pending.append, give_back)
        return array

    def asarray(self, values):
        array = self.empty(values.shape, values.dtype)
        array.set(values)
        return array

    def array(self, source, dtype, order):
        """Of a CUDA array, once the stream that it names has finished."""
        interface = source.__cuda_array_interface__
        values = np.asarray(SimpleNamespace(__array_interface__=interface, owner=source))
        copy = self.empty(values.shape, dtype)
        with self.machine.lock:
            self.machine.finish(self.machine.streams[interface.get("stream") or 0])
            self.machine.enqueue(self.current_stream().ptr, functools.partial(np.copyto, copy._values, values))
        return copy

    def ascontiguousarray(self, array, dtype):
        """As in CuPy, a copy is made on the current stream, and the host waits for nothing."""
        if array.dtype == dtype and array._values.flags.c_contiguous:
            return array
        copy = self.empty(array.shape, dtype)
        with self.machine.lock:
            self.machine.enqueue(self.current_stream().ptr, functools.partial(np.copyto, copy._values, array._values))
        return copy

    def from_dlpack(self, tensor):
        """test_real_cupy.py shows that CuPy does the same: it names its current stream, and does not wait."""
        return tensor.__dlpack__(stream=self.current_stream().ptr or 1)[...]

    def zeros_like(self, array):
        return self.asarray(np.zeros(array.shape, array.dtype))

    def RawModule(self, *, code, options):
        library = build(code, self._architecture)
        return SimpleNamespace(get_function=lambda name: functools.partial(self._launch, Kernel(library, name)))

    def _launch(self, kernel, grid, block, arguments):
        (blocks,), (threads,), (packed,) = grid, block, arguments
        assert isinstance(blocks, int)
        assert isinstance(packed, np.ndarray) and packed.size == 1, "CuPy passes only arrays of one element by value"
        run = functools.partial(kernel.run, self.machine, blocks, threads, 0, packed.tobytes())
        with self.machine.lock:
            self.machine.log.append(f"kernel {kernel.name}")
            self.machine.enqueue(self.current_stream().ptr, run)
