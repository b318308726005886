"""One image file as a source. It is read off the polling thread, and again whenever it changes."""

from concurrent.futures import Future
from dataclasses import replace

from .. import jobs
from ..failures import describe
from ..frame import Frame
from ..images.aovs.passes import PassKind
from ..images.options import AUTOMATIC, ReadOptions
from ..images.reader import read_pass
from ..images.sequences.frame_files import FrameFile, inputs_of
from ..images.sequences.watching import FolderWatch, stamp_of
from .loading import Attempt, load
from .source import HasLayers, ReadsFiles, Reloads, Source


class FileSource(Source, Reloads, ReadsFiles, HasLayers):
    """Does nothing until it is polled, so a long list of open files costs no memory."""

    def __init__(self, file: FrameFile, options: ReadOptions = AUTOMATIC) -> None:
        self.name, self.live, self.options = file.path.name, False, options
        self._file = file
        self._watch: FolderWatch | None = None
        self._job: Future[Attempt | None] | None = None
        self._last: Attempt | None = None  # without its frame; None until the file as now asked for has been tried
        self._job_is_stale = False
        self._closed = False

    @property
    def batch_inputs(self) -> tuple[str, ...]:
        return tuple(map(str, (self._file.path, *self._file.companions)))

    @property
    def loading(self) -> bool:
        return self._last is None and not self._closed

    @property
    def pending(self) -> bool:
        return self._last is not None and self._last.pending

    def set_options(self, options: ReadOptions) -> None:
        if options != self.options:
            self.options = options
            self.reload()

    def read_pass(self, frame: Frame, layer: str) -> tuple[Frame, PassKind]:
        return read_pass(self._file.path, frame, layer)

    def reload(self) -> None:
        self._last = self.problem = None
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
                frame, self.problem, self._last = attempt.frame, attempt.problem, replace(attempt, frame=None)
        self._watch = self._watch or FolderWatch(self._file.path.parent)
        options, last = self.options, self._last
        if self._watch.is_due() or last is None or last.is_due:
            self._job = jobs.start(lambda: self._load_if_changed(options, last), "read")
        return frame

    def close(self) -> None:
        self._closed, self._job = True, None
        if self._watch is not None:
            self._watch.close()

    def _load_if_changed(self, options: ReadOptions, last: Attempt | None) -> Attempt | None:
        try:
            inputs = inputs_of([self._file], options)[self._file]
        except Exception as error:
            return Attempt((), None, describe(error, self.name))
        if last is not None and not last.is_due and stamp_of(inputs) == last.stamp:
            return None
        return load(self._file, options, inputs, last, is_alone=True)
