"""Writes pixels through OpenImageIO, and makes sure that they all arrived."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from .image_file import library_path, text_of
from .labels import Labels, label_file, label_spec

Page = tuple[oiio.ImageSpec, NDArray[Any] | Iterator[NDArray[Any]]]  # whole, or in strips from the top

_FLUSH_BYTES = 8192
_JPEG_HEADER_BYTES = 1 << 17


def encode(path: Path, plugin: str, pages: Iterable[Page], *, append: str = "AppendSubimage") -> None:
    """Raises OSError, with the system's own reason where there is one."""
    path.touch()
    output = oiio.ImageOutput.create(plugin)
    if output is None:
        raise OSError(oiio.geterror())
    written = True
    try:
        for index, (spec, pixels) in enumerate(pages):
            if plugin == "jpeg":  # libjpeg ends the process if it cannot write
                _check_room(path, 2 * spec.width * spec.height * spec.nchannels + _JPEG_HEADER_BYTES)
            written = written and output.open(library_path(path), spec, append if index else "Create")
            written = written and _write(output, spec, pixels)
    finally:
        closed = output.close()
        reason = output.geterror()
        del output  # a file with mip levels stays open until its writer is destroyed
    # Several encoders ignore a failed last flush. If the disk is full, this fails too, and says so.
    _check_room(path, _FLUSH_BYTES)
    if not (written and closed):
        raise OSError(" ".join(reason.replace(str(path), "the file").split()) or "the encoder failed")


def encode_labelled(path: Path, plugin: str, pages: list[Page], labels: Labels) -> None:
    label_spec(pages[0][0], plugin, labels, text_of(pages[0][0], "ImageDescription"))
    encode(path, plugin, pages)
    label_file(path, plugin, labels)


def _write(output: oiio.ImageOutput, spec: oiio.ImageSpec, pixels: NDArray[Any] | Iterator[NDArray[Any]]) -> bool:
    if isinstance(pixels, np.ndarray):
        return output.write_image(np.ascontiguousarray(pixels))
    top = spec.y
    for strip in pixels:
        bottom = top + len(strip)
        if spec.tile_width:
            written = output.write_tiles(spec.x, spec.x + spec.width, top, bottom, 0, 1, strip)
        else:
            written = output.write_scanlines(top, bottom, 0, strip)
        if not written:
            return False
        top = bottom
    return True


def _check_room(path: Path, more_bytes: int) -> None:
    with path.open("ab") as file:
        size = file.tell()
        file.write(bytes(more_bytes))
        file.flush()
        file.truncate(size)


def within_range(values: NDArray[np.float32], stored: oiio.TypeDesc) -> NDArray[np.float32]:
    """A bright result must not turn infinite in a half channel."""
    return np.clip(values, -65504, 65504) if stored.basetype == oiio.HALF else values
