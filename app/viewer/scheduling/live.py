"""The stream of a still, a stream or a renderer. When frames come faster than it denoises them, the newest wins."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from ....gpu.history import History, chain_motion
from ...picture import Picture
from ...state.images import OpenImage
from ...state.results import Arrival, Result, Settings
from .model_choice import ModelChoice
from .results import denoised, without_denoiser
from .stream import Results, Sides, Stream
from .worker import DenoiserFor, DenoiseWorker, Task

# Each link of a chain of motion costs time and accuracy. Past this many, the next frame stands alone.
MOST_SKIPPED_FRAMES = 12


class LiveStream(Stream):
    def __init__(
        self, image: OpenImage, worker: DenoiseWorker, models: ModelChoice, on_drop: Callable[[], None]
    ) -> None:
        super().__init__(image, worker, models, on_drop)
        self._asked: tuple[Arrival, Sides] | None = None
        # The motion of the frames dropped before the one asked for, oldest first. None if there was a cut among them.
        self._skipped: list[Picture] | None = []
        self._finished: deque[Results] = deque()
        # These two belong to whichever thread is denoising.
        self._histories: dict[Settings, History] = {}
        self._last: dict[Settings, Result] = {}

    @property
    def has_room(self) -> bool:
        return self.has_room_after_take and not self._finished

    @property
    def has_room_after_take(self) -> bool:
        has_newest = self.image.newest is (self._asked[0] if self._asked else None)
        return super().has_room and has_newest and len(self._finished) <= 1

    def history(self, settings: Settings) -> History | None:
        return self._histories.setdefault(settings, History()) if settings.temporal else None

    def put(self, result: Result) -> None:
        """A frame that was denoised elsewhere, with this stream's history."""
        self._asked, self.image.newest = (result.arrival, self.sides), result.arrival
        self._finished.append((result,))

    def update(self, sides: Sides, *, again: bool) -> None:
        self.sides, arrival = sides, self.image.newest
        again = again and self.is_current and self._worker.is_idle and not self.failure
        if arrival is None or (self._asked == (arrival, sides) and not again):
            return
        if (frame := arrival.frame.detached()) is not arrival.frame:
            self.image.newest = arrival = replace(arrival, frame=frame)
        if not self._worker.take_back(self):
            self._skipped = []
        elif self._asked and (dropped := self._asked[0]) is not arrival:
            self._on_drop()
            if self._skipped is None or dropped.frame.live.is_cut or len(self._skipped) == MOST_SKIPPED_FRAMES:
                self._skipped = None
            elif motion := dropped.frame.buffers.get("motion"):
                self._skipped = [*self._skipped, motion]
        self._asked, self.failure = (arrival, sides), None
        work = partial(self._work, arrival, sides, self._skipped, again=again)
        self._worker.submit(self, Task(work, self._deliver, partial(self._fail, arrival, sides)))

    def take(self) -> bool:
        while self._finished:
            results = self._finished.popleft()
            if self._has_todays_settings(results):
                self.shown = results
                return True
            if results[0].arrival is not self.image.newest:
                self._on_drop()
        return False

    def _work(
        self, arrival: Arrival, sides: Sides, skipped: list[Picture] | None, denoiser_for: DenoiserFor, *, again: bool
    ) -> Results:
        self._histories = {key: past for key, past in self._histories.items() if key in sides and skipped is not None}
        self._last = {key: done for key, done in self._last.items() if done.arrival is arrival and not again}
        chained = _reaching_back(arrival, skipped) if skipped and self._histories else arrival

        def result(settings: Settings | None) -> Result:
            if ready := without_denoiser(arrival, settings):
                return ready
            assert settings is not None
            if settings not in self._last:
                denoiser, history = denoiser_for(settings.denoiser), self.history(settings)
                done = denoised(denoiser, chained, settings, history, layer_times=self._models.wants_layer_times)
                self._last[settings] = replace(done, arrival=arrival)
            return self._last[settings]

        results = tuple(map(result, sides))
        self._last = {key: done for key, done in self._last.items() if key in sides}
        return results

    def _deliver(self, results: Results) -> None:
        self._finished.append(results)
        for result in results:
            self._models.note_success(result)

    def _fail(self, arrival: Arrival, sides: Sides, error: Exception) -> None:
        if sides == self.sides and (failure := self._models.note_failure(error)):
            self.failure = failure
            self._finished.append(tuple(Result(arrival, settings) for settings in sides))


def _reaching_back(arrival: Arrival, skipped: list[Picture]) -> Arrival:
    """With motion that leads to the last frame denoised, through those that were dropped since."""
    own = arrival.frame.buffers.get("motion")
    size = arrival.frame.height, arrival.frame.width
    links = [motion.data() for motion in (own, *reversed(skipped)) if motion and motion.shape[:2] == size]
    return replace(arrival, frame=arrival.frame.with_arrays(motion=reduce(chain_motion, links, None)))
