"""Turns the bytes of one packet into a checked request. Knows nothing of sockets or of the images that exist."""

import re
import struct
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ....gpu.transfer import Image
from ...frame import Rect

LENGTH = struct.Struct("<I")
SMALLEST_PACKET_BYTES = LENGTH.size + 1
LARGEST_PACKET_BYTES = 512 << 20
LONGEST_SIDE_PX = 32768
MOST_CHANNELS = 256
LONGEST_TEXT_BYTES = 4096
WINDOWS_DRIVE = re.compile(r"[A-Za-z]:[\\/]")


class PacketError(ValueError):
    """A packet is malformed, or asks for something that is refused. The message continues "a packet was dropped:"."""


class Kind(IntEnum):
    OPEN = 0
    RELOAD = 1
    CLOSE = 2
    UPDATE_CHANNEL = 3
    CREATE = 4
    UPDATE_PLANAR = 5
    UPDATE_STRIDED = 6
    OPEN_WITH_SELECTOR = 7
    VECTOR_GRAPHICS = 8


@dataclass(frozen=True)
class Open:
    path: str
    grab_focus: bool


@dataclass(frozen=True)
class Reload:
    name: str


@dataclass(frozen=True)
class Close:
    name: str


@dataclass(frozen=True)
class Create:
    name: str
    width: int
    height: int
    channels: tuple[str, ...]
    grab_focus: bool


@dataclass(frozen=True, eq=False)
class Update:
    name: str
    tile: Rect
    channels: dict[str, Image]  # (height, width) views of the packet
    grab_focus: bool


Packet = Open | Reload | Close | Create | Update


def layer_of(channel: str) -> str:
    return channel.rpartition(".")[0]


class _Fields:
    def __init__(self, body: bytes | memoryview) -> None:
        self._rest = memoryview(body)

    def numbers(self, letter: str, count: int) -> tuple[int, ...]:
        layout = struct.Struct(f"<{count}{letter}")
        if layout.size > len(self._rest):
            raise PacketError("it ends before its last field")
        numbers = layout.unpack_from(self._rest)
        self._rest = self._rest[layout.size :]
        return numbers

    def flag(self) -> bool:
        return self.numbers("B", 1) == (1,)

    def text(self, errors: str = "replace") -> str:
        raw, terminator, _ = bytes(self._rest[: LONGEST_TEXT_BYTES + 1]).partition(b"\0")
        if not terminator:
            raise PacketError(f"a name has no end within {LONGEST_TEXT_BYTES} bytes")
        self._rest = self._rest[len(raw) + 1 :]
        return raw.decode(errors=errors)

    def channel_names(self) -> tuple[str, ...]:
        (count,) = self.numbers("i", 1)
        if not 1 <= count <= MOST_CHANNELS:
            raise PacketError(f"it has {count} channels, and 1 to {MOST_CHANNELS} are allowed")
        names = tuple(self.text() for _ in range(count))
        if len(set(names)) < count:
            raise PacketError("it names a channel twice")
        return names

    def size(self) -> tuple[int, int]:
        width, height = self.numbers("i", 2)
        if not (1 <= width <= LONGEST_SIDE_PX and 1 <= height <= LONGEST_SIDE_PX):
            raise PacketError(f"its size is {width}x{height}, and sides of 1 to {LONGEST_SIDE_PX} are allowed")
        return width, height

    def floats(self) -> Image:
        return np.frombuffer(self._rest, "<f4", len(self._rest) // 4)


def _plane(values: Image, tile: Rect, offset: int, stride: int) -> Image:
    if offset < 0 or stride < 0:
        raise PacketError("it has a negative offset or stride")
    last = offset + (tile.width * tile.height - 1) * stride
    if last >= values.size:
        raise PacketError(f"its tile needs {last + 1} values, but it holds {values.size}")
    if last == offset:
        return np.broadcast_to(values[offset : offset + 1], (tile.height, tile.width))
    return values[offset : last + 1 : stride].reshape(tile.height, tile.width)


def _update(kind: int, fields: _Fields) -> Update:
    grab_focus, name = fields.flag(), fields.text()
    channels = (fields.text(),) if kind == Kind.UPDATE_CHANNEL else fields.channel_names()
    x, y = fields.numbers("i", 2)
    tile, count = Rect(x, y, *fields.size()), len(channels)
    if kind == Kind.UPDATE_STRIDED:
        offsets, strides = fields.numbers("q", count), fields.numbers("q", count)
    else:
        offsets, strides = tuple(index * tile.width * tile.height for index in range(count)), (1,) * count
    values = fields.floats()
    planes = (_plane(values, tile, offset, stride) for offset, stride in zip(offsets, strides, strict=True))
    return Update(name, tile, dict(zip(channels, planes, strict=True)), grab_focus)


def _without_selector(text: str) -> str:
    colon = text.rfind(":")
    return text if colon < 0 or (colon == 1 and WINDOWS_DRIVE.match(text)) else text[:colon]


def parse_packet(body: bytes | memoryview) -> Packet | None:
    """`body` is what follows the length. None is a packet that is valid but has no effect here."""
    fields = _Fields(body)
    (kind,) = fields.numbers("B", 1)
    match kind:
        case Kind.OPEN | Kind.OPEN_WITH_SELECTOR:
            grab_focus, path = fields.flag(), fields.text(errors="surrogateescape")
            path = _without_selector(path) if kind == Kind.OPEN else path
            if not path:
                raise PacketError("it asks to open an empty path")
            return Open(path, grab_focus)
        case Kind.RELOAD:
            fields.flag()
            return Reload(fields.text())
        case Kind.CLOSE:
            return Close(fields.text())
        case Kind.CREATE:
            grab_focus, name = fields.flag(), fields.text()
            return Create(name, *fields.size(), fields.channel_names(), grab_focus)
        case Kind.UPDATE_CHANNEL | Kind.UPDATE_PLANAR | Kind.UPDATE_STRIDED:
            return _update(kind, fields)
        case Kind.VECTOR_GRAPHICS:
            return None
    raise PacketError(f"its type, {kind}, is unknown")
