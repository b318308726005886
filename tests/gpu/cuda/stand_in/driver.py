"""cuda.bindings' driver and NVRTC, as far as our convolution needs them. A "cubin" here holds the kernel's text."""

import ctypes
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

from .build import Kernel, build
from .cudnn import ARCHITECTURES
from .machine import StatusError

_DEFAULT_SHARED_BYTES = 48 << 10
_checked_signatures = set()


@dataclass
class Function:
    kernel: Kernel
    defines: dict
    module: int
    most_shared_bytes: int = _DEFAULT_SHARED_BYTES


class Driver:
    """`behaviour(defines)` may return "fails" or "idles"; `cost_ms(defines)` sets a kernel's time."""

    def __init__(self, machine, architecture):
        from cuda.bindings import driver

        self._real, self._machine, self._architecture = driver, machine, architecture
        self.modules, self._functions = {}, {}
        self.failures = {}  # a function's name, and the status that it is to return
        self.behaviour = lambda defines: None
        self.cost_ms = lambda defines: 0.005

    def __getattr__(self, name):
        if name.startswith("CU"):
            return getattr(self._real, name)
        emulated = object.__getattribute__(self, f"_{name}")

        def function(*arguments):
            self._check_types(name, arguments)
            with self._machine.lock:
                self._machine.log.append(name)
                try:
                    if name in self.failures:
                        raise StatusError(self.failures[name])
                    return self._real.CUresult.CUDA_SUCCESS, *(emulated(*arguments) or ())
                except StatusError as error:
                    return (getattr(self._real.CUresult, str(error)),)

        return function

    def _check_types(self, name, arguments):
        """The real bindings convert their arguments before they find that there is no driver."""
        signature = name, *map(type, arguments)
        if self._machine.has_no_driver and signature not in _checked_signatures:
            with suppress(RuntimeError):
                getattr(self._real, name)(*arguments)
            _checked_signatures.add(signature)

    def _cuModuleLoadData(self, cubin):
        architecture, source = json.loads(cubin)
        if architecture != self._architecture:
            raise StatusError("CUDA_ERROR_NO_BINARY_FOR_GPU")
        self.modules[handle := self._machine.new_handle()] = source
        return (self._real.CUmodule(handle),)

    def _cuModuleUnload(self, module):
        del self.modules[int(module)]

    def _cuModuleGetFunction(self, module, name):
        source = self.modules[int(module)]
        defines = {name: int(value) for name, value in re.findall(r"^#define (\w+) (\d+)$", source, re.MULTILINE)}
        kernel = Kernel(build(source, self._architecture), name.decode())
        self._functions[handle := self._machine.new_handle()] = Function(kernel, defines, int(module))
        return (self._real.CUfunction(handle),)

    def _cuFuncSetAttribute(self, function, attribute, value):
        assert attribute.name == "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"
        if value > ARCHITECTURES[self._architecture][1] << 10:
            raise StatusError("CUDA_ERROR_INVALID_VALUE")
        self._functions[int(function)].most_shared_bytes = value

    def _cuOccupancyMaxActiveBlocksPerMultiprocessor(self, function, threads, shared_bytes):
        _, shared_kib, most_threads, _ = ARCHITECTURES[self._architecture]
        by_registers = self._functions[int(function)].defines["BLOCKS"]
        return (min(by_registers, most_threads // threads, (shared_kib << 10) // shared_bytes),)

    def _cuLaunchKernel(self, handle, blocks, *rest):
        grid_y, grid_z, threads, block_y, block_z, shared_bytes, stream, pointers, extra = rest
        function = self._functions[int(handle)]
        assert (grid_y, grid_z, block_y, block_z, extra) == (1, 1, 1, 1, 0)
        behaviour = self.behaviour(function.defines)
        if shared_bytes > function.most_shared_bytes or behaviour == "fails":
            raise StatusError("CUDA_ERROR_INVALID_VALUE")
        argument = ctypes.string_at(ctypes.c_void_p.from_address(pointers).value, function.kernel.argument_bytes)

        def run():
            assert function.module in self.modules, "a module was unloaded before its work had run"
            if behaviour != "idles":
                function.kernel.run(self._machine, blocks, threads, shared_bytes, argument)

        self._machine.enqueue(stream, run, self.cost_ms(function.defines))


class Nvrtc:
    """The real one takes seconds for a kernel. test_toolchain.py runs the same calls on it."""

    def nvrtcVersion(self):
        return 0, 12, 9

    def nvrtcCreateProgram(self, source, *_names_and_headers):
        return 0, SimpleNamespace(source=source.decode(), cubin=b"")

    def nvrtcCompileProgram(self, program, _count, options):
        architecture = int(re.search(rb"=sm_(\d+)", b" ".join(options))[1])
        build(program.source, architecture)
        program.cubin = json.dumps([architecture, program.source]).encode()
        return (0,)

    def nvrtcGetProgramLogSize(self, program):
        return 0, 1

    def nvrtcGetCUBINSize(self, program):
        return 0, len(program.cubin)

    def nvrtcGetCUBIN(self, program, target):
        target[:] = program.cubin
        return (0,)

    def nvrtcDestroyProgram(self, *_arguments):
        return (0,)

    nvrtcGetProgramLog = nvrtcDestroyProgram
