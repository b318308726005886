"""The frames of a run, sorted into shots: which frames lie beside one, and which files it is read from."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from ...gpu.neighbours import REACH
from ..images.aovs.sidecars import sidecar_files
from ..images.options import ReadOptions
from ..images.sequences.frame_files import FrameFile

_LONGEST_STEP = 10


class Shots:
    """Lists each folder once, when first asked. It never changes, so any thread may use it."""

    def __init__(self, files: Iterable[FrameFile], options: ReadOptions, motion: str | None = None) -> None:
        self.files = list(files)
        self._named = options.albedo, options.normal, motion
        self._shots: dict[str, dict[int | None, FrameFile]] = {}
        for file in sorted(self.files, key=lambda file: file.number or 0):
            self._shots.setdefault(file.sequence, {}).setdefault(file.number, file)
        self._next: dict[tuple[str, int | None, int], int] = {}  # by sequence, number and direction
        for name, shot in self._shots.items():
            for earlier, later in _linked([number for number in shot if number is not None]):
                self._next[name, earlier, 1], self._next[name, later, -1] = later, earlier

    @cached_property
    def _beside(self) -> dict[Path, tuple[Path, ...]]:
        return sidecar_files([file.path for file in self.files])

    def beside(self, file: FrameFile) -> tuple[Path, ...] | None:
        """The files that could be its guides; None for a frame that is not one of these."""
        return self._beside.get(file.path)

    def inputs(self, file: FrameFile) -> tuple[Path, ...]:
        """Every file that reading the frame could depend on, its own first."""
        return file.inputs(self.beside(file) or (), *self._named)

    def shot_of(self, file: FrameFile) -> Iterator[FrameFile]:
        """In the order of their numbers."""
        return iter(self._shots.get(file.sequence, {file.number: file}).values())

    def neighbours(self, file: FrameFile, direction: int) -> list[FrameFile]:
        """The frames before (-1) or after (1) that it is blended with: the nearest first, up to any gap."""
        shot, found, number = self._shots.get(file.sequence, {}), list[FrameFile](), file.number
        while len(found) < REACH and (number := self._next.get((file.sequence, number, direction))) is not None:
            found.append(shot[number])
        return found

    def window(self, file: FrameFile) -> list[FrameFile]:
        """The frame between its neighbours, in order."""
        return [*reversed(self.neighbours(file, -1)), file, *self.neighbours(file, 1)]


def _linked(numbers: list[int]) -> Iterator[tuple[int, int]]:
    """The pairs that follow one another, on ones, twos or any mix of steps. Those around a missing frame do not."""
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    for index, step in enumerate(steps):
        usual, *others = {*steps[max(index - 1, 0) : index], *steps[index + 1 : index + 2]} or {1}
        lacks_a_frame = not others and step > usual and step % usual == 0
        if step <= _LONGEST_STEP and not lacks_a_frame:
            yield numbers[index], numbers[index + 1]
