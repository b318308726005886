"""The steps of the best picture on arrays in host memory, in bands of rows that stay in a core's cache."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..cpu.threads import Threads
from ..engine import Job
from ..repair import repair_image
from ..transfer import Curve, Image
from . import combiner
from .combiner import Candidates, Guides
from .fireflies import remove_fireflies
from .passes import ceiling, is_srgb

_BAND_PX = 40_000
_FEWEST_BAND_ROWS = 16


def _rows_of(images: tuple[Any, ...], rows: slice) -> Iterator[Any]:
    return (None if image is None else image[rows] for image in images)


class HostSteps:
    def __init__(self, thread_count: int) -> None:
        self.total_ms: float | None = None
        self._threads = Threads(thread_count)
        self._shape: tuple[int, ...] = ()
        self._is_grey = False

    @contextmanager
    def call(self, job: Job) -> Iterator[Job]:
        self._shape, started_s = job.image.shape, time.perf_counter()
        yield job
        self.total_ms = (time.perf_counter() - started_s) * 1000

    def new_image(self) -> Image:
        return np.empty(self._shape, np.float32)

    def mirrored(self, image: Image) -> Image:
        # Upside down, since rows that run backwards are far slower to read.
        return image[::-1]

    def cleaned(self, job: Job) -> Image:
        image, color = repair_image(job.image) if job.repair else job.image, self.new_image()
        tinted = []

        def clamp(rows: slice) -> None:
            band = np.minimum(np.fmax(image[rows], 0, dtype=np.float32), ceiling(job), out=color[rows])
            tinted.append((band[..., 0] != band[..., 1]).any() or (band[..., 1] != band[..., 2]).any())

        self._in_bands(clamp)
        self._is_grey = not any(tinted)
        if job.encoding.curve is Curve.PU:
            remove_fireflies(color, job.albedo)
        return color

    def features(self, candidates: Candidates, guides: Guides, is_srgb: bool) -> list[Image]:
        planes = np.empty((combiner.FEATURES, *self._shape[:2]), np.float32)

        def fill(rows: slice) -> None:
            wider = slice(max(rows.start - 1, 0), rows.stop + 1)
            band = combiner.features(
                Candidates(*_rows_of(candidates, wider)), Guides(*_rows_of(guides, wider)), is_srgb
            )
            planes[:, rows] = combiner.as_network_takes(band)[:, rows.start - wider.start : rows.stop - wider.start]

        self._in_bands(fill)
        return np.split(planes.transpose(1, 2, 0), 3, axis=2)

    def finish(self, candidates: Candidates, shares: Image | None, job: Job) -> Image:
        out: Image = self.new_image() if job.out is None else job.out
        most = min(ceiling(job), float(np.finfo(out.dtype).max))

        def fill(rows: slice) -> None:
            band = candidates.main[rows]
            if shares is not None:
                with np.errstate(over="ignore"):
                    band = combiner.mix(Candidates(*_rows_of(candidates, rows)), shares[rows], is_srgb(job.encoding))
            out[rows] = np.minimum((band @ combiner.GREY)[..., None] if self._is_grey else band, most)

        self._in_bands(fill)
        return out

    def close(self) -> None:
        self._threads.close()

    def _in_bands(self, work: Callable[[slice], None]) -> None:
        height, width, _ = self._shape
        step = max(_BAND_PX // width, _FEWEST_BAND_ROWS)
        bands = [slice(top, min(top + step, height)) for top in range(0, height, step)]

        def share(thread: int) -> None:
            for rows in bands[thread :: self._threads.count]:
                work(rows)

        self._threads.run(share)
