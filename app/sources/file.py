"""One image file as a source. It is read off the polling thread, and again whenever it changes."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from ..frame import Frame
from ..images.reader import ReadOptions, read_frame
from ..images.watching import FolderWatch
from . import background
from .loading import Attempt, inputs_of, load, stamp_of


class FileSource:
    """Does nothing until it is polled, so a long list of open files costs no memory."""

    live = False

    def __init__(self, path: Path | str, options: ReadOptions | None = None, companions: Sequence[Path] = ()) -> None:
        self.path = Path(path)
        self.name = self.path.name
        self.options = options or ReadOptions()
        self.companions = tuple(companions)
        self._messages = background.Messages()
        self._watch: FolderWatch | None = None
        self._job: Future[Attempt | None] | None = None
        self._last: Attempt | None = None  # without its frame; None until the file as now asked for has been tried
        self._job_is_stale = False
        self._closed = False

    @property
    def loading(self) -> bool:
        """The first attempt since opening, `reload` or `set_options` has not ended yet."""
        return self._last is None and not self._closed

    @property
    def pending(self) -> bool:
        """The file looks unfinished, and will be tried again."""
        return self._last is not None and self._last.pending

    def set_options(self, options: ReadOptions) -> None:
        if options != self.options:
            self.options = options
            self.reload()

    def reload(self) -> None:
        self._last = None
        self._job_is_stale = self._job is not None

    def poll(self) -> Frame | None:
        if self._closed or (self._job is not None and not self._job.done()):
            return None
        frame = None
        if self._job is not None:
            attempt = None if self._job_is_stale else self._job.result()
            self._job, self._job_is_stale = None, False
            if attempt is None and self._watch is not None:
                self._watch.rest()
            if attempt is not None:
                if attempt.problem and attempt.problem != (self._last and self._last.problem):
                    self._messages.add(attempt.problem)
                frame, self._last = attempt.frame, replace(attempt, frame=None)
        self._watch = self._watch or FolderWatch(self.path.parent)
        options, last = self.options, self._last
        if self._watch.is_due() or last is None or last.is_due:
            self._job = background.start(lambda: self._load_if_changed(options, last))
        return frame

    def take_messages(self) -> list[str]:
        return self._messages.take()

    def close(self) -> None:
        self._closed, self._job = True, None
        if self._watch is not None:
            self._watch.close()

    def _load_if_changed(self, options: ReadOptions, last: Attempt | None) -> Attempt | None:
        inputs = [*inputs_of([self.path], options)[self.path], *self.companions]
        if last is not None and not last.is_due and stamp_of(inputs) == last.stamp:
            return None
        return load(self.path, lambda: read_frame(self.path, options, self.companions), inputs, last)
