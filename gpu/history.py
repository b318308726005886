"""What a stream of frames carries from one call of the denoiser to the next."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from . import blend
from .arrays import as_array, checked_input
from .engine import Job
from .repair import repair_image


class History:
    """The blended past of one stream of frames. Of its members only `reset` is public."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forgets the past, so that the next frame stands alone. For a cut."""
        self._key: object = None
        self._past: blend.Prepared | None = None
        self._mean_frames = 1
        self.rejected: Any = None
        self.blend_ms: float | None = None

    def expect_mean(self, frames: int) -> None:
        """Says that the next call's images are the mean of that many frames of a scene at rest."""
        self._mean_frames = max(frames, 1)

    def run(self, denoise: Any, job: Job, motion: Any) -> Any:
        frames, self._mean_frames = self._mean_frames, 1
        result = denoise(replace(job, out=None))
        started_s = time.perf_counter()
        now = blend.prepare(job.image, result, job.albedo, job.normal)
        key = job.image.shape, job.encoding.linearise, job.albedo is None, job.normal is None
        if self._past is not None and key == self._key:
            self._past, trust = blend.with_past(now, self._past, motion, max(blend.MOST_PAST_FRAMES / frames, 1))
            result, self.rejected = self._past.root**2, 1 - trust[..., 0]
        else:
            self._key, self._past = key, now
        self.blend_ms = (time.perf_counter() - started_s) * 1000
        if job.out is None:
            return result
        job.out[...] = result
        return job.out


def chain_motion(newer: Any, older: Any) -> Any:
    """The motion of a frame back to the one before the last, from its own and the last one's. None is at rest."""
    if newer is None or older is None:
        return older if newer is None else newer
    return blend.chain(newer, older)


class RunningMean:
    """The mean of noisy frames of a scene in which nothing changes."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.count = 0
        self._means: list[Any] = []

    def add(self, color: Any, albedo: Any = None, normal: Any = None) -> tuple[Any, Any, Any]:
        """Returns the means, which the next `add` may overwrite. Another size or set of guides starts afresh."""
        color = as_array("color", color)
        given = {"color": color, "albedo": albedo, "normal": normal}
        images = [
            None if image is None else repair_image(checked_input(name, as_array(name, image), color).astype("f"))
            for name, image in given.items()
        ]
        if list(map(_shape, images)) != list(map(_shape, self._means)):
            self.count, self._means = 0, images
        self.count += 1
        pairs = zip(self._means, images, strict=True)
        self._means = [None if mean is None else mean + (image - mean) / self.count for mean, image in pairs]
        return self._means[0], self._means[1], self._means[2]


def _shape(image: Any) -> object:
    return None if image is None else image.shape
