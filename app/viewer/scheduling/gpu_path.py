"""Denoises frames that are in GL textures without leaving the GPU, where CUDA and OpenGL will share buffers."""

import logging
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

from ....gpu import Denoiser
from ....gpu.cuda.interop import InteropUnavailableError
from ....gpu.history import History
from ...failures import describe
from ...gl.objects import Texture
from ...gl.pictures import Slot, TexturePicture
from ...picture import pictures
from ...sources.source import Hold, Renders
from ...sources.viewport import FRACTIONS
from ...state.results import Arrival, Result, Settings
from .results import denoised

if TYPE_CHECKING:
    from ...gl.interop import InteropPath

ON_THE_GPU = "GL to CUDA to GL, with no host copy"
THROUGH_THE_HOST = "copied through the host"
_SIZES_KEPT = len(FRACTIONS)

_log = logging.getLogger(__name__)


class GpuPath:
    def __init__(self) -> None:
        self.refusal: str | None = None  # why frames no longer come this way
        self._interop: InteropPath | None = None
        self._settings: Settings | None = None
        self._planned_sizes: deque[tuple[int, int]] = deque(maxlen=_SIZES_KEPT)
        self._target: Texture | None = None
        self._hold: Hold | None = None
        self._slot = Slot()  # stays empty: these pictures bring their own textures

    def note_host_frame(self, result: Result) -> int | None:
        """The first frame of each size goes through the worker, where CUDA may plan it at leisure.

        Gives the CUDA device that drives the window, if later frames can stay on it.
        """
        self.release()
        if result.settings != self._settings:
            self._settings = result.settings
            self._planned_sizes.clear()
        if result.info is None or result.info.backend != "cuda" or self.refusal:
            return None
        if self._interop is None:
            from ...gl.interop import InteropPath

            try:
                self._interop = InteropPath()
            except Exception as error:
                self._give_up(error)
                return None
        if (size := (result.frame.width, result.frame.height)) not in self._planned_sizes:
            self._planned_sizes.append(size)
        return self._interop.device

    def can_take(self, settings: Settings | None, size: tuple[int, int]) -> bool:
        return settings == self._settings and size in self._planned_sizes and self.refusal is None

    def release(self) -> None:
        """Lets the renderer draw over the last frame. Call it only when another is about to take that one's place."""
        if self._hold is not None:
            self._hold.close()
            self._hold = None

    def denoise(
        self,
        denoiser: Denoiser,
        renderer: Renders,
        arrival: Arrival,
        settings: Settings,
        history: History | None,
        layer_times: bool,
    ) -> Result | None:
        """Of the renderer's last frame: a result in textures that stay valid until `release`, or None if it failed."""
        frame, interop = arrival.frame, self._interop
        assert interop is not None
        sources = {name: picture.texture(self._slot) for name, picture in frame.buffers.items()}
        target = self._target_of(frame.width, frame.height)
        try:
            with interop.lent(list(sources.values()), target) as (images, out):
                shapes = (picture.shape for picture in frame.buffers.values())
                lent = {name: replace(image, shape=shape) for name, image, shape in zip(sources, images, shapes)}  # noqa: B905
                on_gpu = replace(frame, buffers=pictures(**lent))
                options = {"out": out, "stream": interop.stream.handle}
                result = denoised(denoiser, arrival, settings, history, on_gpu, layer_times=layer_times, **options)
        except Exception as error:
            self._give_up(error)
            return None
        self._hold = renderer.hold()
        return replace(result, denoised=TexturePicture(target))

    def _give_up(self, error: Exception) -> None:
        if isinstance(error, InteropUnavailableError):
            self.refusal = f"no interop: {error}"
        else:
            problem = describe(error)
            self.refusal = f"after an error: {problem}"
            _log.error(f"denoising on the GPU failed, so frames now go through the host: {problem}")

    def _target_of(self, width: int, height: int) -> Texture:
        if self._target is None or (self._target.width, self._target.height) != (width, height):
            if self._target is not None:
                self._target.close()
            self._target = Texture(width, height)
        return self._target

    def close(self) -> None:
        self.release()
        for owned in (self._interop, self._target):
            if owned is not None:
                owned.close()
