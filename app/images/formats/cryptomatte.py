"""Keeps a Cryptomatte's names within reach of a copy of its file."""

import json
import os
import re
from pathlib import Path

from .exr_container import Container

_SIDECAR_KEY = re.compile(rb"(cryptomatte/[^/]+/)manif_file")
_LARGEST_MANIFEST_BYTES = 1 << 28


def carry_manifests(container: Container, source: Path, output: Path) -> list[str]:
    """A header may name a JSON file, relative to itself. In another folder it gets that file's text instead.

    Readers look no further if such a file is named, so the name must go. Returns notes for the user.
    """
    if os.path.samefile(source.parent, output.parent):  # noqa: PTH121
        return []
    notes = []
    for header in (part.header for part in container.parts):
        for key in filter(None, map(_SIDECAR_KEY.fullmatch, list(header))):
            name = os.fsdecode(header[key[0]][1])
            if not name or Path(name).is_absolute():
                continue
            if manifest := _manifest_in(sidecar := source.parent / name):
                del header[key[0]]
                header[key[1] + b"manifest"] = b"string", manifest
            else:
                header[key[0]] = b"string", os.fsencode(_way_to(sidecar, output.parent))
                notes.append(f"the Cryptomatte's names cannot be read from {sidecar}; the output points there")
    return list(dict.fromkeys(notes))


def _manifest_in(path: Path) -> bytes | None:
    """Only names with their hashes: a header must not be able to pull any other file into the output."""
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_MANIFEST_BYTES:
            return None
        names = json.loads(path.read_bytes())
        is_manifest = all(re.fullmatch(r"[0-9a-fA-F]{1,8}", value) for value in names.values())
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return None
    return json.dumps(names, separators=(",", ":")).encode() if is_manifest else None


def _way_to(path: Path, folder: Path) -> str:
    whole = path.parent.resolve() / path.name
    return Path(os.path.relpath(whole, folder.resolve()) if whole.drive == folder.resolve().drive else whole).as_posix()
