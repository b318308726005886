"""Runs a list of tasks: one frame is read and one written while a third is denoised."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from ...gpu import Denoiser
from ...weights.errors import GrainlessError, WeightsUnavailableError
from ..denoising.denoise import Denoised, denoise
from ..denoising.recipe import Recipe
from ..failures import describe
from ..frame import Frame
from ..images.errors import ImageError, IncompleteImageError
from ..images.formats.labels import RESULT, scale_list
from ..images.sequences.frame_files import FrameFile
from ..images.sequences.watching import Stamp
from ..images.writer import holds_negatives, keeps_layers
from ..picture import picture_of
from ..temporal.align import FLOW, NO_MOTION
from ..temporal.blend import Blendable
from ..temporal.sliding_window import Prepared, SlidingWindow
from .loader import Loaded, Loader
from .outputs import Output
from .plan import FrameTask
from .resume import Resume
from .write_passes import Finished, finish

_Denoised = tuple[Loaded, list[Denoised]]


class Listener(Protocol):
    """Called on the thread that runs the pipeline."""

    def loaded(self, task: FrameTask, loaded: Loaded) -> None: ...
    def notice(self, text: str) -> None: ...
    def remark(self, task: FrameTask, text: str, *, is_warning: bool = False) -> None: ...
    def written(self, task: FrameTask, model: str, brightness: float) -> None: ...
    def left_alone(self, task: FrameTask, why: str) -> None: ...
    def failed(self, task: FrameTask, error: GrainlessError) -> None: ...


class _ChangedError(IncompleteImageError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} changed while it was being denoised, so nothing was written for it")


class Pipeline:
    def __init__(
        self,
        loader: Loader,
        recipe: Recipe,
        denoiser: Denoiser,
        output: Output,
        listener: Listener,
        resume: Resume | None = None,
    ) -> None:
        """With `resume`, each output says what it was made from."""
        self.loader, self._resume = loader, resume
        self.redoes = True  # a frame that is rendered again meanwhile gets a second try, after the others
        self._recipe, self._denoiser, self._output, self._listener = recipe, denoiser, output, listener
        self._window: SlidingWindow[_Denoised] = SlidingWindow(recipe.motion, denoiser.threads)
        self._reads: dict[FrameFile, Future[Loaded]] = {}
        self._changed: list[FrameTask] | None = None
        self._has_denoised = False
        self._notices_told = 0

    def run(self, tasks: Sequence[FrameTask]) -> None:
        """A frame that fails is reported and the rest go on. On Ctrl-C, the write under way is finished."""
        self._changed = [] if self.redoes else None
        self._run(tasks)
        changed, self._changed = self._changed, None
        self._run(changed or [])

    def _run(self, tasks: Sequence[FrameTask]) -> None:
        with ThreadPoolExecutor(1, "read") as reading, ThreadPoolExecutor(1, "write") as writing:
            finish_write: Callable[[], None] | None = None
            try:
                for index, task in enumerate(tasks):
                    self._read_ahead(reading, tasks[index : index + 2])
                    done = self._finished(task)
                    previous, finish_write = finish_write, None
                    if previous:
                        previous()
                    if done:
                        finish_write = self._start_write(writing, task, *done)
                    del done
            finally:
                while self._reads:
                    self._reads.popitem()[1].cancel()
                if finish_write:
                    finish_write()

    def _read_ahead(self, reading: ThreadPoolExecutor, tasks: Sequence[FrameTask]) -> None:
        wanted = {item: task for task in reversed(tasks) for item in reversed(task.window or (task.item,))}
        self._reads = {item: read for item, read in self._reads.items() if item in wanted}
        for item, task in reversed(wanted.items()):
            if item not in self._reads and not self._window.holds(item):
                self._reads[item] = reading.submit(self._load, item, task.output)

    def _load(self, item: FrameFile, output: Path) -> Loaded:
        recipe, has_room = self._recipe, keeps_layers(item.path, output)
        if (recipe.layers or recipe.passes or recipe.keep_noisy) and not has_room:
            raise ImageError(f"cannot write {output}: several layers can be denoised only from EXR to EXR")
        loaded = self.loader.load(item, keeps_layers=has_room)
        if self._resume:
            self._resume.read_ahead(self.loader.inputs(item))
        if recipe.kind == "directional" and not (loaded.frames[0].encoding.hdr and holds_negatives(output)):
            raise ImageError(f"{item.path}: a directional lightmap is signed, so it needs float files in and out")
        return loaded

    def _denoised(self, item: FrameFile, output: Path) -> _Denoised:
        read = self._reads.pop(item, None)
        loaded = read.result() if read else None
        if loaded is None or loaded.stamp != self.loader.stamp(item):
            loaded = self._load(item, output)
        pairs = zip(loaded.frames, loaded.scales, strict=True)
        return loaded, [self._result(frame, scale) for frame, scale in pairs]

    def _result(self, frame: Frame, scale: float | None) -> Denoised:
        if kept := frame.buffers.get("denoised"):
            return Denoised(kept, None, str(frame.origin.denoised_with), (), {}, None)
        if not frame.is_denoised:
            return denoise(self._denoiser, frame, self._recipe, scale=scale)
        note = f"already denoised with {frame.origin.denoised_with}, so it is not denoised again"
        return Denoised(frame.buffers["color"], None, str(frame.origin.denoised_with), (note,), {}, None)

    def _prepared(self, output: Path, item: FrameFile) -> Prepared[_Denoised]:
        (loaded, results), motion, beauties = self._denoised(item, output), self._recipe.motion, {}
        for frame, done in zip(loaded.frames, results, strict=True):
            if frame.is_denoised:  # with no noise to go by, a blend cannot tell what to trust
                continue
            vectors = None if motion in (FLOW, NO_MOTION) else self.loader.vectors(item, frame, motion)
            beauty = Blendable.of(frame, done.color.array(), vectors, self._denoiser.threads)
            beauties[frame.origin.roles["color"]] = beauty
        return Prepared((loaded, results), beauties)

    def _blended(self, task: FrameTask) -> tuple[_Denoised, bool]:
        """Also whether the same files would give the same again."""
        prepare = partial(self._prepared, task.output)
        blended = self._window.blended(task.item, self.loader.shots, self.loader.stamp, prepare)
        for text in (*blended.warnings, *blended.notes):
            self._listener.remark(task, text, is_warning=text in blended.warnings)
        loaded, results = blended.value
        colors = (blended.colors.get(frame.origin.roles["color"]) for frame in loaded.frames)
        pairs = zip(results, colors, strict=True)
        results = [done if color is None else replace(done, color=picture_of(color)) for done, color in pairs]
        return (loaded, results), blended.is_repeatable

    def _finished(self, task: FrameTask) -> tuple[Finished, Stamp, float] | None:
        stamp = self.loader.stamp(task.item)
        try:
            self._output.check(task)
            labels = self._resume.labels(task) if self._resume else RESULT
            (loaded, results), is_repeatable = (
                self._blended(task) if task.window else (self._denoised(task.item, task.output), True)
            )
            self._listener.loaded(task, loaded)
            scale_of = partial(self.loader.scale, task.item)
            finished = finish(self._denoiser, self._recipe, task, loaded, results, scale_of)
        except Exception as error:
            if isinstance(error, WeightsUnavailableError) and not self._has_denoised:
                raise  # every frame would fail alike
            self._fail(task, task.item.path, error, stamp)
            return None
        finally:
            for text in self._denoiser.notices[self._notices_told :]:
                self._listener.notice(text)
            self._notices_told = len(self._denoiser.notices)
        self._has_denoised |= finished.is_new
        if task.in_place and not finished.is_new:
            self._listener.left_alone(task, f"already denoised with {finished.model}, so it is left as it is")
            return None
        if task.in_place:
            labels = replace(labels, scales=scale_list(self.loader.scales_from(task.item.path)))
        labels = labels if is_repeatable else replace(labels, contents="", stamps="")
        return replace(finished, labels=labels), loaded.stamp, loaded.brightness

    def _start_write(
        self, writing: ThreadPoolExecutor, task: FrameTask, finished: Finished, stamp: Stamp, brightness: float
    ) -> Callable[[], None]:
        """Returns the function that waits for the write and reports it."""

        def check() -> None:
            if self.loader.stamp(task.item) != stamp:
                raise _ChangedError(task.item.path)

        write, model, notes = writing.submit(self._output.write, task, finished, check), finished.model, finished.notes

        def finish_write() -> None:
            try:
                more_notes = write.result()
            except Exception as error:
                self._fail(task, task.output, error, stamp)
            else:
                for text in (*notes, *more_notes):
                    self._listener.remark(task, text)
                self._listener.written(task, model, brightness)

        return finish_write

    def _fail(self, task: FrameTask, path: Path, error: Exception, stamp: Stamp) -> None:
        """Whatever went wrong with a file that has changed meanwhile, the change is the likely cause."""
        if self.loader.stamp(task.item) == stamp:
            self._listener.failed(task, _naming(path, error))
        elif self._changed is None:
            self._listener.failed(task, _ChangedError(task.item.path))
        else:
            self._changed.append(task)


def _naming(path: Path, error: Exception) -> GrainlessError:
    if isinstance(error, ImageError) or (isinstance(error, GrainlessError) and path.name in str(error)):
        return error
    return GrainlessError(f"{path}: {describe(error)}")
