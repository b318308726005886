"""Arrays laid out for vector code."""

import numpy as np

from ..transfer import Image

LINE_FLOATS = 16


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(count: int) -> Image:
    """Starts on a cache line, so that no vector straddles two."""
    spare = np.zeros(count + LINE_FLOATS, np.float32)
    start = -(spare.ctypes.data // spare.itemsize) % LINE_FLOATS
    return spare[start : start + count]
