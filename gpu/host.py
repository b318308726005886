"""What the engines that read host memory have in common."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .engine import Job
from .transfer import Image


@contextmanager
def _float32_target(job: Job) -> Iterator[Image]:
    """The caller's `out` where it can be written as the work goes; otherwise a new array, copied to it at the end."""
    inputs = [array for array in (job.image, job.albedo, job.normal) if array is not None]
    out = job.out
    is_direct = out is not None and out.dtype == np.float32 and out.flags.aligned
    if is_direct and not any(np.may_share_memory(out, array) for array in inputs):
        yield out
        return
    target = np.empty(job.image.shape, np.float32)
    yield target
    if out is not None:
        np.minimum(target, np.finfo(out.dtype).max, out=out)


class HostEngine(ABC):
    """The part of an Engine that does not depend on what runs the network."""

    takes_device_arrays = False
    _layer_ms: dict[str, float] | None = None
    _total_ms: float | None = None

    @abstractmethod
    def _prepare(self, job: Job) -> object:
        """Does the work that only the first call for a model and size needs, which its time should not include."""

    @abstractmethod
    def _denoise(self, job: Job, target: Image) -> dict[str, float]:
        """Fills `target`, and returns the milliseconds by layer that it could measure."""

    def run(self, job: Job) -> Image:
        self._prepare(job)
        started_s = time.perf_counter()
        with _float32_target(job) as target:
            layer_ms = self._denoise(job, target)
        if job.is_main:
            self._layer_ms, self._total_ms = layer_ms, (time.perf_counter() - started_s) * 1000
        return target if job.out is None else job.out

    def timings(self, wait: bool) -> dict[str, float] | None:
        return self._layer_ms

    def total_ms(self) -> float | None:
        return self._total_ms
