"""Checks a file's outline before a decoder sees it.

Left alone, libpng prints its own errors, libjpeg accepts half a file, and a header's size is reported in megabytes.
"""

import os
import re
import stat
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

from ..errors import ImageError, IncompleteImageError

LIMIT_SIDE_PX = 16384  # an image may have any shape, but no more pixels than a square of this side

SUFFIXES = (".exr", ".pfm", ".hdr", ".tif", ".tiff", ".dpx", ".png", ".jpg", ".jpeg")  # the best for a guide first
EXR_SIGNATURE, PNG_SIGNATURE, _JPEG = b"v/1\x01", b"\x89PNG", b"\xff\xd8\xff"
_DPX = b"SDPX", b"XPDS"  # big-endian, little-endian
_SIGNATURES = (EXR_SIGNATURE, PNG_SIGNATURE, _JPEG, *_DPX, b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"#?", b"PF", b"Pf")
_STUB_BYTES, _DPX_HEADER_BYTES, _DPX_SIZE_AT = 512, 2048, 772
_HEADER_BYTES = 1 << 16
_EXR_WINDOW = re.compile(rb"dataWindow\0box2i\0\x10\0\0\0(.{16})", re.DOTALL)
_PFM_SIZE = re.compile(rb"P[Ff]\s+(\d{1,20})\s+(\d{1,20})\s")
_RADIANCE_SIZE = re.compile(rb"#\?.*?\n[-+]Y (\d{1,20}) [-+]X (\d{1,20})\s", re.DOTALL)
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_SCAN_MARKER = 0xDA


def is_image_name(name: str) -> bool:
    """Hidden names are left out: unfinished outputs and macOS's resource forks have them."""
    return name.lower().endswith(SUFFIXES) and not name.startswith(".")


def incomplete(path: Path) -> IncompleteImageError:
    return IncompleteImageError(f"{path} is incomplete or damaged (still being written?)")


def too_large(path: Path, claim: str = "a size") -> ImageError:
    limit = f"{LIMIT_SIDE_PX}x{LIMIT_SIDE_PX} pixels and 1024 channels a part"
    return ImageError(f"{path} is too large: its header claims {claim} over the limit of {limit}")


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > LIMIT_SIDE_PX**2:
        raise too_large(path, f"{width}x{height},")


def precheck(path: Path) -> None:
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            raise ImageError(f"{path} is {'a folder, ' if stat.S_ISDIR(mode) else ''}not an image file")
        with path.open("rb") as file:
            _check_outline(path, file)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and os.path.islink(path):  # noqa: PTH114  (never raises)
            raise ImageError(f"{path} is a link to {os.path.realpath(path)}, which is not there") from None
        raise ImageError(f"cannot read {path}: {error.strerror}") from None
    except struct.error:
        raise incomplete(path) from None


def is_stub(path: Path) -> bool:
    """Whether it starts as an image does, and is so short that it may end within its header."""
    try:
        with path.open("rb") as file:
            start = file.read(_DPX_HEADER_BYTES + _STUB_BYTES)
    except OSError:
        return False
    is_short = len(start) < _STUB_BYTES + _DPX_HEADER_BYTES * start.startswith(_DPX)
    return is_short and any(known.startswith(start[: len(known)]) for known in _SIGNATURES)


def _check_outline(path: Path, file: BinaryIO) -> None:
    start = file.read(_HEADER_BYTES)
    if not start:
        raise IncompleteImageError(f"{path} is empty (still being written?)")
    if not start.startswith(_SIGNATURES):
        if any(known.startswith(start) for known in _SIGNATURES):
            raise incomplete(path)
        raise ImageError(f"{path} is not an image in a known format (EXR, PFM, HDR, PNG, TIFF, JPEG or DPX)")
    if start.startswith(PNG_SIGNATURE):
        check_size(path, *struct.unpack_from(">2I", start, 16))
        _check_png_chunks(path, start + file.read())
    elif start.startswith(_JPEG):
        _check_jpeg_segments(path, start + file.read())
    elif start.startswith(EXR_SIGNATURE) and (window := _EXR_WINDOW.search(start)):
        left, top, right, bottom = struct.unpack("<4i", window[1])
        check_size(path, right - left + 1, bottom - top + 1)
    elif start.startswith(_DPX):
        check_size(path, *struct.unpack_from(">2I" if start.startswith(_DPX[0]) else "<2I", start, _DPX_SIZE_AT))
    elif size := _PFM_SIZE.match(start):
        check_size(path, int(size[1]), int(size[2]))
    elif size := _RADIANCE_SIZE.match(start):
        check_size(path, int(size[2]), int(size[1]))


def _check_png_chunks(path: Path, data: bytes) -> None:
    position, kind = 8, b""
    if data[4:8] != b"\r\n\x1a\n":
        raise incomplete(path)
    while kind != b"IEND":
        size, kind = struct.unpack_from(">I4s", data, position)
        end = position + 8 + size
        if struct.unpack_from(">I", data, end)[0] != zlib.crc32(memoryview(data)[position + 4 : end]):
            raise incomplete(path)
        position = end + 4


def has_cicp(png: Path) -> bool:
    with png.open("rb") as file:
        return b"\0\0\0\x04cICP" in file.read(_HEADER_BYTES).partition(b"IDAT")[0]


def _check_jpeg_segments(path: Path, data: bytes) -> None:
    position, marker = 2, 0
    while marker != _JPEG_SCAN_MARKER:
        lead, marker, size = struct.unpack_from(">2BH", data, position)
        if lead != 0xFF or marker == 0xFF:  # padding between segments
            position, marker = position + 1, 0
            continue
        if marker in _JPEG_FRAME_MARKERS:
            check_size(path, *struct.unpack_from(">2H", data, position + 5)[::-1])
        position += 2 + size
    if data.find(b"\xff\xd9", position) < 0:
        raise incomplete(path)
