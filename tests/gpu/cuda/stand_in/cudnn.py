"""The real cuDNN, told of a GPU by description. Only handles and execution are ours."""

import ctypes
import functools
import json
from dataclasses import dataclass, field

from .interpreter import interpret

_HANDLE_OF_GRAPH, _HANDLE_OF_PLAN, _HEURISTICS_MODE = 800, 400, 200
_CARD_OF_HEURISTICS, _CARD_OF_PLAN, _CARD_AS_JSON, _PLAN_AS_JSON, _PLAN_WORKSPACE = 204, 407, 2702, 405, 402
_PACK_IDS, _PACK_POINTERS, _PACK_WORKSPACE = 1000, 1001, 1003
_CARD_DESCRIPTOR = 38
_TYPE_HANDLE, _TYPE_INT64, _TYPE_DESCRIPTOR, _TYPE_CHAR = 0, 3, 15, 24
_EXECUTION_FAILED = 5000

# Multiprocessors, KiB of shared memory that a block can ask for, threads and blocks a multiprocessor.
ARCHITECTURES = {
    75: (46, 64, 1024, 16),
    80: (108, 163, 2048, 32),
    86: (68, 99, 1536, 16),
    89: (128, 99, 1536, 24),
    90: (132, 227, 2048, 32),
    100: (148, 227, 2048, 32),
    120: (170, 99, 1536, 24),
}


def _description(architecture, cuda_version):
    multiprocessors, shared_kib, threads, blocks = ARCHITECTURES[architecture]
    return {
        "deviceName": f"sm_{architecture}",
        "deviceVer": 10 * architecture,
        "driverVer": cuda_version,
        "cudaDeviceId": 0,
        "pciDeviceId": 0,
        "isTccDriver": 0,
        "supportCoopLaunch": 1,
        "warpSize": 32,
        "multiProcessorCount": multiprocessors,
        "maxThreadsPerSM": threads,
        "maxCtasPerSM": blocks,
        "maxThreadsPerBlock": 1024,
        "maxBlockSize": [1024, 1024, 64],
        "maxGridSize": [2**31 - 1, 65535, 65535],
        "maxRegistersPerSM": 65536,
        "regsPerBlock": 65536,
        "maxSharedMemoryPerBlock": 48 << 10,
        "maxSharedMemoryPerBlockOptin": shared_kib << 10,
        "reservedSharedMemoryPerBlock": 1024 * (architecture >= 80),
        "smClockRateKHz": 1_700_000,
        "memClockRateKHz": 9_500_000,
        "memoryBusWidth": 384,
        "l2CacheSize": 32 << 20,
        "totalGlobalMem": 16 << 30,
    }


@dataclass(eq=False)
class _Descriptor:
    needs: list = field(default_factory=list)  # those that cuDNN may keep pointers into
    is_destroyed: bool = False

    def with_needs(self):
        return {self}.union(*(other.with_needs() for other in self.needs))


