"""The one reader and writer of the `grainless_*` labels, which say that grainless wrote a file, and from what.

Each format holds them as plain bytes near its start or end, so they can be read from a file that is cut short.
"""

import re
import struct
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

import numpy as np

from ....weights.catalogue import BUILT_IN, CATALOGUE
from .exr_container import Container, ContainerError, read_attributes
from .precheck import EXR_SIGNATURE, PNG_SIGNATURE

PREFIX = "grainless_"
DIGEST_DIGITS = 15
UNNAMED_MODEL = "custom weights"

# Stands for the file's size until that is known.
_UNSEALED = "size-not-known-"
_HEAD_BYTES, _MOVIE_HEAD_BYTES, _TAIL_BYTES = 1 << 21, 1 << 24, 1 << 12
_LINE = re.compile(rb"grainless_([a-z]+)=([^\0-\x1f\\]*)")  # JSON and PDF escape a line's end
_PNG_TEXT = re.compile(rb"(....)tEXtgrainless_([a-z]+)\0", re.DOTALL)
# PFM has no metadata, and its readers reject comments and trailing bytes. So the labels are digits of its scale, too
# far down to change the number. Some readers have a small buffer for it, so keep it under 80 characters.
_PFM_MARK = "0" * 20 + "4726"
_PFM_SCALE = re.compile(rb"\A(P[Ff]\s+\d+\s+\d+\s+-?1)\.(\d*)")
_PFM_LABELS = re.compile(rf"{_PFM_MARK}([0-3])(\d{{6}})(\d{{{DIGEST_DIGITS}}})(\d{{{DIGEST_DIGITS}}})")


class Kind(StrEnum):
    RESULT = "result"
    IN_PLACE = "in-place"  # it took the place of the render, so it is the only copy
    SAVED_FRAME = "saved-frame"
    OTHER = "other"  # a screenshot, movie, error map, plot, trace or model


@dataclass(frozen=True)
class Labels:
    """An empty one is not stored. Results from before there were kinds have only `model` and `blended`."""

    kind: str = ""
    size: str = ""  # in bytes, as it was written: another program may keep the labels when it saves a file
    model: str = ""
    layers: str = ""  # those that are denoised; see `layer_list`
    blended: str = ""
    scales: str = ""  # in a frame that locked its shot's exposure and was then replaced; see `scale_list`
    contents: str = ""  # a digest of the settings and the inputs' bytes
    stamps: str = ""  # the same of the inputs' sizes and times, which is quicker to check

    @property
    def layer_names(self) -> frozenset[str]:
        return frozenset(map(unquote, self.layers.split(","))) if self.layers else frozenset()

    def scale_of(self, layer: str) -> float | None:
        found = re.search(rf"(?:^|,){re.escape(layer_list([layer]))}:(\d+(?:\.\d+)?(?:e[-+]\d+)?)", self.scales)
        return float(found[1]) if found else None

    def as_attributes(self) -> dict[str, str]:
        values = vars(self) | {"size": _UNSEALED, "version": _version()}
        return {PREFIX + name: " ".join(text.split()) for name, text in values.items() if text}

    def as_text(self) -> str:
        return "".join(f"{name}={text}\n" for name, text in self.as_attributes().items())


RESULT, OTHER = Labels(Kind.RESULT), Labels(Kind.OTHER)
_PFM_KINDS: tuple[str, ...] = (Kind.OTHER, Kind.RESULT, Kind.IN_PLACE, Kind.SAVED_FRAME)


@cache
def _version() -> str:
    """Not at import: the viewer also runs from a checkout that is not installed, and so has no version."""
    return version("grainless")


def layer_list(names: Iterable[str]) -> str:
    return ",".join(sorted({quote(name, errors="replace") for name in names}))


def scale_list(scales: Mapping[str, float]) -> str:
    return ",".join(f"{layer_list([layer])}:{float(scale)!r}" for layer, scale in scales.items())


def read_labels(path: Path) -> Labels | None:
    """None if the file has none, or cannot be read."""
    try:
        with path.open("rb") as file:
            found = _stored_in(file)
    except OSError:
        return None
    known = {field.name: found[field.name] for field in fields(Labels) if field.name in found}
    return Labels(**known) if known.get("kind") or known.get("model") else None


def _stored_in(file: BinaryIO) -> dict[str, str]:
    start = file.read(256)
    if scale := _PFM_SCALE.match(start):
        return _from_digits(scale[2].decode())
    found: dict[bytes, bytes] = {}
    if start.startswith(EXR_SIGNATURE):
        with suppress(ContainerError):
            for name, (_, value) in read_attributes(file):
                if name.startswith(PREFIX.encode()):
                    found[name[len(PREFIX) :]] = value
    elif start.startswith(PNG_SIGNATURE):
        head = _ends(file)[0][1]
        for chunk in _PNG_TEXT.finditer(head):
            found[chunk[2]] = head[chunk.end() : chunk.start() + 8 + int.from_bytes(chunk[1])]
    else:
        for _, data in _ends(file):
            found = dict(reversed(_LINE.findall(data))) | found
    return {name.decode(errors="replace"): value.decode(errors="replace") for name, value in found.items()}


