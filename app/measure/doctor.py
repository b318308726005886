"""Tries each thing that grainless needs from this machine, for `grainless doctor`."""

import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

from ...gpu import GrainlessError, known_answer
from ...gpu.backends import has_nvidia_gpu, open_engine, unused_gpu_hint
from ...gpu.cpu.binding import instruction_sets
from ...gpu.network import build_network
from ...weights.catalogue import BUILT_IN, CATALOGUE
from ...weights.store import WeightStore, cache_folder
from ...weights.tza import read_tza
from ..failures import log_traceback
from ..gl.any_context import open_gl


@dataclass(frozen=True)
class Finding:
    ok: bool
    detail: str


def _attempt(check: Callable[[], str]) -> Finding:
    try:
        return Finding(True, check())
    except GrainlessError as error:
        return Finding(False, str(error))
    except Exception as error:  # a broken driver or install can raise anything, and that is what is being looked for
        log_traceback(error)
        return Finding(False, f"{type(error).__name__}: {error}")


def laptop_cure(gl_device: str, platform: str) -> str | None:
    """How to move OpenGL to the NVIDIA GPU, if it runs on the processor's own graphics."""
    if not re.search("intel|amd|radeon", gl_device, re.IGNORECASE):
        return None
    if platform == "win32":
        return f"in Settings > System > Display > Graphics, add {sys.executable} and choose High performance"
    return "start grainless with __NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia"


def _interop(gl_device: str) -> str:
    if not has_nvidia_gpu():
        raise GrainlessError("there is no NVIDIA GPU, so frames are copied through the host")
    if cure := laptop_cure(gl_device, sys.platform):
        raise GrainlessError(f"OpenGL runs on the integrated GPU, so frames are copied through the host; {cure}")
    from ..gl.interop import InteropPath

    with closing(InteropPath()) as path:
        return f"GL buffers map to CUDA device {path.device}"


def check_gl() -> tuple[Finding, Finding]:
    """OpenGL, and its interop with CUDA."""
    with ExitStack() as contexts:
        gl = _attempt(partial(open_gl, contexts))
        return gl, _attempt(partial(_interop, gl.detail)) if gl.ok else Finding(False, "it needs OpenGL")


def _known_answer(backend: str) -> str:
    if backend == "cuda" and not has_nvidia_gpu():
        raise GrainlessError("there is no NVIDIA GPU, or no driver for it")
    job = known_answer.small_job()
    with closing(open_engine(backend, None, [])) as engine:
        # The CUDA engine checks this as it starts. Another run would set off a trial of kernels that no model uses.
        if backend != "cuda" and not known_answer.agrees(engine.run(job), known_answer.work_out(job)):
            raise GrainlessError(f"{engine.device_name} gives a wrong result for a small known frame")
        return f"{engine.device_name}; the known answer is right"


def check_engine(backend: str) -> Finding:
    return _attempt(partial(_known_answer, backend))


def check_auto() -> Finding:
    def chosen() -> str:
        with closing(open_engine("auto", None, [])) as engine:
            return "; ".join(filter(None, [engine.backend, unused_gpu_hint()]))

    return _attempt(chosen)


def check_c_kernel() -> Finding:
    found = _attempt(lambda: ", ".join(instruction_sets()))
    return found if found.ok else Finding(False, f"{found.detail}; ncnn serves as the CPU engine, and is slower")


def check_built_in_model() -> Finding:
    return _attempt(
        lambda: f"{build_network(read_tza(BUILT_IN), BUILT_IN.stem).name}, {BUILT_IN.stat().st_size:,} bytes"
    )


def check_intel_weights() -> Finding:
    store = WeightStore()
    count = sum(store.find(name) is not None for name in CATALOGUE)
    detail = f"{count} of {len(CATALOGUE)} files found (cache: {cache_folder()})"
    if count == len(CATALOGUE):
        return Finding(True, detail)
    return Finding(False, f"{detail}; see `grainless weights --help` to get the rest")
