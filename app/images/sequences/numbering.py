"""Frame numbers: in names, patterns, ranges and shards."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

_MOST_MISSING_LISTED, _LONGEST_LIST = 10_000, 200
_PLACEHOLDER = re.compile(r"#+|%(?:0([1-9]))?d")
_RANGE = re.compile(r"(-?[0-9]{1,9})(?:(?:-|:|\.\.)(-?[0-9]{1,9})(?:[x:]([0-9]{1,9}))?)?")
# A minus straight after a letter or digit is a hyphen: `shot-0001` is frame 1, and `shot_-001` is frame -1.
_LAST_NUMBER = re.compile(r"((?:(?<![^\W_])-(?=0*[1-9]))?[0-9]+)([^0-9]*)$")
_SAMPLE_COUNT = re.compile(r"spp|\.(hdr|ldr|alb|nrm|sh1[xyz])$", re.IGNORECASE)


@dataclass(frozen=True)
class Pattern:
    """A file name with a place for the frame number: `shot.####.exr` or `shot.%04d.exr`."""

    folder: Path
    head: str
    digits: int
    tail: str

    @staticmethod
    def parse(text: str | Path) -> "Pattern | None":
        path = Path(text)
        places = list(_PLACEHOLDER.finditer(path.name))
        if not places:
            return None
        place = places[-1]
        digits = len(place[0]) if place[0].startswith("#") else int(place[1] or 1)
        return Pattern(path.parent, path.name[: place.start()], digits, path.name[place.end() :])

    def __str__(self) -> str:
        return str(self.folder / f"{self.head}{'#' * self.digits}{self.tail}")

    def path(self, number: int) -> Path:
        return self.folder / f"{self.head}{number:0{self.digits}d}{self.tail}"

    def spellings(self, number: int) -> tuple[Path, Path]:
        """Renderers differ on whether a minus counts towards the padding: `-001` or `-0001`."""
        wide = f"{self.head}{'-' * (number < 0)}{abs(number):0{self.digits}d}{self.tail}"
        return self.path(number), self.folder / wide

    def find(self, number: int) -> Path:
        """The frame's file as it is spelt on disk, or would be."""
        return next(filter(os.path.lexists, self.spellings(number)), self.path(number))

    def number(self, name: str) -> int | None:
        """The frame that a file name stands for, if it is this pattern's, padding included."""
        middle = name[len(self.head) : len(name) - len(self.tail)]
        if re.fullmatch(r"-?[0-9]+", middle) and any(path.name == name for path in self.spellings(int(middle))):
            return int(middle)
        return None


def numbering(path: Path) -> tuple[str, int | None]:
    """What a file shares with the rest of its sequence, and its frame number. A sample count is not one."""
    match = _LAST_NUMBER.search(path.stem)
    if not match or _SAMPLE_COUNT.match(match[2]) or path.stem[: match.start()].casefold().endswith("spp"):
        return str(path), None
    return str(path.parent / f"{path.stem[: match.start()]}#{match[2]}{path.suffix}"), int(match[1])


def number_together(paths: Iterable[Path]) -> dict[Path, tuple[str, int | None]]:
    """Each file's `numbering`, but `shot-001` is frame -1 where it stands beside `shot0000`."""
    found = {path: numbering(path) for path in paths}
    with_zero = {sequence for sequence, number in found.values() if number == 0}
    for path, (sequence, number) in found.items():
        head, hyphen, tail = sequence.rpartition("-#")
        if number and hyphen and f"{head}#{tail}" in with_zero and sequence not in with_zero:
            found[path] = f"{head}#{tail}", -number
    return found


@dataclass(frozen=True)
class FrameRange:
    """`950-1202`, `1-99x2`, `7`, or several of them with commas. Both ends count."""

    runs: tuple[range, ...]

    @staticmethod
    def parse(text: str) -> "FrameRange":
        runs = []
        for piece in text.split(","):
            match = _RANGE.fullmatch(piece.strip())
            if not match or int(match[2] or match[1]) < int(match[1]) or int(match[3] or 1) < 1:
                raise ValueError(f"{text!r} is not a frame range such as 1-100, 1-100x2 or 1,5,10-20")
            runs.append(range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1)))
        return FrameRange(tuple(runs))

    def position(self, number: int) -> int | None:
        """How many frames are listed before this one, or None if it is not listed."""
        before = 0
        for run in self.runs:
            if number in run:
                return before + run.index(number)
            before += len(run)
        return None

    def __iter__(self) -> Iterator[int]:
        for index, run in enumerate(self.runs):
            yield from (number for number in run if not any(number in earlier for earlier in self.runs[:index]))


def describe(numbers: Iterable[int]) -> str:
    """`3, 7-9`: the reverse of FrameRange.parse."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and number == runs[-1][1] + 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def describe_missing(numbers: Iterable[int]) -> str:
    """`frames 3, 7-9`, cut to fit a line however many there are. Empty if there are none."""
    missing = list(islice(numbers, _MOST_MISSING_LISTED))
    listed = describe(missing)
    more = " and more" if len(listed) > _LONGEST_LIST or len(missing) == _MOST_MISSING_LISTED else ""
    shown = listed if len(listed) <= _LONGEST_LIST else listed[:_LONGEST_LIST].rpartition(",")[0]
    return f"frame{'s' * (len(missing) > 1)} {shown}{more}" if missing else ""


@dataclass(frozen=True)
class Shard:
    index: int  # from 1
    count: int

    @staticmethod
    def parse(text: str) -> "Shard":
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError(f"{text!r} is not a shard such as 2/8, counted from 1/8 to 8/8")
        return Shard(int(match[1]), int(match[2]))

    def takes(self, position: int) -> bool:
        return position % self.count == self.index - 1
