"""Swaps parts of an EXR file while copying all else byte for byte.

Rewriting through an image library recompresses every part, rounds integer channels through float, and drops or
invents attributes. So the container is handled here, and only the parts that change are encoded.
Layout: https://openexr.com/en/latest/OpenEXRFileLayout.html
"""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

_MULTIPART = 0x1000
_TILED = 0x200
_LONG_NAMES = 0x400
_LONGEST_SHORT_NAME, _LONGEST_NAME = 31, 255
_BOTTOM_UP = b"lineOrder", b"\1"
_CHANNEL = struct.Struct("<iB3xii")  # type, perceptually linear, sampling in x and y

Attribute = tuple[bytes, bytes]  # type, value


class ContainerError(Exception):
    """The file stops short, or its tables point nowhere."""


class Channel(NamedTuple):
    kind: int  # 0 for 32-bit integers, 1 for half, 2 for float
    perceptually_linear: int  # steers the lossy compressions
    x_sampling: int
    y_sampling: int


@dataclass
class StoredPart:
    file: BinaryIO
    header: dict[bytes, Attribute]
    chunks: list[tuple[int, int]]  # where each starts, after any part number, and its size
    order: list[int] | None = None  # the chunks' starts in the order to store them, if not that of `file`

    @property
    def channels(self) -> dict[bytes, Channel]:
        listed, channels = self.header[b"channels"][1], {}
        while (end := listed.find(b"\0")) > 0:
            channels[listed[:end]] = Channel(*_CHANNEL.unpack_from(listed, end + 1))
            listed = listed[end + 1 + _CHANNEL.size :]
        return channels

    def bottom_up(self) -> list[int]:
        """The chunks' starts, with the rows of each level reversed."""
        if b"tiles" not in self.header:
            return [start for start, _ in reversed(self.chunks)]

        def place(start: int) -> tuple[int, ...]:
            self.file.seek(start)
            column, row, level_x, level_y = struct.unpack("<4i", _read(self.file, 16))
            return level_y, level_x, -row, column

        return sorted((start for start, _ in self.chunks), key=place)

    @property
    def is_mipmap(self) -> bool:
        return b"tiles" in self.header and self.header[b"tiles"][1][8] & 0xF == 1


@dataclass
class Container:
    start: bytes  # magic number, version and flags
    parts: list[StoredPart]

    @property
    def flags(self) -> int:
        return int.from_bytes(self.start[4:], "little")

    def replace_pixels(self, index: int, new: StoredPart, channels: Mapping[bytes, Channel]) -> None:
        """The part keeps its own header, but for what describes the new chunks, which are stored from the top."""
        part = self.parts[index]
        part.header |= {name: new.header[name] for name in (b"compression", b"tiles") if name in new.header}
        listed = b"".join(b"%b\0%b" % (name, _CHANNEL.pack(*channels[name])) for name in sorted(channels))
        part.header[b"channels"] = b"chlist", listed + b"\0"
        if max(map(len, channels)) > _LONGEST_SHORT_NAME:
            self.start = self.start[:4] + struct.pack("<I", self.flags | _LONG_NAMES)
        if b"chunkCount" in part.header:
            part.header[b"chunkCount"] = b"int", struct.pack("<i", len(new.chunks))
        part.file, part.chunks = new.file, new.chunks
        part.order = new.bottom_up() if part.header.get(b"lineOrder") == _BOTTOM_UP else None

    def write(self, out: BinaryIO) -> None:
        multipart = bool(self.flags & _MULTIPART)
        out.write(self.start)
        for part in self.parts:
            for name, (kind, value) in part.header.items():
                out.write(b"%b\0%b\0%b%b" % (name, kind, struct.pack("<i", len(value)), value))
            out.write(b"\0")
        out.write(b"\0" * multipart)
        tables_at = out.tell()
        out.write(bytes(8 * sum(len(part.chunks) for part in self.parts)))
        offsets = []
        for index, part in enumerate(self.parts):
            moved, sizes = {}, dict(part.chunks)
            for start in part.order or sorted(sizes):  # the order that `lineOrder` promises
                moved[start] = out.tell()
                part.file.seek(start)
                out.write(struct.pack("<i", index) * multipart + _read(part.file, sizes[start]))
            offsets += [moved[start] for start, _ in part.chunks]
        out.seek(tables_at)
        out.write(struct.pack(f"<{len(offsets)}Q", *offsets))


def read_container(file: BinaryIO) -> Container:
    """Reads the headers and locates every chunk. The file must stay open while the container is used."""
    end = file.seek(0, 2)
    file.seek(0)
    container = Container(_read(file, 8), [])
    multipart = bool(container.flags & _MULTIPART)
    headers = [dict(_attributes(file, end))]
    while multipart and (header := dict(_attributes(file, end))):
        headers.append(header)
    tables = [_read_table(file, header if multipart else {}, end) for header in headers]
    for header, table in zip(headers, tables, strict=True):
        kind = header.get(b"type", (b"", b"tiledimage" if container.flags & _TILED else b"scanlineimage"))[1]
        chunks = [_locate(file, offset + 4 * multipart, kind, end) for offset in table]
        container.parts.append(StoredPart(file, header, chunks))
    return container


def read_attributes(file: BinaryIO) -> Iterator[tuple[bytes, Attribute]]:
    """Those of the first part, as far as the file goes."""
    end = file.seek(0, 2)
    file.seek(8)
    return _attributes(file, end)


def _read(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) != size:
        raise ContainerError
    return data


def _read_name(file: BinaryIO) -> bytes:
    name = b""
    while (letter := _read(file, 1)) != b"\0":
        name += letter
        if len(name) > _LONGEST_NAME:
            raise ContainerError
    return name


def _attributes(file: BinaryIO, end: int) -> Iterator[tuple[bytes, Attribute]]:
    while name := _read_name(file):
        kind = _read_name(file)
        yield name, (kind, _read(file, min(int.from_bytes(_read(file, 4), "little"), end)))


def _read_table(file: BinaryIO, header: dict[bytes, Attribute], end: int) -> list[int]:
    """A single part's table need not state its length: it ends where the first chunk begins."""
    count = int.from_bytes(header[b"chunkCount"][1], "little") if b"chunkCount" in header else None
    offsets: list[int] = []
    first_chunk = end
    while file.tell() < first_chunk if count is None else len(offsets) < count:
        offset = int.from_bytes(_read(file, 8), "little")
        if not file.tell() <= offset < end:  # zero until the writer closes the file
            raise ContainerError
        offsets.append(offset)
        first_chunk = min(first_chunk, offset)
    if not offsets:
        raise ContainerError
    return offsets


def _locate(file: BinaryIO, start: int, kind: bytes, end: int) -> tuple[int, int]:
    coordinates = 16 if b"tile" in kind else 4
    sizes = struct.Struct("<QQ8x" if kind.startswith(b"deep") else "<I")
    file.seek(start + coordinates)
    size = coordinates + sizes.size + sum(sizes.unpack(_read(file, sizes.size)))
    # A copy that was broken off may have its full length, with zeros for the rest.
    if start + size > end or size == coordinates + sizes.size:
        raise ContainerError
    return start, size
