"""The mean of noisy frames of a scene in which nothing changes, and how far it can be trusted."""

from typing import Any

import numpy as np

from .arrays import is_on_device
from .repair import repair_image


class RunningMean:
    """Of float32 (H, W, 3) images, on the host or the GPU. Each `add` makes new arrays, so the old ones stay valid."""

    def __init__(self, *, keeps_variance: bool = False) -> None:
        self.count, self._keeps_variance = 0, keeps_variance
        self.mean: Any = None
        self.variance: Any = None  # of the mean, not of one frame

    def add(self, image: Any) -> None:
        self.count = count = self.count + 1
        if is_on_device(image):
            from .cuda.temporal import add_to_mean

            self.mean, self.variance = add_to_mean(self.mean, self.variance, image, count, self._keeps_variance)
            return
        image = repair_image(image)
        if count == 1:
            self.mean, self.variance = image, np.zeros_like(image) if self._keeps_variance else None
            return
        step = (image - self.mean) / count
        self.mean = self.mean + step
        if self._keeps_variance:
            with np.errstate(over="ignore", invalid="ignore"):
                self.variance = self.variance * (1 - 2 / count) + np.square(step)
