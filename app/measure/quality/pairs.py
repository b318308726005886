"""Finds the frames that `grainless compare` sets against each other."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ....weights.errors import GrainlessError
from ...images.sequences.frame_files import FrameFile, is_folder, sequence_named, sequences_in
from ...images.sequences.numbering import describe

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FramePair:
    image: Path
    reference: Path
    number: int | None = None


def _frames(path: Path) -> list[FrameFile] | None:
    """None for one file."""
    if is_folder(path):
        shots = sequences_in(path)
        if len(shots) > 1:
            names = ", ".join(shot.name for shot in shots)
            raise GrainlessError(f"{path} holds several sequences ({names}); name one, as in {path / 'shot.####.exr'}")
        files = shots[0].scan()
    elif sequence := sequence_named(path):
        files = sequence.scan()
    else:
        return None
    if not files:
        raise GrainlessError(f"{path} holds no frames")
    return files


def files_named(path: Path) -> list[Path]:
    """One side's frames, whether or not the other side has them too."""
    return [file.path for file in _frames(path) or [FrameFile(path, "", None)]]


def frame_pairs(image: Path, reference: Path) -> tuple[list[FramePair], bool]:
    """The pairs, and whether they are a sequence's. One file stands against every frame of the other side."""
    images, references = _frames(image), _frames(reference)
    if references is None:
        files = images or [FrameFile(image, "", None)]
        return [FramePair(file.path, reference, file.number) for file in files], images is not None
    if images is None:
        return [FramePair(image, file.path, file.number) for file in references], True

    by_number = all(len({file.number for file in files} - {None}) == len(files) for files in (images, references))
    first, second = (
        {file.number if by_number else file.path.stem: file for file in files} for files in (images, references)
    )
    pairs = [FramePair(file.path, second[key].path, file.number) for key, file in first.items() if key in second]
    if not pairs:
        raise GrainlessError(f"{image} and {reference} have no frame {'number' if by_number else 'name'} in common")
    for path, own, other in ((reference, second, first), (image, first, second)):
        if lacking := [file for key, file in other.items() if key not in own]:
            names = describe([file.number or 0 for file in lacking]) if by_number else lacking[0].path.name
            _log.warning(f"{path} lacks {len(lacking)} of the other's frames ({names}), so they are left out")
    return pairs, True
