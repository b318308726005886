"""A 171x117 crop of a Blender Cycles render at 4 samples a pixel, with its converged reference."""

from pathlib import Path
from typing import NamedTuple

import numpy as np


class Render(NamedTuple):
    color: np.ndarray
    albedo: np.ndarray
    normal: np.ndarray
    reference: np.ndarray

    def crop(self, height, width):
        return Render(*(image[:height, :width] for image in self))

    def mirrored_to(self, height, width):
        padding = ((0, max(height - self.color.shape[0], 0)), (0, max(width - self.color.shape[1], 0)), (0, 0))
        return Render(*(np.pad(image, padding, "symmetric") for image in self)).crop(height, width)


def load_render():
    with np.load(Path(__file__).parents[2] / "assets" / "room_crop.npz") as stored:
        render = Render(*(stored[name].astype(np.float32) for name in Render._fields))
    for image in render:
        image.flags.writeable = False
    return render
