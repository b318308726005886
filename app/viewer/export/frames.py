"""Saves denoised frames, or the window's pixels. The writer loads on first use."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ....gpu.transfer import srgb_decode
from ....weights.errors import GrainlessError
from ...images.formats.labels import Kind, Labels
from ...images.formats.overwriting import Guard
from ...images.sequences.numbering import Pattern
from ...jobs import Spool
from ...state.messages import window_log
from ...state.results import Result


def result_saver(path: Path, result: Result | None, guard: Guard) -> Callable[[], Path]:
    """A job for another thread."""
    if result is None or result.denoised is None:
        raise GrainlessError("there is no denoised picture to save yet")
    if result.frame.is_data:
        raise GrainlessError(f"{result.frame.name} holds only mattes or other data, so there is no result to save")
    frame, denoised, model = result.frame.detached(), result.denoised.array(), str(result.model)

    def save() -> Path:
        from ...images.writer import write_result

        for note in write_result(path, frame, denoised, model=model, source=frame.origin.path, guard=guard):
            window_log.info(f"{path.name}: {note}")
        return path

    return save


def save_pixels(path: Path, pixels: NDArray[Any], guard: Guard) -> Path:
    from ...images.writer import write_pixels

    write_pixels(path, pixels, guard)
    return path


class FrameSaver:
    """`--save-frames`."""

    def __init__(self, name: Path, guard: Guard) -> None:
        from ...images.writer import plugin_for

        if (pattern := Pattern.parse(name)) is None:
            raise GrainlessError(f"cannot save frames to {name}: it needs a place for the number, as in f.####.exr")
        plugin_for(name)
        try:
            pattern.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise GrainlessError(f"cannot save frames to {name}: {error.strerror}") from None
        self._pattern, self._guard, self._count, self._spool = pattern, guard, 0, Spool("save-frames")

    def add(self, result: Result) -> None:
        from ...images.writer import write_result

        assert result.denoised is not None
        self._count += 1
        path, frame, color = self._pattern.path(self._count), result.frame, result.denoised.array()
        plain = frame.with_arrays(**dict.fromkeys(frame.buffers.keys() - {"alpha"}))
        plain = replace(plain, encoding=replace(frame.encoding, srgb=False))
        model, labels = result.model or "", Labels(Kind.SAVED_FRAME)

        def save() -> None:
            linear = srgb_decode(color) if frame.encoding.srgb else color
            write_result(path, plain.with_arrays(color=linear), linear, model=model, labels=labels, guard=self._guard)

        self._spool.put(save)

    def close(self) -> None:
        self._spool.finish()
