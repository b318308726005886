"""Where a batch's results go: a file for each frame, or one movie."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Protocol

from ..images.formats.movie import DEFAULT_FPS, MovieWriter, frame_places
from ..images.formats.overwriting import CAREFUL, Guard
from ..images.formats.view_transforms import ViewTransform
from ..images.writer import displayed, write_result
from .plan import FrameTask
from .write_passes import Finished


class Output(Protocol):
    def check(self, task: FrameTask) -> None:
        """Raises if the output may not be written. In a watch, a frame may be the first that is known of it."""

    def write(self, task: FrameTask, finished: Finished, check: Callable[[], None]) -> list[str]:
        """`check` raises if the input has changed, and nothing may then be kept. Returns notes for the user."""


class Files:
    def __init__(self, view: ViewTransform | None = None, guard: Guard = CAREFUL) -> None:
        self._view, self._guard = view, guard

    def check(self, task: FrameTask) -> None:
        self._guard.check(task.output)

    def write(self, task: FrameTask, finished: Finished, check: Callable[[], None]) -> list[str]:
        return write_result(
            task.output,
            finished.frame,
            finished.color,
            model=finished.model,
            source=task.item.path,
            alpha=finished.alpha,
            edits=finished.edits,
            view=self._view,
            labels=finished.labels,
            guard=self._guard,
            check=check,
        )


class Movie(MovieWriter):
    def __init__(
        self, path: Path, tasks: Sequence[FrameTask], fps: Fraction | None, view: ViewTransform, guard: Guard
    ) -> None:
        """With no `fps`, it has the rate that its first frame states."""
        places = frame_places(path, [task.item.number for task in tasks])
        self._places = {task.item: place for task, place in zip(tasks, places, strict=True)}
        self.length = places[-1] + 1
        super().__init__(path, DEFAULT_FPS, view.display, guard=guard)
        self._fps, self._view = fps, view

    def check(self, task: FrameTask) -> None:
        """The one file was checked when it was opened."""

    def write(self, task: FrameTask, finished: Finished, check: Callable[[], None]) -> list[str]:
        check()
        frame = finished.frame
        if not self.frames:
            self.rate = self._fps or frame.origin.fps or self.rate
            self.pixel_aspect = Fraction(frame.geometry.pixel_aspect).limit_denominator(1000)
        self.add(displayed(frame, finished.color, self._view), self._places[task.item])
        if not self._fps and (fps := frame.origin.fps) not in (None, self.rate):
            return [f"its header states {fps} frames a second, and the movie has {self.rate}; --fps chooses"]
        return []
