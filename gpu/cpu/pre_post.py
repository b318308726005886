"""Describes a job to the C kernel, and has it measure the exposure and look for faults."""

import numpy as np

from ..engine import Job
from ..repair import OUTLIER_RATIO, brightness_of_exponents
from ..tiles import Tile
from ..transfer import EXPOSURE_BIN_PX, Image, ceiling_of, exposure_of_bins
from .binding import Frame, Kernels, Picture, Survey
from .threads import Threads


def _survey(frame: Frame, kernels: Kernels, threads: Threads) -> tuple[np.ndarray, list[Survey]]:
    bins = np.empty((-(-frame.height // EXPOSURE_BIN_PX), -(-frame.width // EXPOSURE_BIN_PX)))
    parts = [Survey() for _ in range(threads.count)]

    def survey_part(part: int) -> None:
        first, end = (len(bins) * edge // len(parts) for edge in (part, part + 1))
        kernels.survey(frame, first, end, bins.ctypes.data, parts[part])

    threads.run(survey_part)
    return bins, parts


def describe_frame(job: Job, target: Image | None, kernels: Kernels, threads: Threads) -> Frame:
    encoding = job.encoding
    pictures = map(Picture.of, (job.image, job.albedo, job.normal, target))
    frame = Frame(*pictures, *job.image.shape[:2], encoding.curve, encoding.signed, encoding.linearise)
    frame.owners = job, target  # of the memory that it points into
    scale = job.input_scale or 1.0
    measures_exposure = encoding.auto_exposure and job.input_scale is None
    if job.repair or measures_exposure:
        bins, parts = _survey(frame, kernels, threads)
        exponent_sum, lit_count = sum(part.exponent_sum for part in parts), sum(part.lit_count for part in parts)
        limit = OUTLIER_RATIO * brightness_of_exponents(exponent_sum, lit_count)
        if job.repair and max(part.largest for part in parts) > limit:
            frame.repair_above = limit
            bins, _ = _survey(frame, kernels, threads)
        if measures_exposure:
            scale = exposure_of_bins(bins)
    frame.scale, frame.ceiling = scale, ceiling_of(encoding, scale)
    return frame


def select_tile(frame: Frame, tile: Tile) -> None:
    rows, columns = tile.rows, tile.columns
    frame.top, frame.bottom, frame.left, frame.right = rows.start, rows.stop, columns.start, columns.stop
    frame.keep_top, frame.keep_bottom = rows.keep_start, rows.keep_stop
    frame.keep_left, frame.keep_right = columns.keep_start, columns.keep_stop
