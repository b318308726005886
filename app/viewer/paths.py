"""Checks the files that the viewer is asked to read and write, before it opens."""

import os
from collections.abc import Iterator
from pathlib import Path

from ...weights.errors import GrainlessError
from ..images.formats.labels import Kind, read_labels
from ..images.formats.movie import check_movie, is_movie
from ..images.formats.overwriting import Guard
from ..images.formats.view_transforms import PICTURE_SUFFIXES
from ..images.sequences.frame_files import ImageSequence, inputs_of, is_folder, numbered, sequence_named
from ..images.sequences.listing import list_images
from ..images.sequences.numbering import Pattern
from .options import ViewOptions


def _exists(path: Path) -> bool:
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except (OSError, ValueError) as error:
        raise GrainlessError(f"cannot examine {path}: {getattr(error, 'strerror', error)}") from None
    return True


def _is_earlier_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and getattr(read_labels(path), "kind", None) == Kind.OTHER


def _inputs(options: ViewOptions) -> Iterator[Path]:
    others = options.reference, options.weights, options.scene, options.sky, options.camera_path
    yield from (Path(name) for name in others if name)
    for path in filter(None, (*options.paths, options.against)):
        if is_folder(path):
            files = numbered(list_images(path))
            # A screenshot that the last run left beside the frames must not stop the same command now.
            files = [file for file in files if file.number is not None or not _is_earlier_picture(file.path)] or files
        elif sequence := sequence_named(path):
            files = sequence.scan() if sequence.folder.is_dir() else []
        else:
            files = numbered([path])
        yield from (each for paths in inputs_of(files, options.reading).values() for each in paths)


def guard_for(options: ViewOptions, only: Kind | None = None) -> Guard:
    """It knows of every frame and guide that the options name, as the folders now stand."""
    return Guard(_inputs(options), overwrite=options.overwrite, only=only)


def _saved_frames(options: ViewOptions) -> list[Path]:
    """The files that `--save-frames` could reach."""
    pattern = options.save_frames and Pattern.parse(options.save_frames)
    files = ImageSequence("", pattern.folder, pattern).scan() if pattern and pattern.folder.is_dir() else []
    return [file.path for file in files if file.number and 1 <= file.number <= (options.frames or file.number)]


def check_paths(options: ViewOptions) -> None:
    for path in filter(None, (*options.paths, options.against)):
        pattern = Pattern.parse(path)
        if not (_exists(path) or (pattern and _exists(pattern.folder))):
            raise GrainlessError(f"{path} does not exist")
    outputs = [path for path in (options.screenshot, options.export) if path]
    for output in outputs:
        if not _exists(output.absolute().parent):
            raise GrainlessError(f"cannot write {output}: there is no folder {output.parent}")
        if is_movie(output):
            check_movie(output)
        elif output.suffix.lower() not in PICTURE_SUFFIXES:
            raise GrainlessError(f"cannot write {output}: give a name that ends in .png, .jpg, .tif or .mp4")
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise GrainlessError(f"the screenshot and the export would both be written to {outputs[0]}")
    if existing := list(filter(_exists, outputs)):
        guard_for(options).check(*existing)
    if existing := _saved_frames(options):
        guard_for(options, Kind.SAVED_FRAME).check(*existing)
