"""Decoded frames, up to a number of bytes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from ..frame import Frame

# Choosing what to keep walks the cache, so thumbnails may not fill it without bound.
MOST_FRAMES = 2048


def default_budget_bytes() -> int:
    memory = psutil.virtual_memory()
    return int(min(memory.total // 4, memory.available // 2))


def size_bytes(frame: Frame) -> int:
    """The memory that the frame keeps alive: for a view, the whole array that it was cut from."""
    owners = {}
    for array in (*(picture.array() for picture in frame.buffers.values()), frame.diagnosis.faults):
        if array is not None:
            owner = array.base if isinstance(array.base, np.ndarray) else array
            owners[id(owner)] = owner.nbytes
    return sum(owners.values())


class FrameCache:
    """The most needed frame is kept even if it alone is over the budget."""

    def __init__(self, budget_bytes: int) -> None:
        self.budget_bytes = budget_bytes
        self.extra_bytes_per_px = 0  # what others keep for as long as a frame is here
        self.frames: dict[Path, Frame] = {}
        # Bytes and pixels. Sizes outlive their frames; otherwise one that does not fit would be read without end.
        self._sizes: dict[Path, tuple[int, int]] = {}
        self._usual_size = (0, 0)

    def cost_bytes(self, path: Path) -> int:
        """A guess, if the frame has never been read."""
        own_bytes, pixels = self._sizes.get(path, self._usual_size)
        return max(own_bytes + pixels * self.extra_bytes_per_px, self.budget_bytes // MOST_FRAMES)

    @property
    def used_bytes(self) -> int:
        return sum(map(self.cost_bytes, self.frames))

    def add(self, path: Path, frame: Frame) -> None:
        self.frames[path] = frame
        self._sizes[path] = self._usual_size = size_bytes(frame), frame.width * frame.height

    def trim(self, rank: Callable[[Path], int]) -> None:
        """Lets go of the frames of highest rank."""
        excess_bytes = self.used_bytes - self.budget_bytes
        for victim in sorted(self.frames, key=rank)[:0:-1] if excess_bytes > 0 else ():
            del self.frames[victim]
            if (excess_bytes := excess_bytes - self.cost_bytes(victim)) <= 0:
                return

    def forget(self, path: Path) -> None:
        self.frames.pop(path, None)
        self._sizes.pop(path, None)

    def clear(self) -> None:
        self.frames.clear()
        self._sizes.clear()
