"""Saves denoised frames, or the window's pixels. The writer loads on first use."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import Image, srgb_decode
from ...weights.errors import GrainlessError
from ..frame import Frame
from ..images.sequences import Pattern
from ..jobs import Spool
from ..state.results import Result


def result_saver(path: Path, result: Result | None) -> "partial[Path]":
    """A job for another thread."""
    if result is None or result.denoised is None:
        raise GrainlessError("there is no denoised picture to save yet")
    frame = result.frame.detached()
    return partial(_save, path, frame, result.denoised.array(), str(result.model), frame.path)


def _save(path: Path, frame: Frame, denoised: Image, model: str, source: Path | None) -> Path:
    from ..images.writer import write_result

    write_result(path, frame, denoised, model=model, source=source)
    return path


def save_pixels(path: Path, pixels: NDArray[np.uint8]) -> Path:
    from ..images.writer import write_pixels

    write_pixels(path, pixels)
    return path


class FrameSaver:
    """`--save-frames`. It replaces the frames of an earlier run, and no other file."""

    def __init__(self, name: Path) -> None:
        from ..images.writer import plugin_for

        if (pattern := Pattern.parse(name)) is None:
            raise GrainlessError(f"cannot save frames to {name}: it needs a place for the number, as in f.####.exr")
        plugin_for(name)
        _check_replaceable(pattern.path(1))
        try:
            pattern.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise GrainlessError(f"cannot save frames to {name}: {error.strerror}") from None
        self._pattern, self._count, self._spool = pattern, 0, Spool("save-frames")

    def add(self, result: Result) -> None:
        assert result.denoised is not None
        self._count += 1
        path, frame, color = self._pattern.path(self._count), result.frame, result.denoised.array()
        plain = replace(frame.with_arrays(**dict.fromkeys(frame.buffers.keys() - {"alpha"})), srgb=False)

        def save() -> None:
            _check_replaceable(path)
            linear = srgb_decode(color) if frame.srgb else color
            _save(path, plain.with_arrays(color=linear), linear, str(result.model), None)

        self._spool.put(save)

    def close(self) -> None:
        self._spool.finish()


def _check_replaceable(path: Path) -> None:
    from ..images.image_file import ImageFile

    if not os.path.lexists(path):
        return
    with suppress(GrainlessError), ImageFile(path) as image:
        if image.denoised_with and len(image.layers) == 1:
            return
    raise GrainlessError(f"{path} exists, and --save-frames did not write it; give another name")
