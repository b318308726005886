"""A folder of frames as a source: playback, read-ahead, and a summary of every frame."""

import time
from collections import Counter
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...gpu.transfer import LUMINANCE, srgb_decode
from ..frame import Frame
from ..images.errors import ImageError
from ..images.listing import list_frames
from ..images.reader import ReadOptions, read_frame
from ..images.watching import FolderWatch
from . import background
from .frame_cache import FrameCache, default_budget_bytes
from .loading import Attempt, Stamp, inputs_of, load, stamp_of, with_what_it_has

DEFAULT_FPS = 24.0
PLAN_INTERVAL_S = 0.1  # choosing what to read walks the whole list, so an idle source does not do it at every poll
MOST_READS = 2  # one ahead, and one more for a frame that the user has jumped to
# Light sources would swamp the mean, and so would one broken pixel.
BRIGHTEST_COUNTED = 100.0

Listing = dict[Path, tuple[list[Path], Stamp]]  # each frame's input files and their stamp


@dataclass(frozen=True)
class FrameSummary:
    mean_brightness: float | None  # linear luminance; None if the frame could not be read
    warnings: tuple[str, ...] = ()
    pending: bool = False  # the file is unfinished, and will be tried again


def mean_brightness(frame: Frame) -> float:
    color = np.fmin(np.fmax(frame.color, 0), BRIGHTEST_COUNTED)
    return float((srgb_decode(color) if frame.srgb else color).mean(axis=(0, 1), dtype=np.float64) @ LUMINANCE)


def _scan(folder: Path, options: ReadOptions) -> Listing:
    inputs = inputs_of(list_frames(folder), options)
    return {path: (files, stamp_of(files)) for path, files in inputs.items()}


def _read(path: Path, options: ReadOptions, inputs: list[Path], last: Attempt | None) -> tuple[Attempt, FrameSummary]:
    attempt = load(path, lambda: with_what_it_has(partial(read_frame, path), options), inputs, last)
    if attempt.frame is None:
        return attempt, FrameSummary(None, (attempt.problem,), attempt.pending)
    return attempt, FrameSummary(mean_brightness(attempt.frame), attempt.frame.warnings)


