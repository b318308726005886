"""Draws at random from more stored pictures than fit in memory."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Image


class StoredArrays:
    """Each is a .npy file whose second axis is a side of its square pictures."""

    def __init__(self, paths: Sequence[Path]) -> None:
        # Headers are read once, since that is slow. Files are mapped at each use, since a map holds its file open.
        self._maps, sides_px = [], []
        for path in paths:
            array = np.load(path, mmap_mode="r")
            self._maps.append(partial(np.memmap, path, array.dtype, "r", array.offset, array.shape))
            sides_px.append(array.shape[1])
        self._sides_px = np.array(sides_px)

    def choose(self, rng: Generator, count: int, least_side_px: int) -> list[Image]:
        chosen = rng.choice(np.flatnonzero(self._sides_px >= least_side_px), count)
        return [np.asarray(self._maps[index]()) for index in chosen]
