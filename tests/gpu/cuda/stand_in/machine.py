"""Memory, streams and events. Work is put off until something waits for it, so a missing wait gives a wrong result."""

import ctypes
import itertools
import threading
from collections import deque
from dataclasses import dataclass

import numpy as np

_NAN_BYTE = 0xFF
_SPOILT_BYTES = 16 << 20  # at the end: the start of a larger allocation is cuDNN's workspace, and slow to fill


class StatusError(Exception):
    """What a real call would report by its status, named as in cudaError_t."""


class Allocation:
    def __init__(self, size_bytes, device):
        raw = np.empty(size_bytes + 256, np.uint8)
        self.bytes = raw[-raw.ctypes.data % 256 :][:size_bytes]
        self.bytes[-_SPOILT_BYTES:] = _NAN_BYTE
        self.address, self.device = self.bytes.ctypes.data, device

    def holds(self, address, size_bytes):
        return self.address <= address and address + size_bytes <= self.address + self.bytes.size


@dataclass(eq=False)
class Mark:
    """One recording of an event."""

    stream: "Stream"
    time_ms: float | None = None


class Stream:
    def __init__(self, device):
        self.device = device
        self.pending = deque()
        self.captured = None  # a list while it is being captured
        self.capturing_thread = None
        self.is_capture_global = self.is_capture_broken = self.is_destroyed = False


class Machine:
    def __init__(self, device_count=1):
        from cuda.bindings import runtime

        # Then the real bindings do nothing but convert their arguments, and so check the types for us.
        self.has_no_driver = runtime.cudaDriverGetVersion()[1] == 0
        self.lock = threading.RLock()
        self.device_count = device_count
        self.capacity_bytes = 8 << 30
        self.allocations = {}
        self.streams = {0: Stream(None)}
        self.streams[1] = self.streams[0]
        self.clock_ms = 0.0
        self.log = []  # the name of every call
        self.is_stalled = False  # the GPU finishes nothing until the host waits for it
        self.free_waits = True  # for all the GPU's work, which would hide that something is freed too early
        self.thread = threading.local()
        self._handles = itertools.count(1 << 40, 0x10)

    @property
    def device(self):
        return getattr(self.thread, "device", 0)

    @property
    def used_bytes(self):
        return sum(allocation.bytes.size for allocation in self.allocations.values())

    def new_handle(self):
        return next(self._handles)

    def new_stream(self):
        self.streams[handle := self.new_handle()] = Stream(self.device)
        return handle

    def allocate(self, size_bytes):
        if self.used_bytes + size_bytes > self.capacity_bytes:
            raise StatusError("cudaErrorMemoryAllocation")
        allocation = Allocation(size_bytes, self.device)
        self.allocations[allocation.address] = allocation
        return allocation

    def free(self, address):
        if self.free_waits:
            self.finish_all()
        del self.allocations[address]

    def find(self, address, size_bytes=1):
        found = next((known for known in list(self.allocations.values()) if known.holds(address, size_bytes)), None)
        assert found, f"{size_bytes} bytes at {address:#x} are not in device memory"
        return found

    def view(self, address, size_bytes):
        allocation = self.find(address, size_bytes)
        return allocation.bytes[address - allocation.address :][:size_bytes]

    def forbid_in_capture(self):
        for stream in list(self.streams.values()):
            if stream.is_capture_global or stream.capturing_thread is threading.current_thread():
                stream.is_capture_broken = True
                raise StatusError("cudaErrorStreamCaptureUnsupported")

    def enqueue(self, handle, work, cost_ms=0.001):
        def timed():
            work()
            self.clock_ms += cost_ms

        stream = self.streams[handle]
        assert not stream.is_destroyed, "the stream has been destroyed"
        assert stream.device in (None, self.device), "the stream belongs to another device than the current one"
        if stream.captured is None:
            stream.pending.append(timed)
        else:
            assert stream.capturing_thread is threading.current_thread(), "another thread's work joined a capture"
            stream.captured.append(timed)

    def mark(self, handle):
        mark = Mark(self.streams[handle])
        self.enqueue(handle, lambda: setattr(mark, "time_ms", self.clock_ms), 0)
        return mark

    def reach(self, mark):
        while mark.time_ms is None:
            mark.stream.pending.popleft()()

    def finish(self, stream):
        while stream.pending:
            stream.pending.popleft()()

    def finish_all(self):
        for stream in list(self.streams.values()):
            self.finish(stream)


def host_bytes(address, size_bytes):
    return np.frombuffer((ctypes.c_char * size_bytes).from_address(address), np.uint8)