def _ends(file: BinaryIO) -> list[tuple[int, bytes]]:
    """The parts of a file that may hold labels, each with its offset. An MP4's come after its index."""
    file.seek(4)
    head_bytes = _MOVIE_HEAD_BYTES if file.read(4) == b"ftyp" else _HEAD_BYTES
    size = file.seek(0, 2)
    file.seek(0)
    if size <= head_bytes + _TAIL_BYTES:
        return [(0, file.read())]
    head = file.read(head_bytes)
    return [(0, head), (file.seek(size - _TAIL_BYTES), file.read())]


def seal(path: Path) -> None:
    """Enters a finished file's size in its labels."""
    with path.open("r+b") as file:
        size = str(file.seek(0, 2)).zfill(len(_UNSEALED)).encode()
        for offset, data in _ends(file):
            for place in re.finditer(_UNSEALED.encode(), data):
                file.seek(offset + place.start())
                file.write(size)
                if data.startswith(PNG_SIGNATURE):  # its checksum follows
                    chunk = data[data.rindex(b"tEXt", 0, place.start()) : place.start()]
                    file.write(struct.pack(">I", zlib.crc32(chunk + size)))


def label_exr(container: Container, parts: Iterable[int], labels: Labels) -> None:
    """They go first in the header, in place of any old ones. Only the first part states the size."""
    attributes = labels.as_attributes()
    for index in sorted({0, *parts}):
        part = container.parts[index]
        new = {name.encode(): (b"string", text.encode(errors="replace")) for name, text in attributes.items()}
        part.header = new | {name: old for name, old in part.header.items() if not name.startswith(PREFIX.encode())}
        attributes.pop(f"{PREFIX}size", None)


def label_spec(spec: Any, plugin: str, labels: Labels, description: str) -> None:
    """In place of any old ones, in a spec that has this description and that OpenImageIO is about to write."""
    import OpenImageIO as oiio  # it is slow to import, and the path tracer needs none

    spec.erase_attribute(f"{PREFIX}.*")
    spec.erase_attribute("ImageDescription")
    description = "".join(line for line in description.splitlines(keepends=True) if not line.startswith(PREFIX))
    if plugin in ("openexr", "png"):
        for name, text in labels.as_attributes().items():
            spec.attribute(name, text)
    elif plugin == "dpx":
        old = spec.getattribute("dpx:UserData")
        theirs = b"" if old is None else np.asarray(old, np.uint8).tobytes().partition(f"\n{PREFIX}".encode())[0]
        data = theirs + f"\n{labels.as_text()}".encode(errors="replace")
        spec.attribute("dpx:UserData", oiio.TypeDesc(f"uint8[{len(data)}]"), np.frombuffer(data, np.uint8))
    else:  # TIFF and JPEG have no free-form attributes
        description = "\n".join([*description.splitlines(), labels.as_text()])
    if description:
        spec.attribute("ImageDescription", description)


def label_file(path: Path, plugin: str, labels: Labels) -> None:
    """For the formats in which OpenImageIO stores no attribute."""
    if plugin == "hdr":
        first, _, rest = path.read_bytes().partition(b"\n")
        comments = "".join(f"# {line}\n" for line in labels.as_text().splitlines())
        path.write_bytes(b"%b\n%b%b" % (first, comments.encode(errors="replace"), rest))
    elif plugin == "pnm":
        path.write_bytes(_PFM_SCALE.sub(rb"\1." + _as_digits(labels).encode(), path.read_bytes(), count=1))


def _model_digits(model: str) -> str:
    return f"{zlib.crc32(model.encode(errors='replace')) % 10**6:06}"


def _as_digits(labels: Labels) -> str:
    digests = "".join(digest.zfill(DIGEST_DIGITS) for digest in (labels.contents, labels.stamps))
    return f"{_PFM_MARK}{_PFM_KINDS.index(labels.kind)}{_model_digits(labels.model)}{digests}"


def _from_digits(digits: str) -> dict[str, str]:
    if not (found := _PFM_LABELS.fullmatch(digits)):
        return {}
    names = {_model_digits(name): name for name in ("", BUILT_IN.stem, *CATALOGUE)}
    model = names.get(found[2], UNNAMED_MODEL)
    return {"kind": _PFM_KINDS[int(found[1])], "model": model, "contents": found[3], "stamps": found[4]}
