"""Builds the product's own CUDA text with g++, and launches its kernels on device.cpp."""

import ctypes
import functools
import hashlib
import os
import platform
import re
import subprocess
import threading
from pathlib import Path

import numpy as np

_FOLDER = Path(__file__).parent
_BUILT = _FOLDER / "__pycache__" / "built"
_FLAGS = ["-std=c++17", "-shared", "-fPIC", "-fno-plt", "-fno-strict-aliasing", "-march=native", f"-I{_FOLDER}"]
_DEVICE_FLAGS = ["-O3", "-U_FORTIFY_SOURCE", "-fno-semantic-interposition", "-Wl,-soname,stand_in_device.so"]
# With no default libraries, the sanitizers' calls go to device.cpp.
_KERNEL_FLAGS = ["-O1", "-fsanitize=thread,alignment", "--param=tsan-instrument-func-entry-exit=0", "-nodefaultlibs"]
_KERNEL_FLAGS += ["-ffp-contract=off", "-include", "device.h", "-include", "built_ins.h"]

_ASM = re.compile(r'\basm(?: volatile)?\s*\(((?:\s*"[^"]*")+)(.*?)\);', re.DOTALL)
_OPERAND = re.compile(r'"[=+]?[rflhn]"\s*\(((?:[^()]|\([^()]*\))*)\)')
_KERNEL = re.compile(r'extern "C" __global__ void (?:__launch_bounds__\(([^,)]+)[^)]*\) )?(\w+)\(')

_one_launch_at_a_time = threading.Lock()


def _as_call(statement):
    instruction, _, operands = "".join(re.findall(r'"([^"]*)"', statement[1])).partition(";")[0].strip().partition(" ")
    values = _OPERAND.findall(statement[2])
    arguments = [values[int(each[1:])] if each[0] == "%" else each for each in re.findall(r"%?\d+", operands)]
    return f"ptx::{re.sub(r'[.:]+', '_', instruction)}({', '.join(arguments)});"


def _for_the_host(source):
    """Only what g++ cannot parse is changed: the `asm` statements, and the array of dynamic shared memory."""
    text = _ASM.sub(_as_call, source)
    text = re.sub(r"extern __shared__ (\w+) (\w+)\[\];", r"\1* \2 = (\1*)host::dynamic_shared();", text)
    text += '\nextern char __attribute__((weak, visibility("hidden"))) __start_shared_memory[], __stop_shared_memory[];'
    for bound, name in _KERNEL.findall(source):
        fields = f"sizeof(host::argument_of({name})), host::call<{name}>, {bound or 1024}"
        fields += ", __start_shared_memory, __stop_shared_memory"
        text += f'\nextern "C" const host::Kernel kernel_{name} = {{{fields}}};'
    return text


def _library(text, flags, *linked):
    """Kept on disk, where child processes and later runs find it."""
    headers = [path.read_text(encoding="utf-8") for path in sorted(_FOLDER.glob("*.h"))]
    key = repr([text, flags, headers, platform.node()])
    path = _BUILT / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.so"
    if not path.exists():
        _BUILT.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
        command = ["g++", *_FLAGS, *flags, "-o", unfinished, "-x", "c++", "-", "-x", "none", *linked]
        built = subprocess.run(command, input=text, text=True, capture_output=True)
        assert built.returncode == 0, built.stderr
        unfinished.replace(path)
    return ctypes.CDLL(str(path))


@functools.cache
def _device():
    device = _library((_FOLDER / "device.cpp").read_text(encoding="utf-8"), _DEVICE_FLAGS)
    pointer, size, count = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint
    device.launch.restype = ctypes.c_char_p
    device.launch.argtypes = [pointer, count, count, size, pointer, pointer, size]
    return device


@functools.cache
def build(source, architecture):
    flags = [*_KERNEL_FLAGS, f"-D__CUDA_ARCH__={architecture}0"]
    return _library(_for_the_host(source), flags, _device()._name, "-lm", "-lgcc", "-lc")


class Kernel:
    def __init__(self, library, name):
        self.name, self._fields = name, (ctypes.c_size_t * 3).in_dll(library, f"kernel_{name}")
        self.argument_bytes, _, self.most_threads = self._fields

    def run(self, machine, blocks, threads, shared_bytes, argument):
        assert len(argument) == self.argument_bytes, f"{self.name}: the argument has the wrong size"
        assert 0 < blocks < 2**31 and 0 < threads <= self.most_threads, f"{self.name}: too many threads, or none"
        memory = np.array([(each.address, each.bytes.size) for each in list(machine.allocations.values())], np.uint64)
        with _one_launch_at_a_time:
            sizes = blocks, threads, shared_bytes
            failure = _device().launch(self._fields, *sizes, argument, memory.ctypes.data, len(memory))
        assert not failure, f"{self.name}: {failure.decode()}"
