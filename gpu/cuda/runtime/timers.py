"""Times calls, layers and the tuner's runs with CUDA events. Reading a call's times need not make the host wait."""

import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ...exclusive import exclusive_gpu
from .api import Event, Stream, Work

# One that is finished and kept for reading, one in flight, and one that later calls may overwrite.
_LAPS = 3


class Lap:
    """The events of one call. They are reused, because a captured graph records the same ones at each launch."""

    def __init__(self) -> None:
        self.start, self.stop = Event(), Event()
        self.tiles = 0  # until a call has been enqueued whole
        self.layers: Collection[str] = ()  # empty unless they were timed
        self._marks: list[Event] = []

    def marks(self, tile: int, layer_count: int) -> list[Event]:
        first, end = tile * (layer_count + 1), (tile + 1) * (layer_count + 1)
        while len(self._marks) < end:
            self._marks.append(Event())
        return self._marks[first:end]

    def layer_ms(self) -> dict[str, float]:
        times_ms = dict.fromkeys(self.layers, 0.0)
        for tile in range(self.tiles):
            marks = self.marks(tile, len(self.layers))
            for name, before, after in zip(self.layers, marks, marks[1:], strict=False):
                times_ms[name] += after.ms_since(before)
        return times_ms


class Stopwatch:
    def __init__(self) -> None:
        self.laps = [Lap() for _ in range(_LAPS)]  # newest first

    def next_lap(self) -> Lap:
        """When the host runs ahead of the GPU the newest lap is overwritten, so that the one before can finish."""
        laps, at, is_past_the_kept_one = self.laps, 0, False
        for index, lap in enumerate(laps):
            if is_past_the_kept_one or not lap.tiles:
                at = index
                break
            is_past_the_kept_one = lap.stop.is_done
        laps.insert(0, laps.pop(at))
        laps[0].tiles, laps[0].layers = 0, ()
        return laps[0]

    def layer_ms(self) -> dict[str, float] | None:
        """Of the newest finished call whose layers were timed."""
        return next((lap.layer_ms() for lap in self.laps if lap.layers and lap.stop.is_done), None)

    def total_ms(self) -> float | None:
        """Of the newest finished call."""
        return next((lap.stop.ms_since(lap.start) for lap in self.laps if lap.tiles and lap.stop.is_done), None)


def time_ms(stream: Stream, calls: list[Work], turn: AbstractContextManager[None] | None = None) -> float:
    """Of one run, which is enqueued within `turn`."""
    start, stop = Event(), Event()
    with turn or nullcontext():
        # The first run keeps the GPU busy while the host enqueues the second, which is the one timed.
        for mark in (start, stop):
            for enqueue in calls:
                enqueue()
            stream.record(mark)
    stop.wait()
    return stop.ms_since(start)


class TimingLock:
    """Keeps frames and timed runs from sharing the GPU. The denoiser's caller never waits for a timed run."""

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
