"""The kernels that run before and after the network, packed once for all calls whose images are laid out alike."""

import math
from collections.abc import Sequence
from typing import Any

from ...engine import Job
from ...tiles import Tile
from ...transfer import EXPOSURE_BIN_PX
from ..runtime.api import Arena, aligned
from ..runtime.arrays import ABSENT, CallArrays, DeviceImage
from .launch import EXPOSE_THREADS, SURVEY_THREADS, Launch
from .queue import Queue
from .steps import VECTOR_BYTES, VECTOR_CHANNELS, Tensor

_BIN_BYTES = 16
_MEASURES_BYTES = 8


def bin_count(height: int, width: int) -> int:
    return -(-height // EXPOSURE_BIN_PX) * -(-width // EXPOSURE_BIN_PX)


def measuring_bytes(height: int, width: int) -> int:
    """Of the bins, and after them the measures."""
    return aligned(bin_count(height, width) * _BIN_BYTES) + aligned(_MEASURES_BYTES)


def surrounding_bytes(height: int, width: int, in_channels: int, network_input: Tensor) -> dict[str, int]:
    """What each kernel before and after the network reads and writes, for float32 images in one tile."""
    image_bytes, bins_bytes = height * width * 12, bin_count(height, width) * _BIN_BYTES
    return {
        "survey": image_bytes + bins_bytes,
        "expose": 2 * bins_bytes,
        "encode": image_bytes * in_channels // 3 + network_input.size_bytes,
        "decode": height * width * VECTOR_BYTES + image_bytes,
    }


def measuring(queue: Queue, frame: tuple[Any, ...], address: int, given_scale: float) -> tuple[list[Launch], int]:
    """The launches that find a struct Frame's exposure and threshold of repair, and where they leave those."""
    _, height, width, *_ = frame
    measures, shared = address + measuring_bytes(height, width) - aligned(_MEASURES_BYTES), {"frame": frame}
    pack, threads = queue.kernels.pack, bin_count(height, width) * SURVEY_THREADS
    return [
        pack("survey", threads, SURVEY_THREADS, **shared, bins=address),
        pack(
            "expose", EXPOSE_THREADS, EXPOSE_THREADS, **shared, bins=address, measures=measures, given_scale=given_scale
        ),
    ], measures


def _region(tile: Tile) -> tuple[int, int, int, int]:
    return tile.rows.start, tile.columns.start, tile.rows.padded_px, tile.columns.padded_px


class PrePost:
    """Making one reserves all the memory that a call needs beside the network's, and enqueues nothing."""

    def __init__(self, queue: Queue, staging: Arena, job: Job, arrays: CallArrays, tiles: Sequence[Tile]) -> None:
        self.tiles, self._queue, self._in_channels = tiles, queue, job.network.in_channels
        self._images: dict[str, DeviceImage] = {}
        if arrays.on_host:
            staged = {role: array.dtype for role, array in arrays.by_role.items()}
        else:
            self._images = {role: DeviceImage.of(array) for role, array in arrays.by_role.items()}
            *inputs, out = self._images.values()
            # In place, a tile's result would overwrite what its neighbours have yet to read.
            staged = {"spare": out.dtype} if len(tiles) > 1 and any(map(out.may_overlap, inputs)) else {}

        height, width, _ = shape = arrays.shape
        sizes = {role: math.prod(shape) * dtype.itemsize for role, dtype in staged.items()}
        at = staging.reserve_parts({"bins": measuring_bytes(height, width)} | sizes)
        self._images |= {role: DeviceImage.packed(at[role], shape, dtype) for role, dtype in staged.items()}

        encoding = job.encoding
        self._encoding = encoding.curve, encoding.hdr, encoding.signed, encoding.linearise
        self._frame = self._images["image"].argument, height, width, self._encoding, job.repair
        self._scale = job.input_scale or (0.0 if encoding.auto_exposure else 1.0)  # 0: to be measured
        self._measuring: list[Launch] = []
        self.measures = 0
        if job.repair or not self._scale:
            self._measuring, self.measures = measuring(queue, self._frame, at["bins"], self._scale)
        self._addresses = [(launch.slot("frame"), "image") for launch in self._measuring]
        self.before: list[list[Launch]] = []  # the network's run on each tile
        self.after: list[list[Launch]] = []

    def connect(self, tensor: Tensor, input_address: int, output_address: int) -> None:
        """To the network's input tensor and to its output."""
        self.before = [[self._encode(tile, tensor, input_address)] for tile in self.tiles]
        self.before[0][:0] = self._measuring
        self.after = [[self._decode(tile, output_address)] for tile in self.tiles]
        if spare := self._images.get("spare"):
            height, width, _ = spare.shape
            ends: dict[str, Any] = {"source": spare.argument, "target": self._images["out"].argument}
            self.after[-1] += [
                self._queue.kernels.pack("copy_image", height * width, **ends, height=height, width=width)
            ]

    def point_at(self, arrays: CallArrays) -> None:
        """At CUDA arrays of the same layout as those that it was made for. Not for an image in tiles."""
        addresses = arrays.addresses
        for slot, role in self._addresses:
            slot[0] = addresses[role]

    def upload(self, arrays: CallArrays) -> None:
        for role, array in arrays.by_role.items():
            if role != "out":
                self._queue.copier.upload(self._images[role].address, array)

    def download(self, arrays: CallArrays) -> None:
        self._queue.copier.download(self._images["out"].address, arrays.result)

    def _encode(self, tile: Tile, tensor: Tensor, address: int) -> Launch:
        guides = [role for role in ("albedo", "normal")[: self._in_channels // 3 - 1] if role in self._images]
        launch = self._queue.kernels.pack(
            "encode",
            tensor.height * tensor.width,
            frame=self._frame,
            albedo=self._images["albedo"].argument if "albedo" in guides else ABSENT,
            normal=self._images["normal"].argument if "normal" in guides else ABSENT,
            measures=self.measures,
            given_scale=self._scale,
            tile=_region(tile),
            tensor=address,
            vectors_per_px=tensor.channels // VECTOR_CHANNELS,
        )
        self._addresses += [(launch.slot("frame"), "image"), *((launch.slot(role), role) for role in guides)]
        return launch

    def _decode(self, tile: Tile, address: int) -> Launch:
        rows, columns = tile.rows, tile.columns
        height, width = rows.keep_stop - rows.keep_start, columns.keep_stop - columns.keep_start
        launch = self._queue.kernels.pack(
            "decode",
            height * width,
            tensor=address,
            encoding=self._encoding,
            measures=self.measures,
            given_scale=self._scale,
            tile=_region(tile),
            kept=(rows.keep_start, columns.keep_start, height, width),
            out=self._images.get("spare", self._images["out"]).argument,
        )
        self._addresses.append((launch.slot("out"), "out"))
        return launch
