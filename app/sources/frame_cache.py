"""Decoded frames, up to a number of bytes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import psutil

from ..frame import Frame

LARGEST_BUDGET_BYTES = 2 << 30


def default_budget_bytes() -> int:
    return min(int(psutil.virtual_memory().total) // 4, LARGEST_BUDGET_BYTES)


def size_bytes(frame: Frame) -> int:
    """The memory that the frame keeps alive: for a view, the whole array that it was cut from."""
    owners = {}
    for array in (frame.color, frame.albedo, frame.normal, frame.alpha, frame.faults):
        if array is not None:
            owner = array.base if isinstance(array.base, np.ndarray) else array
            owners[id(owner)] = owner.nbytes
    return sum(owners.values())


class FrameCache:
    """Callers list paths by how soon each is needed. The first is kept even if it alone is over the budget."""

    def __init__(self, budget_bytes: int) -> None:
        self.budget_bytes = budget_bytes
        self.frames: dict[Path, Frame] = {}
        # Sizes outlive their frames; otherwise one that does not fit would be read and dropped without end.
        self._sizes_bytes: dict[Path, int] = {}
        self._usual_size_bytes = 0

    @property
    def used_bytes(self) -> int:
        return sum(self._sizes_bytes[path] for path in self.frames)

    def next_to_read(self, by_need: Iterable[Path], current: Path | None) -> Path | None:
        """The most needed frame that is not here and would fit."""
        total_bytes = 0
        for path in by_need:
            total_bytes += self._sizes_bytes.get(path, self._usual_size_bytes)
            if path != current and total_bytes > self.budget_bytes:
                break
            if path not in self.frames:
                return path
        return None

    def add(self, path: Path, frame: Frame, by_need: Sequence[Path]) -> None:
        self.frames[path] = frame
        self._sizes_bytes[path] = self._usual_size_bytes = size_bytes(frame)
        used_bytes = self.used_bytes
        for victim in reversed(by_need[1:]):
            if used_bytes <= self.budget_bytes:
                break
            if self.frames.pop(victim, None) is not None:
                used_bytes -= self._sizes_bytes[victim]

    def forget(self, path: Path) -> None:
        self.frames.pop(path, None)
        self._sizes_bytes.pop(path, None)

    def clear(self) -> None:
        self.frames.clear()
        self._sizes_bytes.clear()
