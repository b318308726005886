"""Saves the denoised result or the window's pixels. The writer loads on first use."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import Image
from ..frame import Frame


def save_result(path: Path, frame: Frame, denoised: Image, model: str, source: Path | None) -> Path:
    from ..images.writer import write_result

    write_result(path, frame, denoised, model=model, source=source)
    return path


def save_screenshot(path: Path, pixels: NDArray[np.uint8]) -> Path:
    from ..images.writer import write_png

    write_png(path, pixels)
    return path
