"""Sorts files into frames and the guide files that go with them."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..aovs.sidecars import Words, color_keys, matte_key, pass_name
from ..errors import ImageError
from ..formats.precheck import is_image_name


def natural_key(path: Path) -> tuple[list[str | int], str]:
    """Sorts frame 9 before frame 10."""
    pieces = re.split(r"(\d+)", str(path).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(path)


def list_images(folder: Path) -> list[Path]:
    """A link that leads nowhere is listed too, so that reading it reports the frame as missing."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if is_image_name(entry.name) and not _is_folder(entry)]
    except OSError as error:
        raise ImageError(f"cannot list {folder}: {error.strerror}") from None
    return sorted((folder / name for name in names), key=natural_key)


def _is_folder(entry: os.DirEntry[str] | Path) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def list_matches(text: str) -> list[Path]:
    """The images that a glob matches."""
    paths = map(Path, glob.glob(text, recursive=True))  # noqa: PTH207  (Path.glob takes no absolute pattern)
    return sorted((path for path in paths if is_image_name(path.name) and not _is_folder(path)), key=natural_key)


def frames_among(paths: list[Path]) -> list[Path]:
    """Leaves out a guide even if its colour file is yet to be written."""
    owners = {_unnumbered(key) for path in paths for key in color_keys(path)}

    def is_pass(path: Path) -> bool:
        name, matte = pass_name(path), matte_key(path)
        if matte is not None and _unnumbered(matte) in owners:
            return True
        return name is not None and (_unnumbered(name.key) in owners or (name.last and name.role != "other"))

    return [path for path in paths if not is_pass(path)]


def _unnumbered(key: Words) -> Words:
    return tuple("#" if word.isdigit() else word for word in key)


def group_files(paths: Iterable[Path]) -> list[tuple[Path, tuple[Path, ...]]]:
    """Files given together, as each colour file and its guides. A guide that fits no colour file stands alone."""
    names = {path: pass_name(path) for path in paths}
    frames = frames_among(list(names))
    groups: dict[Path, list[Path]] = {path: [] for path in frames}
    owners: dict[Words, list[Path]] = {}
    for path in frames:
        for key in color_keys(path):
            owners.setdefault(key, []).append(path)

    for path, name in names.items():
        if name is None or path in groups or matte_key(path) is not None:
            continue
        fitting = owners.get(name.key) or (frames if len(frames) == 1 or not name.key else [])
        # `shot1/albedo.exr` goes with `shot1/noisy.exr`, not with `shot2/noisy.exr`.
        for owner in [owner for owner in fitting if owner.parent == path.parent] or fitting:
            groups[owner].append(path)
        if not fitting:
            groups[path] = []
    return [(path, tuple(groups[path])) for path in names if path in groups]
