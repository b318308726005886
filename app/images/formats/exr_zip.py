"""Encodes the scan lines of an EXR part as ZIP, which is what most renderers write.

OpenEXR's own encoder takes longer than the `realtime` model does. ISA-L deflates four times as fast, for a few
percent more bytes.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from .exr_container import StoredPart

ZIP_COMPRESSIONS = {"zips": (b"\2", 1), "zip": (b"\3", 16)}  # the code in the header, and the lines in a chunk

_LEVEL = 2


def encode_zip(file: BinaryIO, compression: str, top: int, strips: Iterable[Sequence[NDArray[Any]]]) -> StoredPart:
    """Each strip is a whole number of chunks, as a plane for each channel, in the type and order that are stored."""
    code, lines = ZIP_COMPRESSIONS[compression]
    chunks = []
    for planes in strips:
        for first in range(0, len(planes[0]), lines):
            rows = np.concatenate([_as_pairs(plane[first : first + lines]) for plane in planes], axis=1)
            data = _compressed(rows.ravel())
            chunks.append((file.tell(), 8 + len(data)))
            file.write(struct.pack("<iI", top + first, len(data)) + data)
        top += len(planes[0])
    file.flush()
    return StoredPart(file, {b"compression": (b"compression", code)}, chunks)


def _as_pairs(plane: NDArray[Any]) -> NDArray[np.uint16]:
    return (plane if plane.itemsize == 2 else np.ascontiguousarray(plane)).view(np.uint16)


def _compressed(pairs: NDArray[np.uint16]) -> bytes:
    """The format deflates the even bytes, then the odd ones, each as its step from the one before."""
    split = np.empty((2, len(pairs)), np.uint8)
    split[0], split[1] = pairs, pairs >> 8
    values = split.ravel()
    steps = values.copy()
    steps[1:] -= values[:-1]
    steps[1:] += 128
    data = isal_zlib.compress(steps.data, _LEVEL)
    return data if len(data) < pairs.nbytes else pairs.tobytes()
