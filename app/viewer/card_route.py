"""Denoises frames that are in GL textures without leaving the card, where CUDA and OpenGL will share buffers."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...gpu import Denoiser
from ...gpu.history import History
from ..gl.objects import Texture
from ..gl.pictures import Slot, TexturePicture, copy_texture
from ..jobs import describe
from ..picture import pictures
from ..state.results import Arrival, Result, Settings
from .outcomes import denoised

if TYPE_CHECKING:
    from ..gl.interop import InteropPath

ON_THE_CARD = "GL to CUDA to GL, with no host copy"
THROUGH_THE_HOST = "copied through the host"


class CardRoute:
    def __init__(self) -> None:
        self.refusal: str | None = None
        self._interop: InteropPath | None = None
        self._planned: tuple[Settings | None, int, int] | None = None
        self._textures: dict[str, Texture] = {}
        self._slot = Slot()  # stays empty: these pictures bring their own textures

    def note_host_frame(self, result: Result) -> int | None:
        """The first frame of each size goes through the worker, where CUDA may plan it at leisure.

        Gives the CUDA device that drives the window, if later frames can stay on it.
        """
        self._planned = None
        if result.info is None or result.info.backend != "cuda" or self.refusal:
            return None
        if self._interop is None:
            try:
                from ..gl.interop import InteropPath

                self._interop = InteropPath()
            except Exception as error:
                self.refusal = describe(error)
                return None
        self._planned = result.settings, result.frame.width, result.frame.height
        return self._interop.device

    def can_take(self, settings: Settings | None, size: tuple[int, int]) -> bool:
        return self._planned == (settings, *size) and self.refusal is None

    def denoise(
        self, denoiser: Denoiser, arrival: Arrival, settings: Settings, history: History | None
    ) -> Result | None:
        """A result in textures that stay valid until the next call; None if the driver refused."""
        frame, interop = arrival.frame, self._interop
        assert interop is not None
        sources = {name: picture.texture(self._slot) for name, picture in frame.buffers.items()}
        target = self._texture("denoised", frame.width, frame.height)
        try:
            with interop.lent(list(sources.values()), target) as (images, out):
                shapes = (picture.shape for picture in frame.buffers.values())
                lent = {name: replace(image, shape=shape) for name, image, shape in zip(sources, images, shapes)}  # noqa: B905
                on_card = replace(arrival, frame=replace(frame, buffers=pictures(**lent)))
                result = denoised(denoiser, on_card, settings, history, out=out, stream=interop.stream.handle)
        except Exception as error:
            self.refusal = describe(error)
            return None
        # The source reuses and frees its textures when it likes; the shown frame must outlive that.
        kept = {}
        for name, source in sources.items():
            copy_texture(source, copy := self._texture(name, frame.width, frame.height))
            kept[name] = TexturePicture(copy, frame.buffers[name].shape[2])
        arrival = replace(arrival, frame=replace(frame, buffers=kept))
        return replace(result, arrival=arrival, denoised=TexturePicture(target))

    def _texture(self, name: str, width: int, height: int) -> Texture:
        texture = self._textures.get(name)
        if texture is None or (texture.width, texture.height) != (width, height):
            if texture is not None:
                texture.close()
            texture = self._textures[name] = Texture(width, height)
        return texture

    def close(self) -> None:
        if self._interop is not None:
            self._interop.close()
        for texture in self._textures.values():
            texture.close()
