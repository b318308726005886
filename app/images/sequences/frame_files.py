"""Finds the frames of a sequence: from a pattern or a glob, in a folder, or among files given together."""

import glob
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..aovs.sidecars import sidecar_files
from ..formats.precheck import is_image_name
from ..options import ReadOptions
from .listing import frames_among, group_files, list_images, list_matches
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

    def inputs(self, beside: Iterable[Path], *choices: str | None) -> tuple[Path, ...]:
        """Every file that reading it could depend on, its own first. `choices` are options that may name files."""
        return self.path, *self.companions, *beside, *(Path(name) for name in map(self.filled, choices) if name)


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
    """Each frame's `inputs`. Each folder is listed once."""
    beside = sidecar_files([file.path for file in files])
    return {file: file.inputs(beside[file.path], options.albedo, options.normal) for file in files}


@dataclass(frozen=True)
class ImageSequence:
    """Says which of a folder's files are its frames. It holds no listing, so any thread may scan it at any time."""

    name: str
    folder: Path
    pattern: Pattern | None = None
    shot: str | None = None  # only the frames with this `FrameFile.sequence`
    without: frozenset[str] = frozenset()  # not the frames of these shots
    given: tuple[FrameFile, ...] = ()  # only these
    glob: str | None = None  # those that match, in any folder

    def images(self) -> list[Path]:
        """Every file that it names now, guides included. Raises ImageError if the folder cannot be listed."""
        if self.glob:
            return list_matches(self.glob)
        paths = list_images(self.folder)
        return [path for path in paths if self.pattern is None or self.pattern.number(path.name) is not None]

    def frames(self, images: list[Path]) -> list[FrameFile]:
        """Those of its `images` that are frames, in order."""
        files = numbered(images if self.pattern else frames_among(images), self.pattern)
        return [file for file in files if self.shot in (None, file.sequence) and file.sequence not in self.without]

    def scan(self) -> list[FrameFile]:
        """The frames that are there now."""
        return [file for file in self.given if os.path.lexists(file.path)] if self.given else self.frames(self.images())

    def names_for(self, files: Sequence[FrameFile]) -> tuple[str, ...]:
        """A pattern or folder that holds these frames of it, and no other shot; or else each file."""
        if self.pattern or not (self.given or self.shot or self.without):
            return (str(self.pattern or self.folder),)
        if self.shot or (self.given and not any(file.companions for file in files)):
            shot = Pattern.parse(self.shot or self.given[0].sequence)
            assert shot is not None
            digits = min((len(file.path.name) - len(shot.head + shot.tail) for file in files), default=1)
            pattern = replace(shot, digits=digits)
            if all(pattern.number(file.path.name) == file.number for file in files):
                return (str(pattern),)
        return tuple(str(path) for file in files for path in (file.path, *file.companions))


def is_folder(text: str | Path) -> bool:
    return str(text).endswith(("/", os.sep)) or os.path.isdir(text)  # noqa: PTH112  (never raises)


def sequence_at(text: str | Path) -> ImageSequence | None:
    """All that a folder, a pattern or a glob names; None for one file. A name that exists is taken literally."""
    if is_folder(text):
        return ImageSequence(Path(text).name, Path(text))
    if sequence := sequence_named(text):
        return sequence
    is_glob = glob.has_magic(str(text)) and not os.path.lexists(text)
    return ImageSequence(str(text), Path(), glob=str(text)) if is_glob else None


def sequence_named(text: str | Path) -> ImageSequence | None:
    """The sequence that `shot.####.exr` or `shot.%04d.exr` names. None for any other name, or one that exists."""
    pattern = None if os.path.lexists(text) else Pattern.parse(text)
    return ImageSequence(Path(text).name, pattern.folder, pattern) if pattern else None


def sequences_in(folder: Path) -> list[ImageSequence]:
    """One for each shot, and one for all other images. An empty folder gives one that takes whatever appears."""
    files = ImageSequence("", folder).scan()
    shots = _shots(files)
    own_name = Path(os.path.realpath(folder)).name or str(folder)
    found = [ImageSequence(Path(shot).name, folder, shot=shot) for shot in shots]
    if not shots or any(file.sequence not in shots for file in files):
        found.append(ImageSequence(own_name, folder, without=frozenset(shots)))
    return found if len(found) > 1 else [replace(found[0], name=own_name)]


def frames_given(paths: Iterable[Path]) -> list[FrameFile]:
    """Of files given together. Guides go with their frame."""
    companions = dict(group_files(paths))
    return [replace(file, companions=companions[file.path]) for file in numbered(companions)]


def sequences_among(paths: Iterable[Path]) -> list[ImageSequence | FrameFile]:
    """Files given together, as a sequence for each shot with several frames, and stills."""
    files = frames_given(paths)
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
