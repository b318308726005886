"""The CUDA runtime, checked. Each object frees what it owns when its last reference goes."""

import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ....weights.errors import GrainlessError
from ...engine import EngineUnavailableError
from . import libraries

# Left free for the weights, and for the kernels that cuDNN loads on first use.
_HEADROOM_BYTES = 128 << 20
_ALIGNMENT_BYTES = 1024

Work = Callable[[], None]  # puts something on a stream


class CudaError(GrainlessError):
    """A call to CUDA or cuDNN failed."""


class OutOfMemoryError(CudaError):
    pass


def _fail(name: str, status: Any) -> NoReturn:
    cudart = libraries.cudart()
    cudart.cudaGetLastError()  # or a later, sound call would report it again
    kind = OutOfMemoryError if status == cudart.cudaError_t.cudaErrorMemoryAllocation else CudaError
    raise kind(f"{name} failed: {cudart.cudaGetErrorString(status)[1].decode()}")


def call(name: str, *arguments: Any) -> Any:
    """The bindings return (status, *results); this raises on the status and gives the result, or a tuple of several."""
    answer = getattr(libraries.cudart(), name)(*arguments)
    if answer[0]:
        _fail(name, answer[0])
    return answer[1] if len(answer) == 2 else answer[1:]


def release_with(owner: object, release: Callable[..., Any], *arguments: Any) -> None:
    # At exit the driver may be gone already, and frees everything itself.
    weakref.finalize(owner, release, *arguments).atexit = False


@dataclass(frozen=True)
class Device:
    ordinal: int
    name: str
    architecture: int  # 86 for sm_86
    multiprocessors: int
    block_shared_bytes: int  # the most that a kernel can ask for
    multiprocessor_shared_bytes: int
    driver_version: int


def find_device(ordinal: int | None) -> Device:
    """The GPU of that number, or the thread's current one."""
    if not (driver_version := call("cudaDriverGetVersion")):
        raise EngineUnavailableError("no NVIDIA driver is installed")
    try:
        count = call("cudaGetDeviceCount")
    except CudaError as error:
        raise EngineUnavailableError(f"CUDA finds no usable GPU ({error})") from None
    ordinal = call("cudaGetDevice") if ordinal is None else ordinal
    if not 0 <= ordinal < count:
        raise EngineUnavailableError(f"there is no CUDA device {ordinal}: they are numbered 0 to {count - 1}")
    found = call("cudaGetDeviceProperties", ordinal)
    name = found.name.split(b"\0")[0].decode(errors="replace")
    shared_bytes = found.sharedMemPerBlockOptin, found.sharedMemPerMultiprocessor
    return Device(
        ordinal, name, 10 * found.major + found.minor, found.multiProcessorCount, *shared_bytes, driver_version
    )


class on_device:  # a class because every frame enters it, and a generator costs several times as much
    def __init__(self, ordinal: int) -> None:
        self._ordinal = ordinal

    def __enter__(self) -> None:
        self._previous = call("cudaGetDevice")
        call("cudaSetDevice", self._ordinal)  # even if it is the same: a new thread has no context until this

    def __exit__(self, *_exception: object) -> None:
        if self._previous != self._ordinal:
            call("cudaSetDevice", self._previous)


def used_bytes(device: int) -> int:
    """Of the GPU's memory, by all programs."""
    with on_device(device):
        free_bytes, total_bytes = call("cudaMemGetInfo")
    return int(total_bytes - free_bytes)


