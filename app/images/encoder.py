"""Writes pixels through OpenImageIO, and makes sure that they all arrived."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from .image_file import library_path

Page = tuple[oiio.ImageSpec, NDArray[Any]]

_ROOM_PROBE_BYTES = 8192


def encode(path: Path, plugin: str, pages: Iterable[Page], *, append: str = "AppendSubimage") -> None:
    """Raises OSError, with the system's own reason where there is one."""
    path.touch()
    output = oiio.ImageOutput.create(plugin)
    if output is None:
        raise OSError(oiio.geterror())
    written = all(
        output.open(library_path(path), spec, append if index else "Create")
        and output.write_image(np.ascontiguousarray(pixels))
        for index, (spec, pixels) in enumerate(pages)
    )
    closed = output.close()
    reason = output.geterror()
    # Several encoders ignore a failed last flush. If the disk is full, this fails too, and says so.
    with path.open("ab") as file:
        size = file.tell()
        file.write(bytes(_ROOM_PROBE_BYTES))
        file.flush()
        file.truncate(size)
    if not (written and closed):
        raise OSError(" ".join(reason.replace(str(path), "the file").split()) or "the encoder failed")


def within_range(values: NDArray[np.float32], stored: oiio.TypeDesc) -> NDArray[np.float32]:
    """A bright result must not turn infinite in a half channel."""
    return np.clip(values, -65504, 65504) if stored.basetype == oiio.HALF else values
