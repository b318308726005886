"""What a stream of frames carries from one call of the denoiser to the next."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .arrays import is_on_device, shape_of
from .blend import MOST_PAST_FRAMES
from .engine import Engine, Job
from .temporal_backends import TemporalBackend, host_temporal_backend

if TYPE_CHECKING:
    from .cuda.blend_memory import BlendMemory

Denoise = Callable[[Job], Any]


class HistoryBuffer(Protocol):
    """Of frames of one size, on one device."""

    rejected: Any
    blend_ms: float | None

    def run(self, denoise: Denoise, job: Job, motion: Any, most_frames: float) -> Any: ...


class HostHistory:
    def __init__(self, temporal_backend: TemporalBackend, shape: tuple[int, ...]) -> None:
        self._temporal_backend, self._denoised = temporal_backend, np.empty(shape, np.float32)
        self._past: Any = None
        self.rejected: Any = None
        self.blend_ms: float | None = None

    def run(self, denoise: Denoise, job: Job, motion: Any, most_frames: float) -> Any:
        denoise(replace(job, out=self._denoised))
        started_s, images = time.perf_counter(), (job.image, self._denoised, job.albedo, job.normal)
        # If the blend is interrupted, the next frame stands alone.
        past, self._past = self._past, None
        if past is None:
            self._past, result = self._temporal_backend.first_past(*images[1:]), self._denoised.copy()
        else:
            result = np.empty_like(self._denoised)
            self._past, self.rejected = self._temporal_backend.with_past(images, past, motion, most_frames, result)
        self.blend_ms = (time.perf_counter() - started_s) * 1000
        return result if job.out is None else np.minimum(result, np.finfo(job.out.dtype).max, out=job.out)


class History:
    """The blended past of one stream of frames. Of its members only `reset` is public."""

    def __init__(self) -> None:
        self._device_memory: tuple[Engine, BlendMemory] | None = None
        self.reset()

    def reset(self) -> None:
        """Forgets the past, so that the next frame stands alone. For a cut."""
        self._key: object = None
        self._past: HistoryBuffer | None = None
        self._mean_frames = 1

    @property
    def rejected(self) -> Any:
        """(H, W): how far each pixel of the last frame distrusted the past, from 0 to 1."""
        return self._past.rejected if self._past else None

    @property
    def blend_ms(self) -> float | None:
        return self._past.blend_ms if self._past else None

    def expect_mean(self, frames: int) -> None:
        """Says that the next call's images are the mean of that many frames of a scene at rest."""
        self._mean_frames = max(frames, 1)

    def run(self, engine: Engine, threads: int | None, denoise: Denoise, job: Job, motion: Any) -> Any:
        frames, self._mean_frames = self._mean_frames, 1
        shape, device = shape_of(job.image), engine if engine.takes_device_arrays else None
        key = shape, job.encoding.linearise, job.albedo is None, job.normal is None, device
        if self._past is None or key != self._key:
            self._past = None  # the next one takes over its memory, and may fail to
            self._past = (
                self._cuda_past(device, shape) if device else HostHistory(host_temporal_backend(threads), shape)
            )
            self._key = key
        # A mean holds the past already, so a long history would only hold back its convergence.
        return self._past.run(denoise, job, motion, max(MOST_PAST_FRAMES / frames, 1))

    def _cuda_past(self, engine: Engine, shape: tuple[int, ...]) -> HistoryBuffer:
        from .cuda.blend_memory import BlendMemory
        from .cuda.temporal import CudaHistory

        if self._device_memory is None or self._device_memory[0] is not engine:
            self._device_memory = engine, BlendMemory()
        return CudaHistory(engine, shape, self._device_memory[1])


def chain_motion(newer: Any, older: Any, threads: int | None = None) -> Any:
    """The motion of a frame back to the one before the last, from its own and the last one's. None is at rest."""
    if newer is None or older is None:
        return older if newer is None else newer
    if is_on_device(newer) or is_on_device(older):
        from .cuda.temporal import chain

        return chain(newer, older)
    return host_temporal_backend(threads).chain(*(np.asarray(motion, np.float32) for motion in (newer, older)))
