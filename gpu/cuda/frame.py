"""One call's images on the card, and the kernels that run before and after the network."""

import math
from typing import Any

import numpy as np

from ..engine import Job
from ..tiles import Tile
from ..transfer import EXPOSURE_BIN_PX
from . import libraries
from .images import ABSENT, DeviceImage, stream_handle
from .launch import EXPOSE_THREADS, SURVEY_THREADS
from .layout import aligned
from .runtime import Arena, OutOfMemoryError
from .stage import Queue
from .steps import VECTOR_CHANNELS, Tensor

_BIN_BYTES = 16
_MEASURES_BYTES = 8


def _new_result(shape: tuple[int, ...], on_host: bool) -> Any:
    if on_host:
        return np.empty(shape, np.float32)
    try:
        return libraries.cupy().empty(shape, np.float32)
    except MemoryError as error:
        raise OutOfMemoryError(libraries.first_line(error)) from None


def _region(tile: Tile) -> tuple[int, int, int, int]:
    return tile.rows.start, tile.columns.start, tile.rows.padded_px, tile.columns.padded_px


class Frame:
    """Making one reserves all the memory that the call needs beside the network's, and enqueues nothing."""

    def __init__(self, queue: Queue, staging: Arena, card: int, job: Job, shape: tuple[int, ...], tiled: bool) -> None:
        self._queue, self._job, self._shape = queue, job, shape
        self._on_host = isinstance(job.image, np.ndarray)
        self.result = _new_result(shape, self._on_host) if job.out is None else job.out
        given = {"image": job.image, "albedo": job.albedo, "normal": job.normal, "out": self.result}
        self._arrays = {role: array for role, array in given.items() if array is not None}
        self._images: dict[str, DeviceImage] = {}
        self.streams: set[int] = set()
        if self._on_host:
            staged = {role: array.dtype for role, array in self._arrays.items()}
        else:
            self._images = {role: DeviceImage.of(array, card) for role, array in self._arrays.items()}
            self._find_streams()
            *inputs, out = self._images.values()
            # In place, a tile's result would overwrite what its neighbours have yet to read.
            staged = {"spare": out.dtype} if tiled and any(map(out.may_overlap, inputs)) else {}

        self._bin_count = math.prod(-(-size // EXPOSURE_BIN_PX) for size in shape[:2])
        sizes = {role: aligned(math.prod(shape) * dtype.itemsize) for role, dtype in staged.items()}
        bins_bytes = aligned(self._bin_count * _BIN_BYTES)
        self._bins = staging.reserve(bins_bytes + aligned(_MEASURES_BYTES) + sum(sizes.values()))
        self._scale = job.input_scale or (0.0 if job.encoding.auto_exposure else 1.0)  # 0: to be measured
        self._measures = self._bins + bins_bytes if job.repair or not self._scale else 0
        address = self._bins + bins_bytes + aligned(_MEASURES_BYTES)
        for role, dtype in staged.items():
            self._images[role] = DeviceImage.packed(address, shape, dtype)
            address += sizes[role]

        encoding = job.encoding
        self._encoding = encoding.curve, encoding.hdr, encoding.signed, encoding.linearise
        self._frame = self._images["image"].argument, *shape[:2], self._encoding, job.repair

    def _find_streams(self) -> None:
        self.streams = {image.stream for image in self._images.values() if image.stream is not None}
        if self._job.stream is not None:
            self.streams.add(stream_handle(self._job.stream))
        else:
            self.streams.add(libraries.cupy().cuda.get_current_stream().ptr)

    def load(self) -> None:
        """Uploads NumPy inputs, and measures the exposure and the threshold of the repair."""
        for role, array in self._arrays.items():
            if self._on_host and role != "out":
                self._queue.stream.upload(self._images[role].address, array)
        if self._measures:
            launch, shared = self._queue.launch, {"frame": self._frame, "bins": self._bins}
            launch("survey", self._bin_count * SURVEY_THREADS, SURVEY_THREADS, **shared)
            launch("expose", EXPOSE_THREADS, EXPOSE_THREADS, **shared, measures=self._measures, given_scale=self._scale)

    def encode(self, tile: Tile, tensor: Tensor, address: int) -> None:
        channels, images = self._job.network.in_channels, self._images
        self._queue.launch(
            "encode",
            tensor.height * tensor.width,
            frame=self._frame,
            albedo=images["albedo"].argument if "albedo" in images and channels >= 6 else ABSENT,
            normal=images["normal"].argument if "normal" in images and channels >= 9 else ABSENT,
            measures=self._measures,
            given_scale=self._scale,
            tile=_region(tile),
            tensor=address,
            vectors_per_px=tensor.channels // VECTOR_CHANNELS,
        )

    def decode(self, tile: Tile, address: int) -> None:
        rows, columns = tile.rows, tile.columns
        height, width = rows.keep_stop - rows.keep_start, columns.keep_stop - columns.keep_start
        self._queue.launch(
            "decode",
            height * width,
            tensor=address,
            encoding=self._encoding,
            measures=self._measures,
            given_scale=self._scale,
            tile=_region(tile),
            kept=(rows.keep_start, columns.keep_start, height, width),
            out=self._images.get("spare", self._images["out"]).argument,
        )

    def store(self) -> None:
        """Waits for the card only if the result is a NumPy array."""
        out, (height, width, _) = self._images["out"], self._shape
        if "spare" in self._images:
            source, target = self._images["spare"].argument, out.argument
            self._queue.launch("copy_image", height * width, source=source, target=target, height=height, width=width)
        elif self._on_host and self.result.flags.c_contiguous:
            self._queue.stream.download(out.address, self.result)
        elif self._on_host:
            packed = np.empty(self._shape, out.dtype)
            self._queue.stream.download(out.address, packed)
            self.result[...] = packed
