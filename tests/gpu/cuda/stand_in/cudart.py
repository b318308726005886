"""cuda.bindings.runtime on the stand-in machine, with the rules of the runtime's manual for captures and GL buffers."""

import threading
from dataclasses import dataclass

import numpy as np

from .cudnn import ARCHITECTURES
from .machine import Allocation, Mark, StatusError, host_bytes


@dataclass(eq=False)
class Event:
    is_timed: bool
    mark: Mark | None = None


@dataclass(eq=False)
class Resource:
    gl_buffer: int
    size_bytes: int
    mapping: object = None
    contents: object = None


class Cudart:
    def __init__(self, machine, architecture, name):
        from cuda.bindings import runtime

        self._real, self._machine, self._architecture, self._name = runtime, machine, architecture, name
        self.events, self.graphs, self.resources, self.pinned = {}, {}, {}, {}
        self.failures = {}  # a function's name, and the status that it is to return
        self.mapped_addresses = []
        self.event_nodes = None  # in the graph that was launched last
        self._unmapped = []  # kept, so that no address comes back

    def __getattr__(self, name):
        if name.startswith("cudaGetError") or not hasattr(type(self), f"_{name}"):
            found = getattr(self._real, name)
            assert name.startswith("cudaGetError") or isinstance(found, type) or not callable(found), f"no {name} here"
            return found

        def function(*arguments):
            blanks = getattr(self._real, name)(*arguments)[1:] if self._machine.has_no_driver else None
            with self._machine.lock:
                self._machine.log.append(name)
                try:
                    if name in self.failures:
                        raise StatusError(self.failures[name])
                    results = getattr(self, f"_{name}")(*arguments) or ()
                except StatusError as error:
                    return getattr(self._real.cudaError_t, str(error)), *(blanks or ())
            assert blanks is None or len(blanks) == len(results), f"the real {name} has {len(blanks)} results"
            return self._real.cudaError_t.cudaSuccess, *results

        return function

    def _register(self, table, kind, value):
        table[handle := self._machine.new_handle()] = value
        return (getattr(self._real, kind)(handle),)

    def _cudaGetLastError(self):
        return ()

    def _cudaDriverGetVersion(self):
        return (12090,)

    def _cudaGetDeviceCount(self):
        return (self._machine.device_count,)

    def _cudaGetDevice(self):
        return (self._machine.device,)

    def _cudaSetDevice(self, device):
        assert 0 <= device < self._machine.device_count
        self._machine.thread.device = device

    def _cudaGetDeviceProperties(self, device):
        found = self._real.cudaDeviceProp()
        # So few that even in a small image a block of our convolution goes on to further tiles.
        found.name, found.multiProcessorCount = self._name.encode().ljust(256, b"\0"), 2
        found.sharedMemPerBlockOptin = ARCHITECTURES.get(self._architecture, (0, 48))[1] << 10
        found.sharedMemPerMultiprocessor = found.sharedMemPerBlockOptin + 1024
        found.major, found.minor = divmod(self._architecture, 10)
        return (found,)

    def _cudaMemGetInfo(self):
        return self._machine.capacity_bytes - self._machine.used_bytes, self._machine.capacity_bytes

    def _cudaMalloc(self, size_bytes):
        self._machine.forbid_in_capture()
        return (self._machine.allocate(size_bytes).address,)

    def _cudaFree(self, address):
        self._machine.forbid_in_capture()
        self._machine.free(address)

    def _cudaHostAlloc(self, size_bytes, flags):
        self._machine.forbid_in_capture()
        allocation = Allocation(size_bytes, None)
        self.pinned[allocation.address] = allocation
        return (allocation.address,)

    def _cudaFreeHost(self, address):
        self._machine.forbid_in_capture()
        self._machine.finish_all()
        del self.pinned[address]

    def _cudaPointerGetAttributes(self, address):
        found = self._real.cudaPointerAttributes()
        found.type, found.device = self._real.cudaMemoryType.cudaMemoryTypeDevice, self._machine.find(address).device
        return (found,)

    def _cudaMemcpyAsync(self, target, source, size_bytes, kind, stream):
        machine, direction = self._machine, kind.name.removeprefix("cudaMemcpy")
        on_host = {"HostToDevice": source, "DeviceToHost": target}.get(direction)
        if on_host and not any(each.holds(on_host, size_bytes) for each in list(self.pinned.values())):
            machine.log.append("a pageable copy")
        if direction == "DeviceToDevice":
            machine.enqueue(
                stream, lambda: np.copyto(machine.view(target, size_bytes), machine.view(source, size_bytes))
            )
        elif direction == "HostToDevice":
            machine.enqueue(stream, lambda: np.copyto(machine.view(target, size_bytes), host_bytes(source, size_bytes)))
        else:
            machine.enqueue(stream, lambda: np.copyto(host_bytes(target, size_bytes), machine.view(source, size_bytes)))

    def _cudaMemsetAsync(self, address, byte, size_bytes, stream):
        self._machine.enqueue(stream, lambda: self._machine.view(address, size_bytes).fill(byte))

    def _cudaStreamSynchronize(self, stream):
        self._machine.forbid_in_capture()
        self._machine.finish(self._machine.streams[stream])

    def _cudaStreamWaitEvent(self, stream, event, flags):
        mark = self.events[int(event)].mark
        self._machine.enqueue(stream, lambda: self._machine.reach(mark), 0)

    def _cudaEventCreateWithFlags(self, flags):
        return self._register(self.events, "cudaEvent_t", Event(not flags & self._real.cudaEventDisableTiming))

    def _cudaEventDestroy(self, event):
        del self.events[int(event)]

    def _cudaEventRecord(self, event, stream):
        self._cudaEventRecordWithFlags(event, stream, 0)

    def _cudaEventRecordWithFlags(self, event, stream, flags):
        captured, is_external = self._machine.streams[stream].captured, flags & self._real.cudaEventRecordExternal
        if captured is None and is_external:
            raise StatusError("cudaErrorIllegalState")
        if captured is None:
            self.events[int(event)].mark = self._machine.mark(stream)
        elif is_external:
            captured.append(int(event))
        else:
            self.events[int(event)].mark = None  # only a dependency inside the graph: it can never be timed

    def _cudaEventQuery(self, event):
        self._machine.forbid_in_capture()
        mark = self.events[int(event)].mark
        if mark and mark.time_ms is None:
            if self._machine.is_stalled:
                raise StatusError("cudaErrorNotReady")
            self._machine.reach(mark)

    def _cudaEventSynchronize(self, event):
        self._machine.forbid_in_capture()
        if mark := self.events[int(event)].mark:
            self._machine.reach(mark)

    def _cudaEventElapsedTime(self, start, stop):
        start, stop = self.events[int(start)], self.events[int(stop)]
        if not (start.is_timed and stop.is_timed and start.mark and stop.mark):
            raise StatusError("cudaErrorInvalidResourceHandle")
        if start.mark.time_ms is None or stop.mark.time_ms is None:
            raise StatusError("cudaErrorNotReady")
        return (stop.mark.time_ms - start.mark.time_ms,)

    def _cudaStreamBeginCapture(self, handle, mode):
        stream = self._machine.streams[handle]
        assert handle > 1 and stream.captured is None
        stream.captured, stream.capturing_thread, stream.is_capture_broken = [], threading.current_thread(), False
        stream.is_capture_global = mode.name == "cudaStreamCaptureModeGlobal"

    def _cudaStreamEndCapture(self, handle):
        stream = self._machine.streams[handle]
        nodes, stream.captured, stream.capturing_thread = stream.captured, None, None
        stream.is_capture_global = False
        if stream.is_capture_broken:
            raise StatusError("cudaErrorStreamCaptureInvalidated")
        return self._register(self.graphs, "cudaGraph_t", nodes)

    def _cudaGraphInstantiate(self, graph, flags):
        return self._register(self.graphs, "cudaGraphExec_t", list(self.graphs[int(graph)]))

    def _cudaGraphDestroy(self, graph):
        del self.graphs[int(graph)]

    _cudaGraphExecDestroy = _cudaGraphDestroy

    def _cudaGraphLaunch(self, graph, stream):
        self.event_nodes = sum(isinstance(node, int) for node in self.graphs[int(graph)])
        for node in self.graphs[int(graph)]:
            if isinstance(node, int):
                self.events[node].mark = self._machine.mark(stream)
            else:
                self._machine.enqueue(stream, node, 0)

    def _cudaGLGetDevices(self, room, which):
        return 1, [self._machine.device_count - 1] + [0] * (room - 1)

    def _cudaGraphicsGLRegisterBuffer(self, gl_buffer, flags):
        gl = _bound(gl_buffer)
        size_bytes = int(np.ravel(gl.glGetBufferParameteriv(gl.GL_COPY_READ_BUFFER, gl.GL_BUFFER_SIZE))[0])
        assert flags == 0, "any other flag forbids writing, or loses the contents"
        return self._register(self.resources, "cudaGraphicsResource_t", Resource(gl_buffer, size_bytes))

    def _cudaGraphicsUnregisterResource(self, handle):
        resource = self.resources.pop(int(handle))
        assert resource.mapping is None, "unregistered while mapped"
        _bound(resource.gl_buffer)

    def _cudaGraphicsMapResources(self, count, handle, stream):
        resource = self.resources[int(handle)]
        assert count == 1 and resource.mapping is None, "mapped twice"
        gl = _bound(resource.gl_buffer)
        # Mapped in GL too, so that GL itself raises if the buffer is touched before the unmap.
        pointer = gl.glMapBuffer(gl.GL_COPY_READ_BUFFER, gl.GL_READ_WRITE)
        resource.contents = host_bytes(pointer, resource.size_bytes)
        mapping = resource.mapping = self._machine.allocate(resource.size_bytes)
        self.mapped_addresses.append(mapping.address)
        self._machine.enqueue(stream, lambda: np.copyto(mapping.bytes, resource.contents))

    def _cudaGraphicsResourceGetMappedPointer(self, handle):
        resource = self.resources[int(handle)]
        if resource.mapping is None:
            raise StatusError("cudaErrorUnknown")
        return resource.mapping.address, resource.size_bytes

    def _cudaGraphicsUnmapResources(self, count, handle, stream):
        resource = self.resources[int(handle)]
        # Only this stream's work counts as done. Any other that uses the address from now on fails to find it.
        self._machine.finish(self._machine.streams[stream])
        resource.contents[:] = resource.mapping.bytes
        self._unmapped.append(self._machine.allocations.pop(resource.mapping.address))
        resource.mapping = resource.contents = None
        gl = _bound(resource.gl_buffer)
        gl.glUnmapBuffer(gl.GL_COPY_READ_BUFFER)


def _bound(gl_buffer):
    from OpenGL import GL

    assert GL.glIsBuffer(gl_buffer), "the GL buffer does not exist (any more)"
    GL.glBindBuffer(GL.GL_COPY_READ_BUFFER, gl_buffer)
    return GL
