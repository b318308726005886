"""Blends the frames of a shot one after another, and keeps only the few around the last. The viewer uses it too."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

from ...gpu.transfer import Image
from ...weights.errors import GrainlessError
from ..images.errors import ImageError
from ..images.sequences.frame_files import FrameFile
from ..images.sequences.watching import Stamp
from .align import Link, align
from .blend import Blendable, Step, blend
from .shots import Shots

_Value = TypeVar("_Value")
_Key = tuple[FrameFile, Stamp]


@dataclass(frozen=True, eq=False)
class Prepared(Generic[_Value]):
    value: _Value  # whatever the caller wants back with the blend
    beauties: Mapping[str, Blendable]  # by view layer and eye


@dataclass(frozen=True, eq=False)
class Blended(Generic[_Value]):
    value: _Value
    colors: dict[str, Image]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    blend_ms: float
    is_repeatable: bool  # no neighbour is left out for a reason other than what its files hold


class SlidingWindow(Generic[_Value]):
    """A frame's result depends on its files and those of its neighbours, never on what was blended before."""

    def __init__(self, motion: str | None, threads: int | None) -> None:
        self._motion, self._threads = motion, threads
        self._prepared: dict[_Key, Prepared[_Value] | None] = {}  # None: it could not be read
        self._mishaps: set[_Key] = set()  # those of them whose files are sound
        self._links: dict[tuple[_Key, _Key, str], Link] = {}

    def blended(
        self,
        file: FrameFile,
        shots: Shots,
        stamp: Callable[[FrameFile], Stamp],
        prepare: Callable[[FrameFile], Prepared[_Value]],
    ) -> Blended[_Value]:
        """An error in preparing `file` is raised. A neighbour that fails is a gap."""
        keys = {other: (other, stamp(other)) for other in shots.window(file)}
        self._prepared = {key: done for key, done in self._prepared.items() if key in keys.values()}
        self._links = {key: link for key, link in self._links.items() if {key[0], key[1]} <= self._prepared.keys()}
        self._mishaps &= self._prepared.keys()
        own = self._prepared[keys[file]] = self._prepared.get(keys[file]) or prepare(file)
        for other, key in keys.items():
            if key not in self._prepared:
                try:
                    self._prepared[key] = prepare(other)
                except GrainlessError as error:
                    self._prepared[key] = None
                    if not isinstance(error, ImageError):
                        self._mishaps.add(key)

        started_s, colors, links = time.perf_counter(), {}, []
        for name, beauty in own.beauties.items():
            before, after = (
                self._steps([keys[each] for each in (file, *shots.neighbours(file, way))], name, way) for way in (-1, 1)
            )
            colors[name] = blend(beauty, before, after, self._threads)
            links += [link for link, _ in (*before[:1], *after[:1])]
        return Blended(
            own.value,
            colors,
            tuple(dict.fromkeys(link.warning for link in links if link.warning)),
            tuple(dict.fromkeys(link.note for link in links if link.note)),
            (time.perf_counter() - started_s) * 1000,
            not self._mishaps,
        )

    def holds(self, file: FrameFile) -> bool:
        return any(file == held for held, _ in self._prepared)

    def _beauty(self, key: _Key, name: str) -> Blendable | None:
        prepared = self._prepared[key]
        return prepared.beauties.get(name) if prepared else None

    def _steps(self, outward: list[_Key], name: str, direction: int) -> list[Step]:
        """Up to the first cut or gap."""
        steps: list[Step] = []
        for pair in pairwise(outward):
            first, second = pair[::direction]
            earlier, later = self._beauty(first, name), self._beauty(second, name)
            if earlier is None or later is None or earlier.canvas != later.canvas:
                break
            if (key := (first, second, name)) not in self._links:
                frames = (second[0].number or 0) - (first[0].number or 0)
                self._links[key] = align(earlier.side, later.side, self._motion, frames=frames, threads=self._threads)
            if self._links[key].is_cut:
                break
            steps.append((self._links[key], later if direction > 0 else earlier))
        return steps
