"""The stream of a still or of a renderer's frames. When they come faster than it denoises them, the newest wins."""

from collections import deque
from dataclasses import replace
from functools import partial

from ....gpu.exclusive import CancelledError
from ....gpu.history import History
from ...frame import Frame
from ...picture import Picture
from ...state.images import OpenImage
from ...state.results import Arrival, Result, Settings
from ...temporal.dropped_frames import MOST_CHAINED_FRAMES, reaching_back
from .results import as_it_came, denoised
from .stream import Results, Shared, Sides, Stream
from .worker import DenoiserFor, Task

_Dropped = tuple[Picture | None, ...]  # the motion of each dropped frame that moved, oldest first; None for a cut


def _is_at_full_size(frame: Frame) -> bool:
    return frame.live.full_size == (frame.width, frame.height)


class LiveStream(Stream):
    def __init__(self, image: OpenImage, shared: Shared) -> None:
        super().__init__(image, shared)
        self._asked: tuple[Arrival, Sides] | None = None
        self._begun: Arrival | None = None  # the last one that is known to have reached a denoiser
        self._dropped: _Dropped = ()  # since then
        self._finished: deque[Results] = deque()
        # These two belong to whichever thread is denoising.
        self._histories: dict[Settings, History] = {}
        self._last: dict[Settings, Result] = {}

    @property
    def has_room(self) -> bool:
        return self._has_room_after_take and not self._finished

    @property
    def _has_room_after_take(self) -> bool:
        has_asked = self.image.newest is (self._asked[0] if self._asked else None)
        return super().has_room and has_asked and len(self._finished) <= 1

    def receive(self, arrival: Arrival) -> None:
        was_waiting, last = self._take_back(), self.image.newest
        if last is None or last is self._begun:
            self._dropped = ()
        else:
            self._counters.dropped += was_waiting
            if last.frame.live.is_cut or "motion" in last.frame.buffers:
                link = None if last.frame.live.is_cut else last.frame.buffers["motion"]
                self._dropped = (*self._dropped[-MOST_CHAINED_FRAMES:], link)
        super().receive(arrival)

    def update(self, sides: Sides, *, again: bool, sharers: int) -> None:
        self.sides, arrival = sides, self.image.newest
        again = again and self.is_current and self._worker.is_done_with(self) and not self.failure
        if arrival is None or (self._asked == (arrival, sides) and not again):
            return
        if (frame := arrival.frame.detached()) is not arrival.frame:
            self.image.newest = arrival = replace(arrival, frame=frame)
        self._take_back()
        self._asked, self.failure = (arrival, sides), None
        work = partial(self._denoise, arrival, sides, self._dropped, again=again)
        self._worker.submit(self, Task(work, self._deliver, partial(self._fail, arrival, sides)))

    def take(self) -> bool:
        while self._finished:
            results = self._finished.popleft()
            if self._has_todays_settings(results) and not self._is_overtaken(results[0].frame):
                self.shown = results
                return True
            self._counters.dropped += results[0].arrival is not self.image.newest
        return False

    def _take_back(self) -> bool:
        """True if the task that was last asked for had not begun."""
        if was_waiting := self._worker.take_back(self):
            self._asked = None
        elif self._asked:
            self._begun = self._asked[0]
        return was_waiting

    def _history(self, settings: Settings) -> History | None:
        return self._histories.setdefault(settings, History()) if settings.temporal else None

    def _denoise(
        self, arrival: Arrival, sides: Sides, dropped: _Dropped, denoiser_for: DenoiserFor, *, again: bool
    ) -> Results:
        self._histories = {key: history for key, history in self._histories.items() if key in sides}
        kept = [] if again else self._last.items()
        self._last = {key: done for key, done in kept if done.arrival is arrival and key in sides}
        frame, timed = arrival.frame, self._models.wants_layer_times
        progress = partial(self._stop_if_overtaken, frame) if _is_at_full_size(frame) else None
        if self._histories:
            frame = reaching_back(frame, dropped, lambda motion: motion and motion.data())
        results = []
        for settings in sides:
            if settings is None or "denoised" in frame.buffers:
                results.append(as_it_came(arrival, settings))
                continue
            if settings not in self._last:
                denoiser, history = denoiser_for(settings.denoiser), self._history(settings)
                self._last[settings] = denoised(
                    denoiser, arrival, settings, history, frame, layer_times=timed, progress=progress
                )
            results.append(self._last[settings])
        return tuple(results)

    def _is_overtaken(self, frame: Frame) -> bool:
        """The small frames of a move do not wait for a large one to be denoised or drawn."""
        return (
            _is_at_full_size(frame) and (newest := self.image.newest) is not None and newest.frame.width < frame.width
        )

    def _stop_if_overtaken(self, frame: Frame, _fraction: float) -> None:
        if self._is_overtaken(frame):
            raise CancelledError

    def _deliver(self, results: Results) -> None:
        self._finished.append(results)
        for result in results:
            self._models.note_success(result)

    def _fail(self, arrival: Arrival, sides: Sides, error: Exception) -> None:
        if isinstance(error, CancelledError):
            self._counters.dropped += 1
        elif sides == self.sides and (failure := self._models.note_failure(error)):
            self.failure = failure
            self._finished.append(tuple(Result(arrival, settings) for settings in sides))
