"""Times GL's work with timer queries. The host only hands that work over, so its own clock says little."""

import ctypes
import math
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from time import perf_counter

from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_3_3 as raw_gl

from .objects import Framebuffer, Texture


@dataclass(eq=False)
class GlTime:
    """Filled in some frames after the work. NaN if the driver's answer cannot be true."""

    ms: float | None = None


class GlTimer:
    def __init__(self) -> None:
        self._spare: list[int] = []
        self._running: deque[tuple[int, GlTime, float]] = deque()
        # llvmpipe gives the machine's uptime for the first drawing that a context times, so that is done here.
        with self.measure(), closing(Texture(1, 1)) as texture, closing(Framebuffer([texture])) as target:
            target.bind()
            GL.glClear(GL.GL_COLOR_BUFFER_BIT)

    @contextmanager
    def measure(self) -> Iterator[GlTime]:
        """GL allows one at a time."""
        query, time = self._spare.pop() if self._spare else int(GL.glGenQueries(1)[0]), GlTime()
        started_s = perf_counter()
        GL.glBeginQuery(GL.GL_TIME_ELAPSED, query)
        try:
            yield time
        finally:
            GL.glEndQuery(GL.GL_TIME_ELAPSED)
            self._running.append((query, time, started_s))

    def collect(self, *, wait: bool = False) -> None:
        """Queries end in the order in which they began."""
        while self._running:
            query, time, started_s = self._running[0]
            if not (wait or GL.glGetQueryObjectiv(query, GL.GL_QUERY_RESULT_AVAILABLE)):
                return
            # PyOpenGL's wrapper cannot make a 64-bit result, and 32 bits of nanoseconds end at four seconds.
            nanoseconds = ctypes.c_uint64()
            raw_gl.glGetQueryObjectui64v(query, GL.GL_QUERY_RESULT, ctypes.byref(nanoseconds))
            time.ms = nanoseconds.value / 1e6 if nanoseconds.value / 1e9 <= perf_counter() - started_s else math.nan
            self._spare.append(self._running.popleft()[0])

    def close(self) -> None:
        if queries := [*self._spare, *(query for query, _, _ in self._running)]:
            GL.glDeleteQueries(len(queries), queries)
        self._spare, self._running = [], deque()
