"""Notices that files have changed, without reading them."""

from collections.abc import Iterable
from pathlib import Path

Stamp = tuple[tuple[str, int, int, int], ...]


def stamp_of(paths: Iterable[Path]) -> Stamp:
    """Differs whenever one of the files has been written, replaced, added or removed."""
    stamps = []
    for path in paths:
        try:
            status = path.stat()
        except (OSError, ValueError):
            continue
        stamps.append((path.name, status.st_ino, status.st_size, status.st_mtime_ns))
    return tuple(stamps)
