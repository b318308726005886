"""Denoises the tracer's frames without leaving the card, where CUDA and OpenGL will share buffers."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...gpu import Denoiser
from ..frame import TextureFrame
from ..gl.objects import Texture
from ..state.viewer import Result, Shot
from .background import describe
from .readback import copy_texture
from .worker import model_info

if TYPE_CHECKING:
    from ..gl.interop import InteropPath


def open_interop() -> "InteropPath":
    from ..gl.interop import InteropPath

    return InteropPath()


class DeviceRoute:
    def __init__(self) -> None:
        self.refusal: str | None = None
        self._interop: InteropPath | None = None
        self._textures: list[Texture] = []

    def device(self) -> int | None:
        """The CUDA device that drives the window, or None once interop has been refused."""
        if self._interop is None and self.refusal is None:
            try:
                self._interop = open_interop()
            except Exception as error:
                self.refusal = describe(error)
        return self._interop.device if self._interop and self.refusal is None else None

    def denoise(self, denoiser: Denoiser, shot: Shot, generation: int) -> Result | None:
        """A result in textures that stay valid until the next call; None if the driver refused."""
        frame = shot.frame
        assert isinstance(frame, TextureFrame) and self._interop is not None
        if not self._textures or (self._textures[0].width, self._textures[0].height) != (frame.width, frame.height):
            self._free_textures()
            self._textures = [Texture(frame.width, frame.height) for _ in range(4)]
        color, albedo, normal, target = self._textures
        try:
            self._interop.denoise(
                denoiser, frame.width, frame.height, frame.color, frame.albedo, frame.normal, target.id
            )
        except Exception as error:
            self.refusal = describe(error)
            return None
        # The tracer reuses and frees its textures when it likes; the shown frame must outlive that.
        for source, copy in ((frame.color, color), (frame.albedo, albedo), (frame.normal, normal)):
            copy_texture(source, copy)
        kept = replace(shot, frame=replace(frame, color=color.id, albedo=albedo.id, normal=normal.id))
        layer_ms = denoiser.poll_timings()
        denoise_ms = None if layer_ms is None else denoiser.total_ms
        return Result(kept, target.id, generation, model_info(denoiser), denoise_ms, dict(layer_ms or {}))

    def _free_textures(self) -> None:
        for texture in self._textures:
            texture.close()
        self._textures = []

    def close(self) -> None:
        if self._interop is not None:
            self._interop.close()
        self._free_textures()
