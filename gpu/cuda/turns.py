"""Times work on the card, in turns with the frames."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from .runtime import Event, Stream, Work

Turn = Callable[[Stream], AbstractContextManager[None]]


class Turns:
    """Keeps frames and timed runs from sharing the card, which would spoil the times. The host never waits for it."""

    def __init__(self, frames: Stream) -> None:
        self._frames = frames
        self.lock = threading.Lock()  # held while either side enqueues

    @contextmanager
    def between_frames(self, stream: Stream) -> Iterator[None]:
        with self.lock, stream.in_line_with({self._frames.handle}):
            yield


def time_ms(stream: Stream, calls: list[Work], turn: Turn, repeats: int = 4) -> float:
    start, stop = Event(), Event()
    times_ms = []
    for _ in range(repeats):
        with turn(stream):
            # The first run keeps the card busy while the host enqueues the second, which is the one timed.
            for mark in (start, stop):
                for enqueue in calls:
                    enqueue()
                stream.record(mark)
        stop.wait()
        times_ms.append(stop.ms_since(start))
    return min(times_ms)
