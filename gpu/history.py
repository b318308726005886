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
        weight = np.zeros_like(now.noise)
        root = now.root
        if key == self._key:
            at = blend.grid(result.shape) + (0 if motion is None else motion)
            past = blend.fetch(self._root, at, sharp=True)
            trust = blend.trust(now, self._guides, at, past)
            weight = trust * np.minimum(blend.fetch(self._count, at), max(blend.MOST_PAST_FRAMES / frames, 1))
            root = np.maximum(root + weight * past, 0) / (1 + weight)
            result, self.rejected = root**2, 1 - trust[..., 0]
        self._key, self._root, self._guides = key, root, now.guides
        self._root: Any
        self._guides: Any
        self._count: Any = weight + frames
        self.blend_ms = (time.perf_counter() - started_s) * 1000
        if job.out is None:
            return result
        job.out[...] = result
        return job.out


def chain_motion(newer: Any, older: Any) -> Any:
    """The motion of a frame back to the one before the last, from its own and the last one's. None is at rest."""
    if newer is None or older is None:
        return older if newer is None else newer
    return newer + blend.fetch(older, blend.grid(newer.shape) + newer)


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
        if list(map(np.shape, images)) != list(map(np.shape, self._means)):
            self.count, self._means = 0, images
        self.count += 1
        pairs = zip(self._means, images, strict=True)
        self._means = [None if mean is None else mean + (image - mean) / self.count for mean, image in pairs]
        return self._means[0], self._means[1], self._means[2]
