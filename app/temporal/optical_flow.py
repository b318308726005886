"""Motion between two frames that have no vectors, by OpenCV's DIS optical flow."""

from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import Image

INSTALL_HINT = "pip install 'grainless[flow]'"

_SMALLEST_SIDE_PX = 32  # DIS fails on less than a few of its patches
_MOST_PIXELS_AT_FINEST_SCALE = 640 * 360


def is_available() -> bool:
    return find_spec("cv2") is not None


def optical_flow(start: NDArray[np.uint8], end: NDArray[np.uint8], threads: int | None = None) -> Image:
    """(H, W, 2) pixels, from each pixel of one grey picture to its place in the other."""
    import cv2

    if threads:
        cv2.setNumThreads(threads)
    height, width = start.shape
    padding = (0, max(_SMALLEST_SIDE_PX - height, 0)), (0, max(_SMALLEST_SIDE_PX - width, 0))
    search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(int(np.ceil(max(np.log2(start.size / _MOST_PIXELS_AT_FINEST_SCALE) / 2, 0))))
    flow = search.calc(np.pad(start, padding, "edge"), np.pad(end, padding, "edge"), None)
    return np.ascontiguousarray(flow[:height, :width], np.float32)
