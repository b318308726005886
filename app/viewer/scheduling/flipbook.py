"""The stream of a sequence. It keeps each result for as long as the source keeps the frame, and works ahead."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ....gpu import Denoiser
from ...frame import Frame
from ...images.sequences.frame_files import FrameFile
from ...images.sequences.watching import Stamp
from ...picture import Picture, picture_of
from ...sources.frame_cache import default_budget_bytes
from ...sources.source import HasTimeline
from ...state.images import OpenImage
from ...state.results import Arrival, Result, Settings
from ...temporal.blend import Blendable
from ...temporal.shots import Shots
from ...temporal.sliding_window import Prepared, SlidingWindow
from .results import as_it_came, denoised
from .stream import Results, Shared, Sides, Stream
from .worker import DenoiserFor, Task

_RESULT_BYTES_PER_PX = 12

_Key = tuple[Path | None, Settings]


@dataclass(frozen=True, eq=False)
class _Basis:
    """What a result was made from."""

    buffers: Mapping[str, Picture]  # compared by identity: the source reads a changed file into new ones
    stamps: dict[FrameFile, Stamp]  # of the frames that were blended


@dataclass(eq=False)
class _Page:
    basis: _Basis
    result: Result
    failure: str | None = None
    was_shown: bool = False


class Flipbook(Stream):
    def __init__(self, image: OpenImage, shared: Shared) -> None:
        super().__init__(image, shared)
        timeline = image.can(HasTimeline)
        assert timeline is not None
        self.timeline = timeline
        self._budget_bytes = shared.cache_bytes or default_budget_bytes()
        self._pages: dict[_Key, _Page] = {}
        self._asked: dict[_Key, _Basis] = {}
        self._waiting: list[_Key] = []  # those of the last task, which may not have begun
        self._passed: list[Arrival] = []  # frames that the user scrubbed past while they were being denoised
        self._files: Sequence[FrameFile] = ()
        self._shots = Shots((), image.options)
        self._checked: object = None
        self._has_work = True
        self._blends: dict[Settings, ShotBlend] = {}  # belongs to the worker

    @property
    def is_ready(self) -> bool:
        return self.image.newest is not None and not self._lacking(self.image.newest.frame)

    @property
    def _wanted(self) -> list[Settings]:
        return list(dict.fromkeys(filter(None, self.sides)))

    def update(self, sides: Sides, *, again: bool, sharers: int) -> None:
        self.sides, arrival = sides, self.image.newest
        self.timeline.set_budget(self._budget_bytes // sharers, _RESULT_BYTES_PER_PX * len(self._wanted))
        if (outlook := (sides, self.timeline.revision, arrival)) != self._checked:
            self._checked = outlook
            self._drop_stale_pages()
        if arrival is None:
            return
        if again and self.is_current and self._worker.is_done_with(self) and not self.failure:
            self._pages = {key: page for key, page in self._pages.items() if key[0] != arrival.frame.origin.path}
            self.image.newest = arrival = replace(arrival)
        self.timeline.is_held = not self.is_current
        if self._unasked(arrival.frame):
            self._take_back()
            self._ask(arrival.frame)
            self._passed = [*self._passed[-1:], arrival]
        elif self._has_work and self.has_room and not (again or self.failure):
            if ahead := next(filter(self._unasked, self.timeline.frames_by_need()), None):
                self._ask(ahead)
            self._has_work = ahead is not None

    def take(self) -> bool:
        newest = self.image.newest
        if newest is None or (self.is_current and not self._is_outdated(newest)):
            return False
        arrival = next((each for each in (newest, *self._passed[::-1]) if not self._lacking(each.frame)), None)
        if arrival is None:
            return False
        self._passed = [] if arrival is newest else self._passed[self._passed.index(arrival) + 1 :]
        pages = [self._pages.get((arrival.frame.origin.path, settings)) for settings in self._wanted]
        self.shown = tuple(self._result(arrival, settings) for settings in self.sides)
        self.failure = next((page.failure for page in pages if page and page.failure), None)
        for page in filter(None, pages):
            page.was_shown = True
        return True

    def _is_outdated(self, arrival: Arrival) -> bool:
        """A neighbour has changed, and the frame on the screen has been blended anew."""
        pages = (self._pages.get((arrival.frame.origin.path, settings)) for settings in self._wanted)
        return any(page and not page.was_shown for page in pages)

    def _result(self, arrival: Arrival, settings: Settings | None) -> Result:
        if settings is None or "denoised" in arrival.frame.buffers:
            return as_it_came(arrival, settings)
        page = self._pages[arrival.frame.origin.path, settings]
        return replace(page.result, arrival=arrival, is_replay=page.was_shown)

    def _basis(self, frame: Frame, settings: Settings) -> _Basis:
        index = self.timeline.index_of(frame.origin.path)
        window = self._shots.window(self._files[index]) if settings.temporal and index is not None else []
        return _Basis(frame.buffers, {file: self.timeline.stamp(file.path) for file in window})

    def _lacking(self, frame: Frame) -> list[Settings]:
        def is_done(settings: Settings) -> bool:
            page = self._pages.get((frame.origin.path, settings))
            return page is not None and page.basis.buffers is frame.buffers

        return [] if "denoised" in frame.buffers else [settings for settings in self._wanted if not is_done(settings)]

    def _unasked(self, frame: Frame) -> list[Settings]:
        return [settings for settings in self._lacking(frame) if (frame.origin.path, settings) not in self._asked]

    def _is_valid(self, key: _Key, basis: _Basis) -> bool:
        (path, settings), newest = key, self.image.newest
        frame = newest.frame if newest and newest.frame.origin.path == path else path and self.timeline.frame_at(path)
        if not frame or frame.buffers is not basis.buffers or settings not in self.sides:
            return False
        return not settings.temporal or basis.stamps == self._basis(frame, settings).stamps

    def _drop_stale_pages(self) -> None:
        if self.timeline.files is not self._files:
            self._files, self._shots = self.timeline.files, Shots(self.timeline.files, self.image.options)
        self._pages = {key: page for key, page in self._pages.items() if self._is_valid(key, page.basis)}
        self._note_change()

    def _note_change(self) -> None:
        done = (frame.origin.path for frame in self.timeline.frames_by_need() if not self._lacking(frame))
        self.cached, self._has_work = frozenset(filter(None, done)), True

    def _take_back(self) -> None:
        if self._worker.take_back(self):
            if any(arrival.frame.origin.path == self._waiting[0][0] for arrival in self._passed[-1:]):
                self._passed.pop()
                self._counters.dropped += 1
            self._asked = {key: basis for key, basis in self._asked.items() if key not in self._waiting}
            self._has_work = True

    def _ask(self, frame: Frame) -> None:
        bases = {settings: self._basis(frame, settings) for settings in self._unasked(frame)}
        self._waiting = [(frame.origin.path, settings) for settings in bases]
        self._asked |= dict(zip(self._waiting, bases.values(), strict=True))
        work = partial(self._work, frame, bases, self._shots, self.sides)
        self._worker.submit(self, Task(work, partial(self._deliver, bases), partial(self._fail, frame, bases)))

    def _work(
        self, frame: Frame, bases: dict[Settings, _Basis], shots: Shots, sides: Sides, denoiser_for: DenoiserFor
    ) -> Results:
        self._blends = {settings: blend for settings, blend in self._blends.items() if settings in sides}

        def result(settings: Settings, basis: _Basis) -> Result:
            denoiser = denoiser_for(settings.denoiser)
            if not basis.stamps:
                return denoised(denoiser, Arrival(frame), settings)
            blend = self._blends.setdefault(settings, ShotBlend(settings, self.timeline.read))
            return blend.result(denoiser, frame, shots, basis.stamps)

        return tuple(result(*item) for item in bases.items())

    def _deliver(self, bases: dict[Settings, _Basis], results: Results, failure: str | None = None) -> None:
        for (settings, basis), result in zip(bases.items(), results, strict=True):
            self._asked.pop(key := (result.frame.origin.path, settings), None)
            if self._is_valid(key, basis) and (result.denoised or failure):
                self._pages[key] = _Page(basis, result, failure)
            self._models.note_success(result)
        self._note_change()

    def _fail(self, frame: Frame, bases: dict[Settings, _Basis], error: Exception) -> None:
        failure = self._models.note_failure(error) if all(settings in self.sides for settings in bases) else None
        self.failure = failure or self.failure
        self._deliver(bases, tuple(Result(Arrival(frame), settings) for settings in bases), failure)


class ShotBlend:
    """Gives a frame as `grainless denoise --temporal` would write it. It belongs to the worker's thread."""

    def __init__(self, settings: Settings, read: Callable[[Path], Frame]) -> None:
        self._settings, self._read = settings, read
        self._window: SlidingWindow[Result] = SlidingWindow(None, settings.denoiser.threads)

    def result(self, denoiser: Denoiser, frame: Frame, shots: Shots, stamps: Mapping[FrameFile, Stamp]) -> Result:
        from ...temporal.vectors import read_vectors  # OpenImageIO is slow to import, and the tracer needs none

        def prepare(file: FrameFile) -> Prepared[Result]:
            other = frame if file.path == frame.origin.path else self._read(file.path)
            if "denoised" in other.buffers:  # it is not denoised again, and so not blended
                return Prepared(Result(Arrival(other)), {})
            alone = denoised(denoiser, Arrival(other), self._settings)
            assert alone.denoised is not None
            beauty = Blendable.of(other, alone.denoised.array(), read_vectors(other), self._settings.denoiser.threads)
            return Prepared(replace(alone, denoised=None), {"": beauty})

        file = next(file for file in stamps if file.path == frame.origin.path)
        blended = self._window.blended(file, shots, stamps.__getitem__, prepare)
        info = blended.value.info
        assert info is not None
        return replace(
            blended.value,
            arrival=Arrival(frame),
            denoised=picture_of(blended.colors[""]),
            info=replace(info, notices=info.notices + blended.warnings, notes=info.notes + blended.notes),
            temporal_ms=blended.blend_ms,
        )
