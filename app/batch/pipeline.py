"""Runs a list of tasks: one frame is read and one written while a third is denoised."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ...gpu import Denoiser
from ...weights.errors import GrainlessError, WeightsUnavailableError
from ..denoising import Recipe, Result, apply
from ..images.errors import ImageError
from ..images.image_file import ImageFile
from ..images.writer import holds_negatives, keeps_layers, model_of, write_result
from .loader import Loaded, Loader
from .plan import Task


class Listener(Protocol):
    """Called on the thread that runs the pipeline."""

    def loaded(self, task: Task, loaded: Loaded) -> None: ...
    def notice(self, text: str) -> None: ...
    def written(self, task: Task, model: str, brightness: float) -> None: ...
    def failed(self, task: Task, error: GrainlessError) -> None: ...


def is_done(task: Task) -> bool:
    """Outputs appear whole or not at all, so being there is enough; an input replaced in place must name a model."""
    with suppress(ImageError, OSError):
        if not task.in_place:
            return task.output.is_file() and task.output.stat().st_size > 0
        with ImageFile(task.output) as image:
            return model_of(image) is not None
    return False


class Pipeline:
    def __init__(self, loader: Loader, recipe: Recipe, denoiser: Denoiser, listener: Listener) -> None:
        self.loader = loader
        self._recipe = recipe
        self._denoiser = denoiser
        self._listener = listener
        self._has_denoised = False
        self._notices_told = 0

    def run(self, tasks: Sequence[Task]) -> None:
        """A frame that fails is reported and the rest go on. On Ctrl-C, the write under way is finished."""
        if not tasks:
            return
        with ThreadPoolExecutor(1, "read") as reading, ThreadPoolExecutor(1, "write") as writing:
            next_read = reading.submit(self._load, tasks[0])
            finish_write: Callable[[], None] | None = None
            try:
                for index, task in enumerate(tasks):
                    read = next_read
                    if index + 1 < len(tasks):
                        next_read = reading.submit(self._load, tasks[index + 1])
                    done = self._denoise(task, read)
                    previous, finish_write = finish_write, None
                    if previous:
                        previous()
                    if done:
                        finish_write = self._start_write(writing, task, *done)
                    del read, done
            finally:
                next_read.cancel()
                if finish_write:
                    finish_write()

    def _load(self, task: Task) -> Loaded:
        if self._recipe.layers and not keeps_layers(task.item.path, task.output):
            raise ImageError(f"cannot write {task.output}: several layers can be denoised only from EXR to EXR")
        loaded = self.loader.load(task.item)
        if self._recipe.kind == "directional" and not (loaded.frames[0].hdr and holds_negatives(task.output)):
            raise ImageError(f"{task.item.path}: a directional lightmap is signed, so it needs float files in and out")
        return loaded

    def _denoise(self, task: Task, read: Future[Loaded]) -> tuple[Loaded, Result] | None:
        try:
            loaded = read.result()
            self._listener.loaded(task, loaded)
            result = apply(self._recipe, self._denoiser, loaded.frames, loaded.scales)
        except (GrainlessError, MemoryError) as error:
            if isinstance(error, WeightsUnavailableError) and not self._has_denoised:
                raise  # every frame would fail alike
            self._listener.failed(task, _naming(task.item.path, error))
            return None
        finally:
            for text in self._denoiser.notices[self._notices_told :]:
                self._listener.notice(text)
            self._notices_told = len(self._denoiser.notices)
        self._has_denoised = True
        return loaded, result

    def _start_write(
        self, writing: ThreadPoolExecutor, task: Task, loaded: Loaded, result: Result
    ) -> Callable[[], None]:
        """Returns the function that waits for the write and reports it."""
        (frame, color), *more = zip(loaded.frames, result.colors, strict=True)
        model, brightness = result.model, loaded.brightness
        write = writing.submit(
            write_result, task.output, frame, color, model=model, source=task.item.path, alpha=result.alpha, more=more
        )

        def finish() -> None:
            try:
                write.result()
            except (GrainlessError, MemoryError) as error:
                self._listener.failed(task, _naming(task.output, error))
            else:
                self._listener.written(task, model, brightness)

        return finish


def _naming(path: Path, error: Exception) -> GrainlessError:
    if isinstance(error, ImageError) or (isinstance(error, GrainlessError) and path.name in str(error)):
        return error
    return GrainlessError(f"{path}: {'out of memory' if isinstance(error, MemoryError) else error}")
