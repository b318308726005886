"""Holds a frame's denoised passes, on disk once they would take too much memory."""

import tempfile
import weakref
from collections.abc import Iterator, MutableMapping
from pathlib import Path

import numpy as np

from ...gpu.transfer import Image
from ...weights.errors import GrainlessError
from ..images.formats.exr_export import Plane
from ..images.formats.layers import Layer

HELD_BYTES = 200 << 20


class _OnDisk:
    def __init__(self, folder: Path, pixels: Image) -> None:
        self._shape = pixels.shape
        try:
            self._file = tempfile.TemporaryFile(dir=folder, prefix=".")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._file.write(np.ascontiguousarray(pixels, np.float32).data)
            self._file.flush()
        except OSError as error:
            raise GrainlessError(f"cannot hold the passes in {folder}: {error.strerror}") from None

    def __getitem__(self, rows: slice, /) -> Image:
        top, bottom, _ = rows.indices(self._shape[0])
        strip = np.empty((bottom - top, *self._shape[1:]), np.float32)
        self._file.seek(top * strip[0].nbytes)
        self._file.readinto(strip.data)
        return strip


class PassStore(MutableMapping[Layer, Image]):
    """`folder` is the output's, since the system's temporary folder may itself be memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.planes: dict[Layer, Plane] = {}

    def __getitem__(self, layer: Layer) -> Image:
        return self.planes[layer][:]

    def __setitem__(self, layer: Layer, pixels: Image) -> None:
        self.planes.pop(layer, None)
        held_bytes = sum(each.nbytes for each in (pixels, *self.planes.values()) if isinstance(each, np.ndarray))
        self.planes[layer] = pixels if held_bytes <= HELD_BYTES else _OnDisk(self._folder, pixels)

    def __delitem__(self, layer: Layer) -> None:
        del self.planes[layer]

    def __iter__(self) -> Iterator[Layer]:
        return iter(self.planes)

    def __len__(self) -> int:
        return len(self.planes)
