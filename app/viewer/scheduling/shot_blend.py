"""Gives a frame of a sequence as `grainless denoise --temporal` would write it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from ....gpu import Denoiser
from ...frame import Frame
from ...images.sequences.frame_files import FrameFile
from ...images.sequences.stamps import Stamp
from ...picture import picture_of
from ...state.results import Arrival, Result, Settings
from ...temporal.blend import Blendable
from ...temporal.shots import Shots
from ...temporal.sliding_window import Prepared, Window
from .results import denoised


class ShotBlend:
    """Belongs to the worker's thread."""

    def __init__(self, settings: Settings, read: Callable[[Path], Frame]) -> None:
        self._settings, self._read = settings, read
        self._window: Window[Result] = Window(None, settings.denoiser.threads)

    def result(self, denoiser: Denoiser, frame: Frame, shots: Shots, stamps: Mapping[FrameFile, Stamp]) -> Result:
        from ...temporal.vectors import read_vectors  # OpenImageIO is slow to import, and the tracer needs none

        def prepare(file: FrameFile) -> Prepared[Result]:
            other = frame if file.path == frame.path else self._read(file.path)
            if "denoised" in other.buffers:  # it is not denoised again, and so not blended
                return Prepared(Result(Arrival(other)), {})
            alone = denoised(denoiser, Arrival(other), self._settings)
            assert alone.denoised is not None
            beauty = Blendable.of(other, alone.denoised.array(), read_vectors(other), self._settings.denoiser.threads)
            return Prepared(replace(alone, denoised=None), {"": beauty})

        file = next(file for file in stamps if file.path == frame.path)
        blended = self._window.blended(file, shots, stamps.__getitem__, prepare)
        info = blended.value.info
        assert info is not None
        return replace(
            blended.value,
            arrival=Arrival(frame),
            denoised=picture_of(blended.colors[""]),
            info=replace(info, notices=info.notices + blended.warnings, notes=info.notes + blended.notes),
            temporal_ms=blended.blend_ms,
        )
