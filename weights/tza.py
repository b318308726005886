"""Reads and writes TZA, the tensor archive in which Open Image Denoise keeps its weights."""

import math
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .atomic import write_atomically
from .errors import WeightsError

Tensors = dict[str, NDArray[Any]]

MAGIC = 0x41D7
MAJOR_VERSION = 2
HEADER = struct.Struct("<HBBQ")
DATA_ALIGNMENT_BYTES = 64
LAYOUT_OF_RANK = {1: "x", 4: "oihw"}
TYPE_OF_LETTER: dict[bytes, np.dtype[Any]] = {b"f": np.dtype("<f4"), b"h": np.dtype("<f2")}


class _Cursor:
    def __init__(self, data: bytes | memoryview, position: int) -> None:
        self.data = data
        self.position = position

    def take(self, layout: str) -> tuple[Any, ...]:
        end = self.position + struct.calcsize("<" + layout)
        if end > len(self.data):
            raise ValueError("it is cut short")
        fields = struct.unpack_from("<" + layout, self.data, self.position)
        self.position = end
        return fields


def _read_tensor(table: _Cursor) -> tuple[str, NDArray[Any]]:
    (name_length,) = table.take("H")
    raw_name, rank = table.take(f"{name_length}sB")
    name = raw_name.decode(errors="replace")
    *shape, layout, type_letter, offset = table.take(f"{rank}I{rank}scQ")
    if rank not in LAYOUT_OF_RANK or layout != LAYOUT_OF_RANK[rank].encode():
        raise ValueError(f"tensor {name!r} has the unknown layout {layout.decode(errors='replace')!r}")
    if type_letter not in TYPE_OF_LETTER:
        raise ValueError(f"tensor {name!r} is neither float32 nor float16")
    dtype, count = TYPE_OF_LETTER[type_letter], math.prod(shape)
    if count == 0:
        raise ValueError(f"tensor {name!r} is empty")
    if offset + count * dtype.itemsize > len(table.data):
        raise ValueError(f"tensor {name!r} runs past the end of the file")
    return name, np.frombuffer(table.data, dtype, count, offset).reshape(shape)


def _read_archive(data: bytes) -> Tensors:
    magic, major, _minor, table_offset = _Cursor(data, 0).take(HEADER.format[1:])
    if magic != MAGIC:
        is_pointer = data.startswith(b"version https://git-lfs")
        raise ValueError("it is a Git LFS pointer; run `git lfs pull`" if is_pointer else "it has no TZA header")
    if major != MAJOR_VERSION:
        raise ValueError(f"it has version {major}, and only version {MAJOR_VERSION} is known")
    table = _Cursor(data, table_offset)
    (count,) = table.take("I")
    tensors = dict(_read_tensor(table) for _ in range(count))
    if len(tensors) != count:
        raise ValueError("two tensors have the same name")
    return tensors


def parse_tza(data: bytes, name: str = "the data") -> Tensors:
    """The tensors of an archive, in its order, as read-only views of `data`."""
    try:
        return _read_archive(data)
    except ValueError as error:
        raise WeightsError(f"{name} is not a usable TZA file: {error}") from None


def read_tza(path: Path | str) -> Tensors:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise WeightsError(f"cannot read {path}: {error.strerror}") from None
    return parse_tza(data, str(path))


def encode_tza(tensors: Mapping[str, NDArray[Any]]) -> bytes:
    letter_of_type = {dtype: letter for letter, dtype in TYPE_OF_LETTER.items()}
    body = bytearray(HEADER.size)
    table = bytearray(struct.pack("<I", len(tensors)))
    for name, tensor in tensors.items():
        if tensor.dtype not in letter_of_type or tensor.ndim not in LAYOUT_OF_RANK:
            raise WeightsError(f"tensor {name!r} must be float32 or float16, with one dimension or four")
        if tensor.size == 0:
            raise WeightsError(f"tensor {name!r} is empty")
        body += bytes(-len(body) % DATA_ALIGNMENT_BYTES)
        raw_name, rank = name.encode(), tensor.ndim
        table += struct.pack(f"<H{len(raw_name)}sB{rank}I", len(raw_name), raw_name, rank, *tensor.shape)
        table += LAYOUT_OF_RANK[rank].encode() + letter_of_type[tensor.dtype] + struct.pack("<Q", len(body))
        body += tensor.tobytes()
    body += bytes(-len(body) % DATA_ALIGNMENT_BYTES)
    HEADER.pack_into(body, 0, MAGIC, MAJOR_VERSION, 0, len(body))
    return bytes(body + table)


def write_tza(path: Path | str, tensors: Mapping[str, NDArray[Any]]) -> None:
    write_atomically(Path(path), encode_tza(tensors))
