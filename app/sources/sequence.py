"""A sequence of files as a source: it follows the folder, reads ahead, and sums up every frame."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...weights.errors import GrainlessError
from .. import jobs
from ..failures import describe
from ..frame import GUIDES, Frame
from ..images.aovs.missing_guides import unlike_the_others
from ..images.aovs.passes import PassKind
from ..images.diagnosis.checks import mean_brightness
from ..images.options import AUTOMATIC, ReadOptions
from ..images.reader import read_pass
from ..images.sequences.frame_files import FrameFile, ImageSequence, inputs_of
from ..images.sequences.watching import FolderWatch, Stamp, stamp_of
from .frame_cache import FrameCache, default_budget_bytes
from .loading import Attempt, load
from .playhead import Playhead
from .source import FrameSummary, HasLayers, HasTimeline, ReadsFiles, Reloads, Source

PLAN_INTERVAL_S = 0.25  # choosing what to read walks the whole list, so an idle source does not do it at every poll
MOST_READS = 2  # one ahead, and one more for a frame that the user has jumped to


@dataclass(frozen=True)
class _Listed:
    file: FrameFile
    inputs: tuple[Path, ...]
    stamp: Stamp


@dataclass(frozen=True)
class _Tried:
    attempt: Attempt
    summary: FrameSummary
    guides: frozenset[str] = frozenset()


def _scan(sequence: ImageSequence, options: ReadOptions) -> dict[Path, _Listed]:
    inputs = inputs_of(sequence.scan(), options)
    return {file.path: _Listed(file, paths, stamp_of(paths)) for file, paths in inputs.items()}


def _read(listed: _Listed, options: ReadOptions, last: _Tried | None) -> _Tried:
    attempt = load(listed.file, options, listed.inputs, last.attempt if last else None, is_alone=False)
    if (frame := attempt.frame) is None:
        return _Tried(attempt, FrameSummary(None, (str(attempt.problem),), attempt.pending))
    summary = FrameSummary(mean_brightness(frame), frame.diagnosis.warnings)
    return _Tried(attempt, summary, frozenset(GUIDES) & frame.buffers.keys())


class SequenceSource(Playhead, Source, Reloads, ReadsFiles, HasLayers, HasTimeline):
    """All state belongs to the polling thread; other threads only read files. Nothing happens between polls."""

    def __init__(self, sequence: ImageSequence, options: ReadOptions = AUTOMATIC) -> None:
        super().__init__()
        self.name, self.live, self.options = sequence.name, False, options
        self.cache = FrameCache(default_budget_bytes())
        self.revision = 0
        self._sequence = sequence
        self._watch: FolderWatch | None = None
        self._listing: dict[Path, _Listed] | None = None
        self._scan: Future[dict[Path, _Listed]] | None = None
        self._reads: dict[Path, tuple[Future[_Tried], ReadOptions, float]] = {}
        self._tried: dict[Path, _Tried] = {}  # without their frames
        self._guide_counts: Counter[str] = Counter()
        self._shown: Path | None = None  # the frame last handed out, or found unreadable
        self._plan: Iterator[Path | None] = iter(())
        self._planned_for: object = None
        self._next_plan_s = self._next_summary_s = 0.0
        self._has_stated_rate = self._closed = False

    @property
    def batch_inputs(self) -> tuple[str, ...]:
        return self._sequence.names_for(self.files)

    @property
    def loading(self) -> bool:
        return not self._closed and (self._listing is None or self.path != self._shown)

    @property
    def pending(self) -> bool:
        return self.path in self._tried and self._tried[self.path].attempt.pending

    @property
    def absent_guide(self) -> str | None:
        named = (role for role in GUIDES if getattr(self.options, role) not in (None, "none"))
        role = next((role for role in named if not self._guide_counts[role]), None)
        if role is None or all(tried.attempt.problem for tried in self._tried.values()):
            return None
        return f"no frame of {self.name} that was read has the {role} {getattr(self.options, role)!r}"

    def summary(self, path: Path) -> FrameSummary | None:
        if (tried := self._tried.get(path)) is None or tried.attempt.problem:
            return tried.summary if tried else None
        unnamed = (role for role in GUIDES if getattr(self.options, role) is None and role not in tried.guides)
        flags = tuple(unlike_the_others(role) for role in unnamed if self._guide_counts[role])
        return replace(tried.summary, warnings=tried.summary.warnings + flags) if flags else tried.summary

    def stamp(self, path: Path) -> Stamp:
        return self._listing[path].stamp if self._listing and path in self._listing else ()

    def frame_at(self, path: Path) -> Frame | None:
        return self.cache.frames.get(path)

    def read(self, path: Path) -> Frame:
        listed = (self._listing or {}).get(path)
        frame = self.frame_at(path) or (_read(listed, self.options, None).attempt.frame if listed else None)
        if frame is None:
            raise GrainlessError(f"cannot read {path}")
        return frame

    def frames_by_need(self) -> list[Frame]:
        return [self.cache.frames[path] for path in sorted(self.cache.frames, key=self._rank)]

    def set_budget(self, total_bytes: int, extra_bytes_per_px: int) -> None:
        if (total_bytes, extra_bytes_per_px) != (self.cache.budget_bytes, self.cache.extra_bytes_per_px):
            self.cache.budget_bytes, self.cache.extra_bytes_per_px = total_bytes, extra_bytes_per_px
            self.cache.trim(self._rank)
            self._planned_for, self.revision = None, self.revision + 1

    def set_options(self, options: ReadOptions) -> None:
        if options != self.options:
            self.options = options
            self.reload()

    def read_pass(self, frame: Frame, layer: str) -> tuple[Frame, PassKind]:
        assert frame.origin.path is not None
        return read_pass(frame.origin.path, frame, layer)

    def reload(self) -> None:
        for path in list(self._tried):
            self._forget(path)
        self._listing = self._scan = self._shown = self.problem = None

    def poll(self) -> Frame | None:
        if self._closed:
            return None
        self._follow_folder()
        if self._listing is None:
            return None
        self._collect_reads(self._listing)
        self._advance(is_ready=self.path == self._shown)
        frame = self._hand_out()
        self._start_read(self._listing)
        return frame

    def close(self) -> None:
        self._closed = True
        self._reads.clear()
        self.cache.clear()
        if self._watch is not None:
            self._watch.close()

    def _follow_folder(self) -> None:
        self._watch = self._watch or FolderWatch(self._sequence.folder)
        if self._scan is not None and self._scan.done():
            scan, self._scan = self._scan, None
            self._watch.rest()
            error = scan.exception()
            self._adopt({} if error else scan.result())
            if not self.files:
                empty = f"{self.name} has no images yet; they will appear as they are written"
                self.problem = describe(error, str(self._sequence.folder)) if error else empty
        if self._scan is None and (self._watch.is_due() or self._listing is None):
            self._scan = jobs.start(partial(_scan, self._sequence, self.options), "scan")

    def _adopt(self, listing: dict[Path, _Listed]) -> None:
        if listing == self._listing:
            return
        if not self.files:
            self.problem = None
        self._listing, self._planned_for, self.revision = listing, None, self.revision + 1
        self._set_files([listed.file for listed in listing.values()])
        self._shown = self._shown if self._shown in listing else None
        for path, tried in list(self._tried.items()):
            if path not in listing or listing[path].stamp != tried.attempt.stamp:
                self._forget(path)

    def _forget(self, path: Path) -> None:
        self.cache.forget(path)
        self.revision += 1
        if tried := self._tried.pop(path, None):
            self._guide_counts.subtract(tried.guides)
        if path == self._shown:
            self._shown = None

    def _collect_reads(self, listing: dict[Path, _Listed]) -> None:
        for path, (job, options, started_s) in list(self._reads.items()):
            if not job.done():
                continue
            del self._reads[path]
            if options != self.options or path not in listing:
                self._planned_for = None
                continue
            if error := job.exception():
                problem = describe(error, path.name)
                tried = _Tried(Attempt(listing[path].stamp, None, problem), FrameSummary(None, (problem,)))
            else:
                tried = job.result()
            self._forget(path)
            self._tried[path] = replace(tried, attempt=replace(tried.attempt, frame=None))
            self._guide_counts.update(tried.guides)
            # Frames that are read only for their summary take at most half of a core from the denoiser.
            self._next_summary_s = time.monotonic() + min(time.monotonic() - started_s, 2.0)
            if tried.attempt.frame is not None:
                self.cache.add(path, tried.attempt.frame)
                self.cache.trim(self._rank)

    def _hand_out(self) -> Frame | None:
        path = self.path
        if path is None or path == self._shown or (summary := self.summary(path)) is None:
            return None
        frame = self.frame_at(path)
        if frame and frame.origin.fps and not self._has_stated_rate:
            self.fps, self._has_stated_rate = float(frame.origin.fps), True
        if frame or self._has_failed(path):
            self._shown, self.problem = path, self._tried[path].attempt.problem
        return frame and frame.with_diagnosis(warnings=summary.warnings)

    def _has_failed(self, path: Path) -> bool:
        return path in self._tried and self._tried[path].attempt.problem is not None

    def _wanted(self) -> Iterator[Path | None]:
        """What to read, as far as the budget goes, and then what has no summary. None says not yet."""
        total_bytes = 0
        for index in self._by_need():
            path = self.files[index].path
            if self._has_failed(path) and not self._tried[path].attempt.is_due:
                continue
            if index != self.index and total_bytes + self.cache.cost_bytes(path) > self.cache.budget_bytes:
                break
            if path not in self.cache.frames:
                yield path
            total_bytes += self.cache.cost_bytes(path) * (path in self.cache.frames)
        for file in () if self.playing else self.files:
            if file.path not in self._tried or self._tried[file.path].attempt.is_due:
                while time.monotonic() < self._next_summary_s:
                    yield None
                yield file.path

    def _start_read(self, listing: dict[Path, _Listed]) -> None:
        now_s, path = time.monotonic(), self.path
        if not self._reads:
            if self._planned_for != self._outlook or 0 < self._next_plan_s < now_s:
                self._plan, self._planned_for, self._next_plan_s = self._wanted(), self._outlook, 0.0
            try:
                path = next(self._plan)
            except StopIteration:
                path, self._next_plan_s = None, self._next_plan_s or now_s + PLAN_INTERVAL_S
        elif len(self._reads) >= MOST_READS or path == self._shown:
            return
        if path is not None and path not in self._reads:
            read = partial(_read, listing[path], self.options, self._tried.get(path))
            self._reads[path] = jobs.start(read, "read"), self.options, now_s
