"""The frames of a run, sorted into shots: which frames lie beside one, and which files it is read from."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from ...gpu.neighbours import REACH
from ..images.frame_files import FrameFile
from ..images.options import ReadOptions
from ..images.sidecars import sidecar_files

_LONGEST_STEP = 4


class Shots:
    """Lists each folder once, when first asked. It never changes, so any thread may use it."""

    def __init__(self, files: Iterable[FrameFile], options: ReadOptions, motion: str | None = None) -> None:
        self.files = list(files)
        self._named = options.albedo, options.normal, motion
        self._shots: dict[str, dict[int | None, FrameFile]] = {}
        for file in sorted(self.files, key=lambda file: file.number or 0):
            self._shots.setdefault(file.sequence, {}).setdefault(file.number, file)
        self._steps = {name: _step(shot) for name, shot in self._shots.items()}

    @cached_property
    def _beside(self) -> dict[Path, tuple[Path, ...]]:
        return sidecar_files([file.path for file in self.files])

    def beside(self, file: FrameFile) -> tuple[Path, ...] | None:
        """The files that could be its guides; None for a frame that is not one of these."""
        return self._beside.get(file.path)

    def inputs(self, file: FrameFile) -> tuple[Path, ...]:
        """Every file that reading the frame could depend on, its own first."""
        return file.path, *file.companions, *(self.beside(file) or ()), *file.named(*self._named)

    def shot_of(self, file: FrameFile) -> Iterator[FrameFile]:
        """In the order of their numbers."""
        return iter(self._shots.get(file.sequence, {file.number: file}).values())

    def step(self, file: FrameFile) -> int:
        """2 for a shot that was rendered on twos."""
        return self._steps.get(file.sequence, 1)

    def neighbours(self, file: FrameFile, direction: int) -> list[FrameFile]:
        """The frames before (-1) or after (1) that it is blended with: the nearest first, up to any gap."""
        shot, found = self._shots.get(file.sequence, {}), list[FrameFile]()
        while file.number is not None and len(found) < REACH:
            if not (other := shot.get(file.number + direction * (len(found) + 1) * self.step(file))):
                break
            found.append(other)
        return found

    def window(self, file: FrameFile) -> list[FrameFile]:
        """The frame between its neighbours, in order."""
        return [*reversed(self.neighbours(file, -1)), file, *self.neighbours(file, 1)]


def _step(shot: Iterable[int | None]) -> int:
    steps = [later - earlier for earlier, later in pairwise(number for number in shot if number is not None)]
    step = math.gcd(*steps)
    return step if len(steps) > 1 and step <= _LONGEST_STEP else 1
