"""Compiles our convolution kernel with NVRTC, which needs no GPU."""

from typing import Any, NamedTuple

from . import libraries
from .api import CudaError


class Compiled(NamedTuple):
    cubin: bytes
    log: str  # with the registers used and spilled


def _call(name: str, *arguments: Any) -> list[Any]:
    status, *results = getattr(libraries.nvrtc(), name)(*arguments)
    if status:
        raise CudaError(f"{name} failed: {status.name}")
    return list(results)


def _output(program: Any, kind: str) -> bytes:
    (size_bytes,) = _call(f"nvrtcGet{kind}Size", program)
    output = bytearray(size_bytes)
    _call(f"nvrtcGet{kind}", program, output)
    return bytes(output)


def nvrtc_version() -> str:
    return ".".join(map(str, _call("nvrtcVersion")))


def compile_cubin(source: str, architecture: int) -> Compiled:
    """Machine code and not PTX, which a driver older than NVRTC would refuse."""
    options = [b"--std=c++17", f"--gpu-architecture=sm_{architecture}".encode(), b"--ptxas-options=-v"]
    (program,) = _call("nvrtcCreateProgram", source.encode(), b"layer.cu", 0, [], [])
    try:
        (status,) = libraries.nvrtc().nvrtcCompileProgram(program, len(options), options)
        log = _output(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
        if status:
            errors = [line for line in log.splitlines() if "error" in line]
            raise CudaError(f"NVRTC {nvrtc_version()} cannot compile it: {errors[0] if errors else status.name}")
        return Compiled(_output(program, "CUBIN"), log)
    finally:
        _call("nvrtcDestroyProgram", program)
