"""What a steady frame asks of the stand-in driver and of OpenGL."""

from contextlib import ExitStack
from unittest import mock

import numpy as np

from grainless.gpu import Denoiser

from ..live_tracer import live_tracer

ALLOCATIONS = ("cudaMalloc", "cudaHostAlloc", "cupy.empty", "cudaEventCreateWithFlags", "cudaGraphicsGLRegisterBuffer")
PLANS = ("cuDNN plans", "cudaStreamBeginCapture", "cuModuleLoadData")


def _steady_call(stand_in, with_history):
    *images, out = (stand_in.cupy.asarray(np.full((16, 16, 3), 0.5, np.float32)) for _ in range(4))
    with Denoiser(backend="cuda", quality="realtime") as denoiser:
        history = denoiser.history() if with_history else None
        for _ in range(4):
            stand_in.machine.log.clear()
            denoiser(*images, out=out, history=history)
        return list(stand_in.machine.log)


def event_nodes(stand_in):
    """In the graph of a call whose layer times nobody reads."""
    assert "cudaGraphLaunch" in _steady_call(stand_in, with_history=False)
    return stand_in.cudart.event_nodes


def allocations(stand_in):
    """In a call with a history."""
    log = _steady_call(stand_in, with_history=True)
    assert "kernel mix" in log
    return sum(map(log.count, ALLOCATIONS))


def pictures_copied(stand_in):
    """In a viewer's frame at rest, and in a moving one. Needs a current GL context."""
    from OpenGL import GL
    from OpenGL.raw.GL.VERSION import GL_1_0

    names = "glGetTexImage glTexSubImage2D glCopyTexSubImage2D glCopyImageSubData glBlitFramebuffer glReadPixels"
    copiers = [(GL_1_0, "glGetTexImage"), *((GL, name) for name in f"{names} glCopyBufferSubData".split())]
    counts = []
    with live_tracer((32, 16)) as viewer:
        for moves in (False, True):
            for _ in range(3):
                if moves:
                    viewer.orbit()
                stand_in.machine.log.clear()
                with ExitStack() as spying:
                    spies = [spying.enter_context(mock.patch.object(*at, wraps=getattr(*at))) for at in copiers]
                    result = viewer.frame_on_device()
            assert ("motion" in result.frame.buffers) == moves
            counts.append(sum(spy.call_count for spy in spies) + stand_in.machine.log.count("cudaMemcpyAsync"))
    return tuple(counts)
