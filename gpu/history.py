"""What a stream of frames carries from one call of the denoiser to the next."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .arrays import is_on_card, shape_of
from .blend import MOST_PAST_FRAMES
from .engine import Engine, Job
from .temporal_backends import Blender, host_blender

if TYPE_CHECKING:
    from .cuda.blend_memory import BlendMemory

Denoise = Callable[[Job], Any]


class Past(Protocol):
    """Of frames of one size, on one device."""

    rejected: Any
    blend_ms: float | None

    def run(self, denoise: Denoise, job: Job, motion: Any, most_frames: float) -> Any: ...


class HostPast:
    def __init__(self, blender: Blender, shape: tuple[int, ...]) -> None:
        self._blender, self._denoised = blender, np.empty(shape, np.float32)
        self._past: Any = None
        self.rejected: Any = None
        self.blend_ms: float | None = None

    def run(self, denoise: Denoise, job: Job, motion: Any, most_frames: float) -> Any:
        denoise(replace(job, out=self._denoised))
        started_s, images = time.perf_counter(), (job.image, self._denoised, job.albedo, job.normal)
        # If the blend is interrupted, the next frame stands alone.
        past, self._past = self._past, None
        if past is None:
            self._past, result = self._blender.first_past(*images[1:]), self._denoised.copy()
        else:
            result = np.empty_like(self._denoised)
            self._past, self.rejected = self._blender.with_past(images, past, motion, most_frames, result)
        self.blend_ms = (time.perf_counter() - started_s) * 1000
        return result if job.out is None else np.minimum(result, np.finfo(job.out.dtype).max, out=job.out)


class History:
    """The blended past of one stream of frames. Of its members only `reset` is public."""

    def __init__(self) -> None:
        self._card_memory: tuple[Engine, BlendMemory] | None = None
        self.reset()

    def reset(self) -> None:
        """Forgets the past, so that the next frame stands alone. For a cut."""
        self._key: object = None
        self._past: Past | None = None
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
        shape, card = shape_of(job.image), engine if engine.takes_device_arrays else None
        key = shape, job.encoding.linearise, job.albedo is None, job.normal is None, card
        if self._past is None or key != self._key:
            self._past = None  # the next one takes over its memory, and may fail to
            self._past = self._cuda_past(card, shape) if card else HostPast(host_blender(threads), shape)
            self._key = key
        # A mean holds the past already, so a long history would only hold back its convergence.
        return self._past.run(denoise, job, motion, max(MOST_PAST_FRAMES / frames, 1))

    def _cuda_past(self, engine: Engine, shape: tuple[int, ...]) -> Past:
        from .cuda.blend_memory import BlendMemory
        from .cuda.temporal import CudaPast

        if self._card_memory is None or self._card_memory[0] is not engine:
            self._card_memory = engine, BlendMemory()
        return CudaPast(engine, shape, self._card_memory[1])


def chain_motion(newer: Any, older: Any, threads: int | None = None) -> Any:
    """The motion of a frame back to the one before the last, from its own and the last one's. None is at rest."""
    if newer is None or older is None:
        return older if newer is None else newer
    if is_on_card(newer) or is_on_card(older):
        from .cuda.temporal import chain

        return chain(newer, older)
    return host_blender(threads).chain(*(np.asarray(motion, np.float32) for motion in (newer, older)))