class SequenceSource:
    """All state belongs to the polling thread; other threads only read files. Nothing happens between polls."""

    live = False

    def __init__(self, folder: Path | str, options: ReadOptions | None = None, cache_bytes: int | None = None) -> None:
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise ImageError(f"{self.folder} is not a folder")
        self.name = self.folder.resolve().name or str(self.folder)
        self.options = options or ReadOptions()
        self.paths: list[Path] = list_frames(self.folder)
        self.index = 0
        self.playing = False
        self.fps = DEFAULT_FPS
        self.summaries: dict[Path, FrameSummary] = {}
        self.cache = FrameCache(default_budget_bytes() if cache_bytes is None else cache_bytes)
        self._messages = background.Messages()
        self._watch: FolderWatch | None = None
        self._listing: Listing | None = None
        self._scan: Future[Listing] | None = None
        self._scan_problem = ""
        self._reads: dict[Path, tuple[Future[tuple[Attempt, FrameSummary]], ReadOptions, float]] = {}
        self._attempts: dict[Path, Attempt] = {}  # without their frames
        self._guides: dict[Path, set[str]] = {}
        self._own_warnings: dict[Path, tuple[str, ...]] = {}
        self._shown: Path | None = None  # the frame last handed out, or reported as unreadable
        self._direction = 1
        self._next_frame_s = 0.0
        self._next_summary_s = 0.0
        self._planned_for: Path | None = None
        self._next_plan_s = 0.0
        self._closed = False
        if not self.paths:
            self._messages.add(f"{self.folder} holds no images yet; they will appear as they are written")

    @property
    def path(self) -> Path | None:
        """The current frame's file; None while the folder is empty."""
        return self.paths[self.index] if self.paths else None

    @property
    def loading(self) -> bool:
        return not self._closed and self.path is not None and self.path != self._shown

    @property
    def pending(self) -> bool:
        return self.path in self._attempts and self._attempts[self.path].pending

    def seek(self, index: int) -> None:
        self.index = max(0, min(index, len(self.paths) - 1))

    def step(self, count: int) -> None:
        """Wraps around at both ends."""
        self._direction = -1 if count < 0 else 1
        self.index = (self.index + count) % max(len(self.paths), 1)

    def set_options(self, options: ReadOptions) -> None:
        if options != self.options:
            self.options = options
            self.reload()

    def reload(self) -> None:
        for path in list(self._attempts):
            self._forget(path)
        self._listing = self._scan = self._shown = None

    def poll(self) -> Frame | None:
        if self._closed:
            return None
        self._follow_folder()
        if self._listing is None:
            return None
        self._collect_reads()
        self._advance()
        frame = self._hand_out()
        self._start_read(self._listing)
        return frame

    def take_messages(self) -> list[str]:
        return self._messages.take()

    def close(self) -> None:
        self._closed = True
        self._reads.clear()
        self.cache.clear()
        if self._watch is not None:
            self._watch.close()

    def _follow_folder(self) -> None:
        self._watch = self._watch or FolderWatch(self.folder)
        if self._scan is not None and self._scan.done():
            scan, self._scan = self._scan, None
            error = scan.exception()
            problem = background.describe(error, str(self.folder)) if error else ""
            if problem and problem != self._scan_problem:
                self._messages.add(problem)
            self._scan_problem = problem
            self._watch.rest()
            self._adopt({} if error else scan.result())
        if self._scan is None and (self._watch.is_due() or self._listing is None):
            options = self.options
            self._scan = background.start(lambda: _scan(self.folder, options))

    def _adopt(self, listing: Listing) -> None:
        """The current frame stays current when others come or go around it."""
        current, self._listing, self.paths = self.path, listing, list(listing)
        self.seek(self.paths.index(current) if current in listing else self.index)
        for path, attempt in list(self._attempts.items()):
            if path not in listing or listing[path][1] != attempt.stamp:
                self._forget(path)

    def _forget(self, path: Path) -> None:
        self.cache.forget(path)
        self._planned_for = None
        for table in (self._attempts, self._guides, self._own_warnings, self.summaries):
            table.pop(path, None)
        if path == self._shown:
            self._shown = None

    def _collect_reads(self) -> None:
        for path, (job, options, started_s) in list(self._reads.items()):
            if not job.done():
                continue
            del self._reads[path]
            self._planned_for = None
            if options != self.options or path not in (self._listing or ()):
                continue
            if error := job.exception():
                problem = background.describe(error, path.name)
                attempt, summary = (
                    Attempt((self._listing or {})[path][1], None, problem),
                    FrameSummary(None, (problem,)),
                )
            else:
                attempt, summary = job.result()
            self._attempts[path], self.summaries[path] = replace(attempt, frame=None), summary
            # Frames that are read only for their summary take at most half of a core from the denoiser.
            self._next_summary_s = time.monotonic() + min(time.monotonic() - started_s, 2.0)
            if attempt.frame is None:
                self._guides.pop(path, None)
                continue
            self.cache.add(path, attempt.frame, self._by_need())
            self._own_warnings[path] = summary.warnings
            self._guides[path] = {role for role in ("albedo", "normal") if getattr(attempt.frame, role) is not None}
            self._flag_missing_guides()
            if path == self._shown:
                self._shown = None

    def _flag_missing_guides(self) -> None:
        counts = Counter(role for roles in self._guides.values() for role in roles)
        for path, roles in self._guides.items():
            warnings = self._own_warnings[path]
            if missing := [role for role in sorted(counts.keys() - roles) if getattr(self.options, role) is None]:
                warnings += (f"{path.name} has no {' or '.join(missing)}, unlike other frames",)
            if warnings != self.summaries[path].warnings:
                self.summaries[path] = replace(self.summaries[path], warnings=warnings)

    def _advance(self) -> None:
        """Playback waits for a frame that is not loaded yet, and so never skips one."""
        now_s, interval_s = time.monotonic(), 1 / max(self.fps, 0.01)
        if not self.playing:
            self._next_frame_s = now_s + interval_s
        elif self.path == self._shown and now_s >= self._next_frame_s:
            self.step(1)
            is_late = now_s - self._next_frame_s > interval_s
            self._next_frame_s = (now_s if is_late else self._next_frame_s) + interval_s

    def _hand_out(self) -> Frame | None:
        path = self.path
        if path is None or path == self._shown:
            return None
        if frame := self.cache.frames.get(path):
            self._shown = path
            return replace(frame, warnings=self.summaries[path].warnings)
        if self._has_failed(path):
            self._shown = path
            self._messages.add(self._attempts[path].problem)
        return None

    def _has_failed(self, path: Path) -> bool:
        return path in self._attempts and bool(self._attempts[path].problem)

    def _by_need(self) -> list[Path]:
        """The current frame, then those ahead of it. While paused, the one behind comes early too."""
        ordered = self.paths[self.index :] + self.paths[: self.index]
        if self._direction < 0:
            ordered[1:] = ordered[:0:-1]
        if not self.playing and len(ordered) > 3:
            ordered.insert(2, ordered.pop())
        return ordered

    def _start_read(self, listing: Listing) -> None:
        now_s = time.monotonic()
        if len(self._reads) >= MOST_READS or (self._planned_for == self.path and now_s < self._next_plan_s):
            return
        self._planned_for, self._next_plan_s = self.path, now_s + PLAN_INTERVAL_S
        readable = [path for path in self._by_need() if not self._has_failed(path) or self._attempts[path].is_due]
        path = self.cache.next_to_read(readable, self.path)
        if path is None and now_s >= self._next_summary_s:
            path = next((path for path in readable if path not in self.summaries or self._has_failed(path)), None)
        if path is None or path in self._reads or (self._reads and path != self.path):
            return
        options, inputs, last = self.options, listing[path][0], self._attempts.get(path)
        job = background.start(lambda: _read(path, options, inputs, last))
        self._reads[path] = (job, options, now_s)
