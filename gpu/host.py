"""What the engines that read host memory have in common."""

import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from .best.host import HostSteps
from .cpu.cores import allowed_cores
from .cpu.threads import Threads
from .engine import Denoise, Engine, Job, Peaks
from .temporal_backends import TemporalBackend, host_temporal_backend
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


class HostHistory:
    def __init__(self, backend: TemporalBackend) -> None:
        self._backend = backend
        self.clear()

    def clear(self) -> None:
        self._denoised: Image | None = None
        self._past: Any = None
        self.rejected: Any = None
        self.blend_ms: float | None = None

    def run(self, denoise: Denoise, job: Job, motion: Any, most_frames: float) -> Any:
        if self._denoised is None:
            self._denoised = np.empty(job.image.shape, np.float32)
        denoise(replace(job, out=self._denoised))
        started_s, images = time.perf_counter(), (job.image, self._denoised, job.albedo, job.normal)
        # If the blend is interrupted, the next frame stands alone.
        past, self._past = self._past, None
        if past is None:
            self._past, result = self._backend.first_past(*images[1:]), self._denoised.copy()
        else:
            result = np.empty_like(self._denoised)
            self._past, self.rejected = self._backend.with_past(images, past, motion, most_frames, result)
        self.blend_ms = (time.perf_counter() - started_s) * 1000
        return result if job.out is None else np.minimum(result, np.finfo(job.out.dtype).max, out=job.out)


class HostEngine(Engine):
    """The part of an Engine that does not depend on what runs the network. None of them tunes."""

    takes_device_arrays = is_tuning = False

    def __init__(self, thread_count: int | None) -> None:
        self.threads = Threads(thread_count or allowed_cores())
        self.notices: list[str] = []
        self._layer_ms: dict[str, float] | None = None
        self._total_ms: float | None = None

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

    def layer_kernels(self) -> dict[str, str]:
        return {}

    def new_history(self) -> HostHistory:
        return HostHistory(host_temporal_backend(self.threads.count))

    def new_best_steps(self) -> HostSteps:
        return HostSteps(self.threads.count)

    def restore_detail(self, clean: Any, mean: Any, variance: Any, frames: int, stream: Any) -> None:
        host_temporal_backend(self.threads.count).restore_detail(clean, mean, variance, frames)

    def report(self) -> dict[str, Any]:
        return {}

    def measure_peaks(self) -> Peaks | None:
        return None
