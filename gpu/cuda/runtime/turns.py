"""Times work on the card, in turns with the frames and with whatever renders them."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ...exclusive import exclusive_gpu
from .api import Event, Stream, Work


def time_ms(stream: Stream, calls: list[Work], turn: AbstractContextManager[None] | None = None) -> float:
    """Of one run, which is enqueued within `turn`."""
    start, stop = Event(), Event()
    with turn or nullcontext():
        # The first run keeps the card busy while the host enqueues the second, which is the one timed.
        for mark in (start, stop):
            for enqueue in calls:
                enqueue()
            stream.record(mark)
    stop.wait()
    return stop.ms_since(start)


class Turns:
    """Keeps frames and timed runs from sharing the card. The denoiser's caller never waits for a timed run."""

    def __init__(self, frames: Stream) -> None:
        self._frames = frames
        self.lock = threading.Lock()  # held while either side enqueues

    @contextmanager
    def between_frames(self, stream: Stream) -> Iterator[None]:
        with self.lock, stream.in_line_with({self._frames.handle}):
            yield

    def time_ms(self, stream: Stream, calls: list[Work], cancelled: threading.Event) -> float:
        """No stream orders OpenGL's work, so the path tracer is held back until the run has finished."""
        with exclusive_gpu(cancelled):
            return time_ms(stream, calls, self.between_frames(stream))