def aligned(size_bytes: int) -> int:
    return -(-size_bytes // _ALIGNMENT_BYTES) * _ALIGNMENT_BYTES


class Buffer:
    def __init__(self, size_bytes: int) -> None:
        self.size_bytes = size_bytes
        self.address = int(call("cudaMalloc", size_bytes))
        # cudaFree waits for the work that may still use the memory.
        release_with(self, libraries.cudart().cudaFree, self.address)


class Arena:
    """A buffer that grows to the largest size asked of it, and then loses its contents."""

    def __init__(self) -> None:
        self._buffer: Buffer | None = None
        self.moves = 0  # counts the times that its address has lapsed

    def reserve(self, size_bytes: int) -> int:
        if self._buffer is None or self._buffer.size_bytes < size_bytes:
            self.release()
            # Windows grants more than the GPU has, and then pages it through the host.
            if size_bytes + _HEADROOM_BYTES > (free_bytes := call("cudaMemGetInfo")[0]):
                raise OutOfMemoryError(f"{size_bytes >> 20} MiB are needed and the GPU has {free_bytes >> 20} free")
            self._buffer = Buffer(size_bytes)
        return self._buffer.address

    def reserve_parts(self, sizes_bytes: Mapping[str, int]) -> dict[str, int]:
        """The address of each, one after another."""
        sizes = list(map(aligned, sizes_bytes.values()))
        return dict(zip(sizes_bytes, accumulate(sizes, initial=self.reserve(sum(sizes))), strict=False))

    def release(self) -> None:
        self._buffer = None
        self.moves += 1


class Event:
    def __init__(self, timed: bool = True) -> None:
        cudart = libraries.cudart()
        flags = cudart.cudaEventDefault if timed else cudart.cudaEventDisableTiming
        self.handle = call("cudaEventCreateWithFlags", flags)
        release_with(self, cudart.cudaEventDestroy, self.handle)

    @property
    def is_done(self) -> bool:
        cudart = libraries.cudart()
        (status,) = cudart.cudaEventQuery(self.handle)
        if status and status != cudart.cudaError_t.cudaErrorNotReady:
            _fail("cudaEventQuery", status)
        return not status

    def wait(self) -> None:
        call("cudaEventSynchronize", self.handle)

    def ms_since(self, earlier: "Event") -> float:
        return float(call("cudaEventElapsedTime", earlier.handle, self.handle))


class Graph:
    def __init__(self, captured: Any) -> None:
        self.handle = call("cudaGraphInstantiate", captured, 0)
        release_with(self, libraries.cudart().cudaGraphExecDestroy, self.handle)


class Stream:
    """Non-blocking, so that it can be captured whatever other code does on the default stream."""

    def __init__(self) -> None:
        self.cupy_stream = libraries.cupy().cuda.Stream(non_blocking=True)
        self.handle = int(self.cupy_stream.ptr)
        self._fence = Event(timed=False)
        self._is_capturing = False

    def synchronize(self) -> None:
        call("cudaStreamSynchronize", self.handle)

    def record(self, event: Event) -> None:
        if self._is_capturing:
            # Only an external record becomes a node of a graph; outside a capture that flag is an error.
            call("cudaEventRecordWithFlags", event.handle, self.handle, libraries.cudart().cudaEventRecordExternal)
        else:
            call("cudaEventRecord", event.handle, self.handle)

    def follow(self, others: Iterable[int]) -> None:
        """What this stream gets next runs after what those hold. The host does not wait."""
        for other in others:
            call("cudaEventRecord", self._fence.handle, other)
            call("cudaStreamWaitEvent", self.handle, self._fence.handle, 0)

    def precede(self, others: Iterable[int]) -> None:
        """What those streams get next runs after what this one holds."""
        call("cudaEventRecord", self._fence.handle, self.handle)
        for other in others:
            call("cudaStreamWaitEvent", other, self._fence.handle, 0)

    @contextmanager
    def in_line_with(self, others: Collection[int]) -> Iterator[None]:
        self.follow(others)
        try:
            yield
        finally:
            self.precede(others)

    def upload(self, address: int, array: NDArray[Any]) -> None:
        packed = np.ascontiguousarray(array)
        self.copy(address, packed.ctypes.data, packed.nbytes, "HostToDevice")
        self.synchronize()  # CUDA does not promise to have read pageable memory before that

    def download(self, address: int, packed: NDArray[Any]) -> None:
        self.copy(packed.ctypes.data, address, packed.nbytes, "DeviceToHost")
        self.synchronize()

    def copy(self, target: int, source: int, size_bytes: int, direction: str = "DeviceToDevice") -> None:
        kind = getattr(libraries.cudart().cudaMemcpyKind, f"cudaMemcpy{direction}")
        call("cudaMemcpyAsync", target, source, size_bytes, kind, self.handle)

    def fill(self, address: int, byte: int, size_bytes: int) -> None:
        call("cudaMemsetAsync", address, byte, size_bytes, self.handle)

    def capture(self, work: Work) -> Graph:
        """Records what `work` puts on this stream, without running it."""
        cudart = libraries.cudart()
        # Thread-local: the tuner may allocate meanwhile.
        call("cudaStreamBeginCapture", self.handle, cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal)
        self._is_capturing = True
        with ExitStack() as cleanup:
            try:
                work()
            finally:
                # Also after a failure: until then the stream takes no other work.
                self._is_capturing = False
                captured = call("cudaStreamEndCapture", self.handle)
                cleanup.callback(cudart.cudaGraphDestroy, captured)
            return Graph(captured)

    def launch_graph(self, graph: Graph) -> None:
        call("cudaGraphLaunch", graph.handle, self.handle)


def upload_all(stream: Stream, arrays: Sequence[NDArray[Any]]) -> tuple[Buffer, list[int]]:
    """A new buffer that holds the arrays, and the address of each."""
    buffer = Buffer(sum(aligned(array.nbytes) for array in arrays))
    addresses, address = [], buffer.address
    for array in arrays:
        stream.upload(address, array)
        addresses.append(address)
        address += aligned(array.nbytes)
    return buffer, addresses
