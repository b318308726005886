"""Writes a copy of an EXR file with some channels replaced or added. A part passes through memory a strip at a time."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from ....gpu.transfer import Image
from .cryptomatte import carry_manifests
from .encoder import Page, encode, within_range
from .exr_container import Channel, ContainerError, StoredPart, read_container
from .exr_zip import ZIP_COMPRESSIONS, encode_zip
from .image_file import ImageFile, channel_bytes, library_path
from .labels import Labels, label_exr
from .precheck import incomplete

_INTEGER, _HALF = 0, 1
_TYPES = (np.uint32, np.float16, np.float32)
_STRIP_ROWS, _DWAB_ROWS = 64, 256
# These treat any 32-bit channel as bytes, so an integer one can pass through disguised as floats.
_TYPE_BLIND = ("none", "rle", "zip", "zips", "piz")
# Channels that end so are the ones that DWA stores with loss, in any version of its rules.
_LOSSY_IN_DWA = (b"r", b"red", b"g", b"grn", b"green", b"b", b"blu", b"blue", b"y", b"by", b"ry")


class Plane(Protocol):
    """(H, W) values, which need not all be in memory."""

    def __getitem__(self, rows: slice, /) -> Image: ...


@dataclass(frozen=True)
class Edits:
    """By part, with channels counted as `ImageFile` counts them."""

    planes: Mapping[int, Mapping[int, Plane]]  # a channel's new values
    copies: Mapping[int, Mapping[str, int]] = field(default_factory=dict)  # new channels, each with an old one's values


@dataclass(frozen=True)
class _Column:
    """One channel of the part that is written."""

    name: bytes
    channel: Channel
    source: int
    plane: Plane | None


def export_exr(temporary: Path, output: Path, source: ImageFile, edits: Edits, labels: Labels) -> list[str]:
    """Writes `temporary`, which is to become `output`. Returns notes for the user."""
    notes = []
    with ExitStack() as stack:
        try:
            container = read_container(stack.enter_context(source.path.open("rb")))
            for index in sorted({*edits.planes, *edits.copies}):
                part = _Part(source, index, container.parts[index], edits)
                stack.callback(part.close)
                container.replace_pixels(index, *part.encoded(temporary.with_suffix(f".{index}.partial"), stack))
                if part.compression != part.old_compression:
                    notes.append(
                        f"{part.old_compression.upper()} would alter the other channels of a part that is written "
                        "again, so that part is stored as ZIP"
                    )
            label_exr(container, {*edits.planes, *edits.copies}, labels)
            notes += carry_manifests(container, source.path, output)
            with temporary.open("wb") as out:
                container.write(out)
        except ContainerError:
            raise incomplete(source.path) from None
    return notes


class _Part:
    def __init__(self, source: ImageFile, index: int, stored: StoredPart, edits: Edits) -> None:
        self._source, self._index, self._spec = source, index, source.specs[index]
        self._is_mipmap = stored.is_mipmap
        self._input: oiio.ImageInput | None = None
        names, channels = channel_bytes(self._spec), stored.channels
        if set(names) != set(channels):  # the file was replaced between two openings
            raise ContainerError
        planes = edits.planes.get(index, {})
        columns = {name: _Column(name, channels[name], at, planes.get(at)) for at, name in enumerate(names)}
        for name, at in edits.copies.get(index, {}).items():
            columns[name.encode()] = _Column(name.encode(), channels[names[at]], at, None)
        self._columns = [columns[name] for name in sorted(columns)]
        self._all_half = all(column.channel.kind == _HALF for column in self._columns)
        self.old_compression = self._spec.get_string_attribute("compression", "none").partition(":")[0]
        harmed = any(_is_harmed(column, self.old_compression) for column in self._columns)
        self.compression = "zip" if harmed else self.old_compression

    def close(self) -> None:
        if self._input:
            self._input.geterror()
            self._input.close()

    def encoded(self, scratch: Path, stack: ExitStack) -> tuple[StoredPart, dict[bytes, Channel]]:
        """The new chunks, in a file that lasts as long as `stack`, and the channels that they hold."""
        spec, channels = self._spec, {column.name: column.channel for column in self._columns}
        if self.compression in ZIP_COMPRESSIONS and not spec.tile_width:
            file = stack.enter_context(tempfile.TemporaryFile(dir=scratch.parent, prefix="."))  # noqa: SIM115
            return encode_zip(file, self.compression, spec.y, self._strips(0, spec.width, spec.height)), channels

        stack.callback(scratch.unlink, missing_ok=True)
        sizes = self._source.level_sizes(self._index) if self._is_mipmap else [(spec.width, spec.height)]
        pages: Iterator[Page] = (
            (self._storage_spec(*size), map(self._interleaved, self._strips(level, *size)))
            for level, size in enumerate(sizes)
        )
        encode(scratch, "openexr", pages, append="AppendMIPLevel")
        try:
            part = read_container(stack.enter_context(scratch.open("rb"))).parts[0]
        except ContainerError:
            raise OSError("the encoder stopped short") from None
        as_encoded = zip(channels.items(), part.channels.values(), strict=True)
        return part, {name: new._replace(kind=old.kind) for (name, old), new in as_encoded}

    def _strips(self, level: int, width: int, height: int) -> Iterator[list[NDArray[Any]]]:
        """A plane for each column, in its stored type."""
        step = _DWAB_ROWS if self.old_compression == "dwab" else _STRIP_ROWS
        if tile := self._spec.tile_height:
            step = max(_STRIP_ROWS // tile, 1) * tile
        new = {column.name: column.plane for column in self._columns if column.plane is not None}
        if level:
            new = {name: _resized(plane[:], width, height) for name, plane in new.items()}
        for top in range(0, height, step):
            rows = slice(top, min(top + step, height))
            old = self._old_rows(level, width, rows) if len(new) < len(self._columns) else np.empty(0)
            planes = []
            for column in self._columns:
                if column.name in new:
                    planes.append(_as_stored(new[column.name][rows], column.channel.kind))
                elif column.channel.kind == _INTEGER:  # floats would round an object's ID
                    planes.append(self._read(level, width, rows, column.source, column.source + 1, "uint")[..., 0])
                else:
                    planes.append(old[..., column.source].astype(_TYPES[column.channel.kind], copy=False))
            yield planes

    def _old_rows(self, level: int, width: int, rows: slice) -> NDArray[Any]:
        return self._read(level, width, rows, 0, self._spec.nchannels, "half" if self._all_half else "float")

    def _read(self, level: int, width: int, rows: slice, first: int, end: int, kind: str) -> NDArray[Any]:
        self._input = self._input or oiio.ImageInput.open(library_path(self._source.path))
        if self._input is None:
            oiio.geterror()
            raise ContainerError
        spec, as_type = self._spec, oiio.TypeDesc(kind)
        top, bottom = spec.y + rows.start, spec.y + rows.stop
        if spec.tile_width:
            region = spec.x, spec.x + width, top, bottom, 0, 1
            pixels = self._input.read_tiles(self._index, level, *region, first, end, as_type)
        else:
            pixels = self._input.read_scanlines(self._index, level, top, bottom, 0, first, end, as_type)
        if pixels is None:
            raise ContainerError
        return np.asarray(pixels).reshape(bottom - top, width, end - first)

    def _interleaved(self, planes: list[NDArray[Any]]) -> NDArray[Any]:
        planes = [plane.view(np.float32) if plane.dtype == np.uint32 else plane for plane in planes]
        return np.stack(planes, axis=2, dtype=np.float16 if self._all_half else np.float32)

    def _storage_spec(self, width: int, height: int) -> oiio.ImageSpec:
        """Only what decides how chunks are stored: the other attributes stay in the source's own header."""
        original, columns = self._spec, self._columns
        spec = oiio.ImageSpec(width, height, len(columns), "half" if self._all_half else "float")
        spec.x, spec.y = original.x, original.y
        spec.tile_width, spec.tile_height = original.tile_width, original.tile_height
        # Any bytes make a Latin-1 text, which sorts as they do and has its dots in the same places.
        spec.channelnames = tuple(column.name.decode("latin-1") for column in columns)
        spec.channelformats = tuple(oiio.TypeHalf if each.channel.kind == _HALF else oiio.TypeFloat for each in columns)
        spec.attribute("compression", self.compression)
        for name in ("openexr:dwaCompressionLevel", "openexr:roundingmode"):
            if (value := original.getattribute(name)) is not None:
                spec.attribute(name, value)
        if self._is_mipmap:
            spec.attribute("textureformat", "Plain Texture")
        return spec


def _is_harmed(column: _Column, compression: str) -> bool:
    """Whether compressing this channel a second time would change values that are to stay."""
    if column.channel.kind == _INTEGER:
        return compression not in _TYPE_BLIND
    if column.plane is not None or compression in (*_TYPE_BLIND, "pxr24") or compression.startswith("htj2k"):
        return False
    if compression.startswith("dwa"):
        return column.name.rpartition(b".")[2].lower() in _LOSSY_IN_DWA
    return column.channel.kind == _HALF or not compression.startswith("b44")


def _as_stored(values: Image, kind: int) -> NDArray[Any]:
    if kind == _INTEGER:
        return (np.clip(values, 0, 1).astype(np.float64) * 0xFFFFFFFF).astype(np.uint32)
    return within_range(values, oiio.TypeHalf).astype(np.float16) if kind == _HALF else values.astype(np.float32)


def _resized(plane: Image, width: int, height: int) -> Image:
    region = oiio.ROI(0, width, 0, height, 0, 1, 0, 1)
    resized = oiio.ImageBufAlgo.resize(oiio.ImageBuf(np.ascontiguousarray(plane[..., None])), "box", roi=region)
    return np.asarray(resized.get_pixels(oiio.FLOAT), np.float32).reshape(height, width)
