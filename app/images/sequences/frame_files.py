"""Finds the frames of a sequence: from a pattern, in a folder, or among files given together."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..aovs.sidecars import is_image_name, sidecar_files
from ..options import ReadOptions
from .listing import group_files, list_frames, list_images
from .numbering import Pattern, number_together


@dataclass(frozen=True)
class FrameFile:
    path: Path
    sequence: str  # the same for every frame of a shot
    number: int | None
    companions: tuple[Path, ...] = ()  # guide files that were given with it

    def filled(self, choice: str | None) -> str | None:
        """A name such as `albedo.####.exr` with this frame's number in it. Any other choice stays as it is."""
        pattern = Pattern.parse(choice) if choice and is_image_name(Path(choice).name) else None
        if pattern is None or self.number is None or os.path.lexists(choice or ""):
            return choice
        return str(pattern.find(self.number))

    def options(self, options: ReadOptions) -> ReadOptions:
        return replace(options, albedo=self.filled(options.albedo), normal=self.filled(options.normal))

    def named(self, *choices: str | None) -> list[Path]:
        """The files that these options would name for this frame, if they name files."""
        return [Path(name) for name in map(self.filled, choices) if name]


def numbered(paths: Iterable[Path], pattern: Pattern | None = None) -> list[FrameFile]:
    """Shot by shot, each in the order of its frame numbers. With a pattern, only the files that fit it."""
    if pattern:
        numbers = {path: pattern.number(path.name) for path in paths}
        files = [FrameFile(path, str(pattern), number) for path, number in numbers.items() if number is not None]
    else:
        files = [FrameFile(path, *found) for path, found in number_together(paths).items()]
    order = {sequence: index for index, sequence in enumerate(dict.fromkeys(file.sequence for file in files))}
    return sorted(files, key=lambda file: (order[file.sequence], file.number or 0))


def inputs_of(files: Sequence[FrameFile], options: ReadOptions) -> dict[FrameFile, tuple[Path, ...]]:
    """Every file that reading each frame could depend on, its own first. Each folder is listed once."""
    beside = sidecar_files([file.path for file in files])
    guides = options.albedo, options.normal
    return {file: (file.path, *file.companions, *beside[file.path], *file.named(*guides)) for file in files}


@dataclass(frozen=True)
class ImageSequence:
    """Says which of a folder's files are its frames. It holds no listing, so any thread may scan it at any time."""

    name: str
    folder: Path
    pattern: Pattern | None = None
    shot: str | None = None  # only the frames with this `FrameFile.sequence`
    without: frozenset[str] = frozenset()  # not the frames of these shots
    given: tuple[FrameFile, ...] = ()  # only these

    def scan(self) -> list[FrameFile]:
        """The frames that are there now, in order. Raises ImageError if the folder cannot be listed."""
        if self.given:
            return [file for file in self.given if os.path.lexists(file.path)]
        if self.pattern:
            return numbered(list_images(self.folder), self.pattern)
        files = numbered(list_frames(self.folder))
        return [file for file in files if self.shot in (None, file.sequence) and file.sequence not in self.without]


def sequence_named(text: str | Path) -> ImageSequence | None:
    """The sequence that `shot.####.exr` or `shot.%04d.exr` names. None for any other name, or one that exists."""
    pattern = None if os.path.lexists(text) else Pattern.parse(text)
    return ImageSequence(Path(text).name, pattern.folder, pattern) if pattern else None


def sequences_in(folder: Path) -> list[ImageSequence]:
    """One for each shot, and one for all other images. An empty folder gives one that takes whatever appears."""
    files = numbered(list_frames(folder))
    shots = _shots(files)
    own_name = Path(os.path.realpath(folder)).name or str(folder)
    found = [ImageSequence(Path(shot).name, folder, shot=shot) for shot in shots]
    if not shots or any(file.sequence not in shots for file in files):
        found.append(ImageSequence(own_name, folder, without=frozenset(shots)))
    return found if len(found) > 1 else [replace(found[0], name=own_name)]


def sequences_among(paths: Iterable[Path]) -> list[ImageSequence | FrameFile]:
    """Files given together, as a sequence for each shot with several frames, and stills. Guides go with their frame."""
    companions = dict(group_files(paths))
    files = [replace(file, companions=companions[file.path]) for file in numbered(companions)]
    shots = _shots(files)
    found: dict[str | Path, ImageSequence | FrameFile] = {}
    for file in files:
        if file.sequence not in shots:
            found[file.path] = file
        elif file.sequence not in found:
            given = tuple(shots[file.sequence])
            found[file.sequence] = ImageSequence(Path(file.sequence).name, file.path.parent, given=given)
    return list(found.values())


def _shots(files: Sequence[FrameFile]) -> dict[str, list[FrameFile]]:
    counts = Counter(file.sequence for file in files)
    shots: dict[str, list[FrameFile]] = {}
    for file in files:
        if counts[file.sequence] > 1:
            shots.setdefault(file.sequence, []).append(file)
    return shots
