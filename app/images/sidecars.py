"""Matches a colour file with the guide files beside it, by name."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .names import FILE_WORDS

SUFFIXES = (".exr", ".pfm", ".hdr", ".tif", ".tiff", ".png", ".jpg", ".jpeg")  # the best for a guide first

Words = tuple[str, ...]


@dataclass(frozen=True)
class Sidecar:
    path: Path
    shared: bool = False  # a bare `albedo.png`, which may belong to another image in the folder


def is_image_name(name: str) -> bool:
    """Hidden names are left out: unfinished outputs and macOS's resource forks have them."""
    return name.lower().endswith(SUFFIXES) and not name.startswith(".")


def _words(path: Path) -> Words:
    return tuple(re.findall(r"\d+|[^\W\d_]+", path.stem.casefold()))


def _without(words: Words, role: str) -> tuple[Words, Words] | None:
    """The words before and after the last phrase that names the role."""
    for phrase in FILE_WORDS[role]:
        if phrase[0] in words:
            for start in reversed(range(len(words))):
                if words[start : start + len(phrase)] == phrase:
                    return words[:start], words[start + len(phrase) :]
    return None


@dataclass(frozen=True)
class PassName:
    """What a name such as `room_albedo.0001.exr` says."""

    role: str  # "albedo", "normal" or "other"
    key: Words  # the rest of the name: ("room", "0001")
    last: bool  # only numbers follow the role, so this is hardly a picture called `normal_day`


def pass_name(path: Path) -> PassName | None:
    words = _words(path)
    splits = [(role, split) for role in ("other", "albedo", "normal") if (split := _without(words, role))]
    if not splits:
        return None
    role, (before, after) = min(splits, key=lambda found: len(found[1][1]))
    return PassName(role, before + after, all(word.isdigit() or word == "spp" for word in after))


def color_keys(path: Path) -> list[Words]:
    """The keys that this file's guides may have, the most specific first."""
    words = _words(path)
    split = _without(words, "color")
    return [words, split[0] + split[1]] if split else [words]


def find_among(path: Path, role: str, candidates: Iterable[Path], *, any_name: bool = False) -> Sidecar | None:
    """With any_name, a guide counts even if the rest of its name differs: the user gave the files together."""
    keys = color_keys(path)
    ranked = []
    for candidate in candidates:
        name = pass_name(candidate)
        if name and name.role == role and candidate != path and (any_name or name.key in keys or not name.key):
            closeness = keys.index(name.key) if name.key in keys else len(keys)
            suffix = candidate.suffix.lower()
            precision = SUFFIXES.index(suffix) if suffix in SUFFIXES else len(SUFFIXES)
            ranked.append((closeness, suffix != path.suffix.lower(), precision, candidate))
    if not ranked:
        return None
    closeness, _, _, best = min(ranked)
    return Sidecar(best, shared=closeness == len(keys) and not any_name)


def _images_in(folder: Path) -> list[str]:
    try:
        return list(filter(is_image_name, os.listdir(folder)))  # noqa: PTH208  (names alone: the list can be long)
    except OSError:
        return []


def find_beside(path: Path, role: str) -> Sidecar | None:
    own = pass_name(path)
    if own and own.role != "other" and not own.key:
        return None  # `albedo.png` opened by itself
    numbers = re.findall(r"\d+", path.stem)
    likely = (
        name for name in _images_in(path.parent) if not numbers or numbers[-1] in name or not re.search(r"\d", name)
    )
    return find_among(path, role, (path.parent / name for name in likely))


def sidecar_files(paths: Sequence[Path]) -> dict[Path, tuple[Path, ...]]:
    """For each colour file, the files beside it that could be its guides. One listing a folder, and no file opened."""
    guides: dict[tuple[Path, Words], list[Path]] = {}
    for folder in {path.parent for path in paths}:
        for candidate in (folder / name for name in sorted(_images_in(folder))):
            if (name := pass_name(candidate)) and name.role != "other":
                guides.setdefault((folder, name.key), []).append(candidate)
    return {
        path: tuple(
            guide
            for key in dict.fromkeys([*color_keys(path), ()])
            for guide in guides.get((path.parent, key), ())
            if guide != path
        )
        for path in paths
    }
