"""The steps before and after ncnn, which reads and writes one plane a channel."""

import numpy as np

from ..cpu.binding import Kernels
from ..cpu.pre_post import describe_frame, select_tile
from ..cpu.threads import Threads
from ..engine import Job
from ..repair import repair_image
from ..tiles import Tile
from ..transfer import Image, decode_output, encode_input, measure_scale


def _blank_planes(job: Job, tile: Tile) -> Image:
    return np.zeros((job.network.in_channels, tile.rows.padded_px, tile.columns.padded_px), np.float32)


class KernelStages:
    def __init__(self, job: Job, target: Image | None, kernels: Kernels, threads: Threads) -> None:
        self._job, self._kernels = job, kernels
        self._frame = describe_frame(job, target, kernels, threads)

    def encode(self, tile: Tile) -> Image:
        planes = _blank_planes(self._job, tile)
        select_tile(self._frame, tile)
        self._kernels.encode_planes(self._frame, planes.ctypes.data, planes.shape[2], planes[0].size)
        return planes

    def decode(self, tile: Tile, planes: Image) -> None:
        planes = np.ascontiguousarray(planes)
        select_tile(self._frame, tile)
        self._kernels.decode_planes(self._frame, planes.ctypes.data, planes.shape[2], planes[0].size)


class NumpyStages:
    """For installs without the C kernel."""

    def __init__(self, job: Job, target: Image | None) -> None:
        self._job, self._target = job, target
        image = np.asarray(job.image, np.float32)
        self._image = repair_image(image) if job.repair else image
        self._scale = job.input_scale or measure_scale(self._image, job.encoding)

    def encode(self, tile: Tile) -> Image:
        job = self._job
        area = np.s_[tile.rows.start : tile.rows.stop, tile.columns.start : tile.columns.stop]
        albedo, normal = (
            None if guide is None else guide[area].astype(np.float32) for guide in (job.albedo, job.normal)
        )
        encoded = encode_input(self._image[area], albedo, normal, job.encoding, self._scale, job.network.in_channels)
        planes = _blank_planes(job, tile)
        planes[:, : encoded.shape[0], : encoded.shape[1]] = encoded.transpose(2, 0, 1)
        return planes

    def decode(self, tile: Tile, planes: Image) -> None:
        assert self._target is not None
        spans = tile.rows, tile.columns
        in_tile = tuple(slice(span.keep_start - span.start, span.keep_stop - span.start) for span in spans)
        in_image = tuple(slice(span.keep_start, span.keep_stop) for span in spans)
        self._target[in_image] = decode_output(planes.transpose(1, 2, 0)[in_tile], self._job.encoding, self._scale)
