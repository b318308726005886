"""Where a batch's results go: a file for each frame, or one movie."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Protocol

from ..images.errors import ImageError
from ..images.image_file import ImageFile
from ..images.movie import MovieWriter
from ..images.views import ViewTransform
from ..images.writer import displayed, label_of, write_result
from .finishing import Finished
from .plan import Task

_BLENDED_KEY = "grainless_blended"


class Output(Protocol):
    def write(self, task: Task, finished: Finished, check: Callable[[], None]) -> list[str]:
        """`check` raises if the input has changed, and nothing may then be kept. Returns notes for the user."""


def _blended(task: Task) -> str:
    return f"frames {task.window[0].number} to {task.window[-1].number}"


def is_done(task: Task) -> bool:
    """Outputs appear whole or not at all, so being there is enough; an input replaced in place must name a model.

    A frame that was blended before all its neighbours had been rendered is not done.
    """
    with suppress(ImageError, OSError):
        if not (task.in_place or task.window):
            return task.output.is_file() and task.output.stat().st_size > 0
        with ImageFile(task.output) as image:
            if task.window:
                return image.format in ("pnm", "hdr") or label_of(image, _BLENDED_KEY) == _blended(task)
            return image.denoised_with is not None
    return False


class Files:
    def __init__(self, view: ViewTransform | None = None) -> None:
        self._view = view

    def write(self, task: Task, finished: Finished, check: Callable[[], None]) -> list[str]:
        return write_result(
            task.output,
            finished.frame,
            finished.color,
            model=finished.model,
            source=task.item.path,
            alpha=finished.alpha,
            edits=finished.edits,
            view=self._view,
            labels={_BLENDED_KEY: _blended(task)} if task.window else None,
            check=check,
        )


class Movie(MovieWriter):
    def __init__(self, path: Path, fps: Fraction, view: ViewTransform) -> None:
        super().__init__(path, fps, view.display)
        self._view = view

    def write(self, task: Task, finished: Finished, check: Callable[[], None]) -> list[str]:
        check()
        pixels, aspect = displayed(finished.frame, finished.color, self._view), finished.frame.pixel_aspect
        self.pixel_aspect = Fraction(aspect).limit_denominator(1000)
        self.add(pixels)
        return []