class Cudnn:
    """`behaviour(plan)` may return "fails", "idles", "is wrong" or "breaks capture"; `cost_ms(plan)` sets its time."""

    def __init__(self, machine, load_real, architecture):
        self._machine, self._load_real, self._architecture = machine, load_real, architecture
        self.handles, self._packs, self._plans, self._descriptors = {}, {}, {}, {}
        self.behaviour = lambda plan: None
        self.cost_ms = lambda plan: 0.01

    @property
    def _real(self):
        return self._load_real()

    @functools.cached_property
    def _device(self):
        real, device = self._real, ctypes.c_void_p()
        real.cudnnGetCudartVersion.restype = ctypes.c_size_t
        description = _description(self._architecture, real.cudnnGetCudartVersion())
        text = ctypes.create_string_buffer(json.dumps(description).encode())
        assert not real.cudnnBackendCreateDescriptor(_CARD_DESCRIPTOR, ctypes.byref(device))
        assert not real.cudnnBackendSetAttribute(device, _CARD_AS_JSON, _TYPE_CHAR, len(text), text)
        assert not real.cudnnBackendFinalize(device)
        return (ctypes.c_void_p * 1)(device)

    def __getattr__(self, name):
        return getattr(self._real, name)

    def _known(self, descriptor):
        return self._descriptors.setdefault(descriptor, _Descriptor())

    def cudnnCreate(self, reference):
        self._real.cudnnCreate.argtypes[0].from_param(reference)
        reference._obj.value = self._machine.new_handle()
        self.handles[reference._obj.value] = 0
        return 0

    def cudnnSetStream(self, handle, stream):
        assert handle in self.handles and stream in self._machine.streams
        self.handles[handle] = stream
        return 0

    def cudnnDestroy(self, handle):
        del self.handles[handle]
        return 0

    def cudnnBackendSetAttribute(self, descriptor, name, kind, count, values):
        def set_device(attribute):
            return self._real.cudnnBackendSetAttribute(descriptor, attribute, _TYPE_DESCRIPTOR, 1, self._device)

        if kind == _TYPE_DESCRIPTOR:
            self._known(descriptor).needs += map(self._known, values)
        if name in (_HANDLE_OF_GRAPH, _HANDLE_OF_PLAN):
            assert (kind, count) == (_TYPE_HANDLE, 1) and values[0] in self.handles
            self._machine.log.append("cuDNN plans")
            return set_device(_CARD_OF_PLAN) if name == _HANDLE_OF_PLAN else 0
        if name == _HEURISTICS_MODE:
            assert not set_device(_CARD_OF_HEURISTICS)
        if name in (_PACK_IDS, _PACK_POINTERS, _PACK_WORKSPACE):
            self._packs.setdefault(descriptor, {})[name] = list(values)  # cuDNN does not give these back
        return self._real.cudnnBackendSetAttribute(descriptor, name, kind, count, values)

    def cudnnBackendGetAttribute(self, descriptor, name, kind, room, count, values):
        for child in values if kind == _TYPE_DESCRIPTOR and room else ():
            self._known(child).needs.append(self._known(descriptor))
        return self._real.cudnnBackendGetAttribute(descriptor, name, kind, room, count, values)

    def cudnnBackendDestroyDescriptor(self, descriptor):
        self._descriptors.pop(descriptor, _Descriptor()).is_destroyed = True
        self._packs.pop(descriptor, None)
        if plan := self._plans.pop(descriptor, None):
            plan["isDestroyed"] = True
        return self._real.cudnnBackendDestroyDescriptor(descriptor)

    def _read_plan(self, descriptor):
        if descriptor not in self._plans:
            read, count, workspace = self._real.cudnnBackendGetAttribute, ctypes.c_int64(), ctypes.c_int64()
            assert not read(descriptor, _PLAN_AS_JSON, _TYPE_CHAR, 0, ctypes.byref(count), None)
            text = ctypes.create_string_buffer(count.value)
            assert not read(descriptor, _PLAN_AS_JSON, _TYPE_CHAR, len(text), ctypes.byref(count), text)
            assert not read(descriptor, _PLAN_WORKSPACE, _TYPE_INT64, 1, ctypes.byref(count), ctypes.byref(workspace))
            needs = self._known(descriptor).with_needs()
            assert not any(other.is_destroyed for other in needs), "a plan outlives a descriptor that it was made from"
            self._plans[descriptor] = json.loads(text.value) | {"workspaceBytes": workspace.value}
        return self._plans[descriptor]

    def cudnnBackendExecute(self, handle, descriptor, pack):
        machine, plan, pack = self._machine, self._read_plan(descriptor), self._packs[pack]
        addresses = dict(zip(pack[_PACK_IDS], pack[_PACK_POINTERS], strict=True))
        behaviour, stream = self.behaviour(plan), machine.streams[self.handles[handle]]

        def run():
            assert "isDestroyed" not in plan, "a plan was destroyed before its work had run"
            # An engine may use all the workspace that it asked for.
            machine.view(*pack[_PACK_WORKSPACE], plan["workspaceBytes"]).fill(0xFF)
            if behaviour != "idles":
                interpret(plan["operationGraph"], addresses, machine, spoil=behaviour == "is wrong")

        with machine.lock:
            machine.log.append("cudnnBackendExecute")
            if behaviour == "breaks capture" and stream.captured is not None:
                stream.is_capture_broken = True
                return _EXECUTION_FAILED
            if behaviour == "fails":
                return _EXECUTION_FAILED
            machine.enqueue(self.handles[handle], run, self.cost_ms(plan))
        return 0
