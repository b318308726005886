"""Matches a colour file with the guide files beside it or in folders beside its own, by name."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ..formats.precheck import SUFFIXES, is_image_name
from .names import FILE_WORDS

Words = tuple[str, ...]

_WORD = re.compile(r"(?<![^\W_])-\d+|\d+|[^\W\d_]+")  # a minus is a sign, unless a letter or digit precedes it
_DIGIT = re.compile(r"\d")
# At the end of a name but for its numbers, with the rank if it has one: `uCryptoObject01`, `cryptomatte_material`.
_MATTE = re.compile(
    r"(u|vray)?crypto([\W_]?(matte|(object|material|asset|node|primitive)s?)){0,2}([\W_]?\d\d(?!\d))?(?=[\W\d_]*$)",
    re.IGNORECASE,
)
_FIRST_WORDS = {role: frozenset(phrase[0] for phrase in phrases) for role, phrases in FILE_WORDS.items()}


@dataclass(frozen=True)
class Sidecar:
    path: Path
    shared: bool = False  # a bare `albedo.png`, which may belong to another image in the folder


def _words(name: str) -> Words:
    return tuple(_WORD.findall(name.casefold()))


def _without(words: Words, role: str) -> tuple[Words, Words, int] | None:
    """The words before and after the last phrase that names the role, and that phrase's place in the table."""
    if not _FIRST_WORDS[role].isdisjoint(words):
        for rank, phrase in enumerate(FILE_WORDS[role]):
            for start in reversed(range(len(words))) if phrase[0] in words else ():
                if words[start : start + len(phrase)] == phrase:
                    return words[:start], words[start + len(phrase) :], rank
    return None


@dataclass(frozen=True)
class PassName:
    """What a name such as `room_albedo.0001.exr` says."""

    role: str  # "albedo", "normal" or "other"
    key: Words  # the rest of the name: ("room", "0001")
    last: bool  # only numbers follow the role, so this is hardly a picture called `normal_day`
    rank: int  # among the names for its role; the best is 0


def pass_name(path: Path) -> PassName | None:
    return _pass_among(_words(path.stem))


def _pass_among(words: Words) -> PassName | None:
    splits = [(role, split) for role in ("other", "albedo", "normal") if (split := _without(words, role))]
    if not splits:
        return None
    role, (before, after, rank) = min(splits, key=lambda found: len(found[1][1]))
    return PassName(role, before + after, all(word[-1].isdigit() or word == "spp" for word in after), rank)


def matte_key(path: Path) -> Words | None:
    """The rest of the name, if it is that of a Cryptomatte's file."""
    found = _MATTE.search(path.stem)
    is_sure = found and (found[2] or found[5])  # `crypto.0001` could be a shot
    return _words(f"{path.stem[: found.start()]} {path.stem[found.end() :]}") if found and is_sure else None


def color_keys(path: Path) -> list[Words]:
    """The keys that this file's guides may have, the most specific first."""
    words = _words(path.stem)
    split = _without(words, "color")
    return [words, split[0] + split[1]] if split else [words]


def _guide_name(candidate: Path, color: Path) -> PassName | None:
    """In a folder such as `albedo/`, a file needs no such word in its own name."""
    own = pass_name(candidate)
    folder = None if candidate.parent == color.parent else _pass_among(_words(candidate.parent.name))
    if folder is None or (own and (own.role == folder.role or own.last)):
        return own
    return replace(folder, key=color_keys(candidate)[-1])


def find_among(path: Path, role: str, candidates: Iterable[Path], *, any_name: bool = False) -> Sidecar | None:
    """With any_name, a guide counts even if the rest of its name differs: the user gave the files together."""
    keys = color_keys(path)
    ranked = []
    for candidate in candidates:
        name = _guide_name(candidate, path)
        if name and name.role == role and candidate != path and (any_name or name.key in keys or not name.key):
            closeness = keys.index(name.key) if name.key in keys else len(keys)
            suffix = candidate.suffix.lower()
            precision = SUFFIXES.index(suffix) if suffix in SUFFIXES else len(SUFFIXES)
            elsewhere = candidate.parent != path.parent
            ranked.append((closeness, elsewhere, suffix != path.suffix.lower(), precision, name.rank, candidate))
    if not ranked:
        return None
    best = min(ranked)
    return Sidecar(best[-1], shared=best[0] == len(keys) and not any_name)


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208  (names alone: the list can be long)
    except OSError:
        return []


def _guide_folders(folder: Path, names: Iterable[str]) -> list[Path]:
    """`albedo/` and the like, inside this folder (which holds `names`) or beside one named as `beauty/` is."""

    def named(parent: Path, entries: Iterable[str], key: Words) -> list[Path]:
        found = ((entry, _pass_among(_words(entry))) for entry in entries if not entry.lower().endswith(SUFFIXES))
        return [parent / entry for entry, name in found if name and name.role != "other" and name.key == key]

    folders = named(folder, names, ())
    whole = Path(os.path.abspath(folder))  # noqa: PTH100  (a link keeps its own name)
    if split := _without(_words(whole.name), "color"):
        folders += named(whole.parent, _names_in(whole.parent), split[0] + split[1])
    return folders


def _images_near(folder: Path, wanted: Callable[[str], bool] = bool) -> Iterator[Path]:
    own = _names_in(folder)
    for place, names in ((folder, own), *((other, _names_in(other)) for other in _guide_folders(folder, own))):
        yield from (place / name for name in sorted(filter(wanted, names)) if is_image_name(name))


def _likely_beside(path: Path) -> list[Path]:
    numbers = re.findall(r"\d+", path.stem)
    return list(_images_near(path.parent, lambda name: not numbers or numbers[-1] in name or not _DIGIT.search(name)))


def sidecar_finder(
    path: Path, companions: Sequence[Path] = (), beside: Sequence[Path] | None = None
) -> Callable[[str], Sidecar | None]:
    """Gives the file for a role: a companion, or else one of those beside the colour, which are listed on need."""
    near = cache(lambda: _likely_beside(path) if beside is None else beside)

    def find(role: str) -> Sidecar | None:
        if given := find_among(path, role, companions, any_name=True):
            return given
        own = pass_name(path)
        is_bare_guide = own and own.role != "other" and not own.key  # `albedo.png` opened by itself
        return None if is_bare_guide else find_among(path, role, near())

    return find


def sidecar_files(paths: Sequence[Path]) -> dict[Path, tuple[Path, ...]]:
    """For each colour file, the files beside it that could be its guides. One listing a folder, and no file opened."""
    guides: dict[tuple[Path, Words], list[Path]] = {}
    for folder, color in {path.parent: path for path in paths}.items():
        for candidate in _images_near(folder):
            if (name := _guide_name(candidate, color)) and name.role != "other":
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
