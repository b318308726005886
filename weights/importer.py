"""Copies Intel's weights into the cache from files on this machine. A model is known by its hash, never by its name."""

import mmap
import os
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

from .blender import blender_at, find_blenders, note_blender
from .catalogue import CATALOGUE
from .errors import WeightsError
from .store import add_to_cache, cached_path, is_damaged
from .tza import HEADER, MAGIC, MAJOR_VERSION

SIGNATURE = struct.pack("<HB", MAGIC, MAJOR_VERSION)
LARGEST_TABLE_BYTES = 8192
# Older Blender builds link the library into the executable.
LIKELY_HOLDER = re.compile(r"\.tza$|(openimagedenoise|oidn).*\.(so|dll|dylib|pyd)(\.\d+)*$|^blender(\.exe)?$", re.I)


def _models_in(path: Path) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size < HEADER.size:
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            start = data.find(SIGNATURE)
            while 0 <= start <= len(data) - HEADER.size:
                table_offset = HEADER.unpack_from(data, start)[3]
                for name, entry in CATALOGUE.items():
                    # The table ends the archive, so its offset rules out most sizes before any hashing.
                    if 0 < entry.size_bytes - table_offset <= LARGEST_TABLE_BYTES:
                        archive = data[start : start + entry.size_bytes]
                        if entry.matches(archive):
                            yield name, archive
                            break
                start = data.find(SIGNATURE, start + 1)


def _likely_holders(folder: Path) -> list[Path]:
    found = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names if LIKELY_HOLDER.search(name))
    return sorted({path.resolve() for path in found if path.is_file()})


def _import_from(paths: Iterable[Path]) -> tuple[set[str], str | None]:
    """The models found, and why a file could not be read."""
    imported: set[str] = set()
    unreadable = None
    holders = (holder for path in paths for holder in (_likely_holders(path) if path.is_dir() else [path.resolve()]))
    for holder in dict.fromkeys(holders):
        try:
            for name, archive in _models_in(holder):
                if not cached_path(name).is_file() or is_damaged(name):
                    add_to_cache(name, archive)
                imported.add(name)
        except OSError as error:
            unreadable = f"cannot read {holder}: {error.strerror}"
    return imported, unreadable


def import_weights(path: Path | str) -> list[str]:
    """Returns the models found, which are now all in the cache."""
    path = Path(path)
    if not path.is_dir() and not path.is_file():
        raise WeightsError(f"{path} is not a file or a folder")
    blender = blender_at(path)
    imported, unreadable = _import_from(dict.fromkeys([path.resolve(), *(blender.weight_holders() if blender else ())]))
    if not imported:
        raise WeightsError(
            unreadable
            or f"nothing in {path} has the hash of one of Intel's models. Give Blender's folder, an OIDN 2 "
            "core library or a folder of .tza files (after `git lfs pull`); other models are used with --weights"
        )
    if blender:
        note_blender(blender)
    return sorted(imported)


def import_from_blender() -> dict[Path, list[str]]:
    """From every Blender that is found. Returns the models that each folder holds, if it holds any."""
    if not (blenders := find_blenders()):
        raise WeightsError(
            "Blender is not on the PATH or in the usual places. Name its folder, or download the weights instead"
        )
    found = {blender.folder: _import_from(blender.weight_holders()) for blender in blenders}
    if imported := {folder: sorted(names) for folder, (names, _) in found.items() if names}:
        return imported
    raise WeightsError(
        next((unreadable for _, unreadable in found.values() if unreadable), None)
        or f"the Blender in {blenders[0].folder} holds none of the models of Open Image Denoise 2. "
        "Name a newer one's folder, or download the weights instead"
    )
