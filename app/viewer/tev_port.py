"""The live port, and what its clients ask of the list of images."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..images.options import ReadOptions
from ..sources.source import Source
from ..state.images import OpenImage
from ..state.viewer import ViewerState
from .open_images import OpenImages

if TYPE_CHECKING:
    from ..sources.tev.server import TevServer


class TevPort:
    def __init__(self, state: ViewerState, open_images: OpenImages, reading: ReadOptions) -> None:
        self._state, self._open_images, self._reading = state, open_images, reading
        self._server: TevServer | None = None

    def listen(self, address: str | None) -> None:
        from ..sources.tev.address import format_address, parse_address
        from ..sources.tev.server import TevServer

        self.close()
        if address is not None:
            self._server = TevServer(*parse_address(address), self._reading)
            self._state.images.listening_on = format_address(*self._server.address)

    def update(self) -> None:
        if self._server is None:
            return
        from ..sources.tev.events import Closed, Opened, OpenFile, ReloadFile

        for event in self._server.take_events():
            self._state.changed = True
            match event:
                # It may have been closed since its client asked, and would then never have a picture.
                case Opened(source=source, grab_focus=grab_focus) if not source.closed:
                    self._open_images.add(self._image_of(source), focus=grab_focus)
                case OpenFile(path=path, grab_focus=grab_focus):
                    self._open_images.open_paths([path], focus=grab_focus)
                case ReloadFile(name=name):
                    for image in self._named(name):
                        self._open_images.reload(image)
                case Closed(name=name):
                    for image in self._named(name):
                        self._open_images.close_image(image)

    def _image_of(self, source: Source) -> OpenImage:
        known = (image for image in self._state.images.open if image.source is source)
        return next(known, None) or OpenImage(source.name, lambda _: source, remark="live", source=source)

    def _named(self, name: str) -> list[OpenImage]:
        path = Path(name).absolute()
        return [image for image in self._state.images.open if image.name == name or image.path == path]

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
        self._server = self._state.images.listening_on = None
