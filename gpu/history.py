"""What a stream of frames carries from one call of the denoiser to the next."""

from typing import Any

import numpy as np

from .arrays import is_on_device, shape_of
from .blend import MOST_PAST_FRAMES
from .engine import Denoise, Engine, HistoryBuffer, Job
from .temporal_backends import host_temporal_backend


class History:
    """The blended past of one stream of frames. Of its members only `reset` is public."""

    def __init__(self) -> None:
        self._buffer: HistoryBuffer | None = None
        self._owner: Engine | None = None  # None: the buffer is in host memory, and serves any host engine
        self.reset()

    def reset(self) -> None:
        """Forgets the past, so that the next frame stands alone. For a cut."""
        self._form: object = None
        self._mean_frames = 1
        if self._buffer:
            self._buffer.clear()

    @property
    def rejected(self) -> Any:
        return self._buffer.rejected if self._buffer else None

    @property
    def blend_ms(self) -> float | None:
        return self._buffer.blend_ms if self._buffer else None

    def expect_mean(self, frames: int) -> None:
        """Says that the next call's images are the mean of that many frames of a scene at rest."""
        self._mean_frames = max(frames, 1)

    def run(self, engine: Engine, denoise: Denoise, job: Job, motion: Any) -> Any:
        frames, self._mean_frames = self._mean_frames, 1
        owner = engine if engine.takes_device_arrays else None
        form = shape_of(job.image), job.encoding.linearise, job.albedo is None, job.normal is None
        if self._buffer is None or owner is not self._owner:
            self._buffer, self._owner = engine.new_history(), owner
        elif form != self._form:
            self._buffer.clear()
        self._form = form
        # A mean holds the past already, so a long history would only hold back its convergence.
        return self._buffer.run(denoise, job, motion, max(MOST_PAST_FRAMES / frames, 1))


def chain_motion(newer: Any, older: Any, threads: int | None = None) -> Any:
    """The motion of a frame back to the one before the last, from its own and the last one's. None is at rest."""
    if newer is None or older is None:
        return older if newer is None else newer
    if is_on_device(newer) or is_on_device(older):
        from .cuda.temporal import chain

        return chain(newer, older)
    return host_temporal_backend(threads).chain(*(np.asarray(motion, np.float32) for motion in (newer, older)))
