"""Turns paths, from the command line or a drop, into sources. A new kind of file is one line of OPENERS.

Each opener imports its source itself, so that the path tracer starts without the image libraries.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..images.options import ReadOptions
from ..images.sequences.frame_files import FrameFile, ImageSequence, sequence_named, sequences_among, sequences_in
from .source import Source


@dataclass(frozen=True)
class Opening:
    name: str
    path: Path  # no two open images have the same
    open_source: Callable[[ReadOptions], Source]
    remark: str = ""


def _opening(found: ImageSequence | FrameFile, path: Path | None = None) -> Opening:
    from .file import FileSource
    from .sequence import SequenceSource

    if isinstance(found, FrameFile):
        return Opening(found.path.name, found.path, partial(FileSource, found))
    return Opening(found.name, path or found.folder / found.name, partial(SequenceSource, found), "sequence")


def _folders(paths: list[Path]) -> Iterator[Opening]:
    for folder in paths:
        shots = sequences_in(folder)
        yield from (_opening(shot, folder if len(shots) == 1 else None) for shot in shots)


def _patterns(paths: list[Path]) -> Iterator[Opening]:
    return map(_opening, filter(None, map(sequence_named, paths)))


def _files(paths: list[Path]) -> Iterator[Opening]:
    return map(_opening, sequences_among(paths))


# The first test that a path passes decides. Paths that pass the same one are opened together.
OPENERS: tuple[tuple[Callable[[Path], object], Callable[[list[Path]], Iterator[Opening]]], ...] = (
    (os.path.isdir, _folders),
    (sequence_named, _patterns),
    (lambda _: True, _files),
)


def openings(paths: list[Path]) -> Iterator[Opening]:
    rest = [path.absolute() for path in paths]
    for takes, opener in OPENERS:
        taken, rest = [path for path in rest if takes(path)], [path for path in rest if not takes(path)]
        if taken:
            yield from opener(taken)
