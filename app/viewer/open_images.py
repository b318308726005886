"""The list of open images: files, folders, the path tracer, and what renderers send to the port."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...weights.errors import GrainlessError
from ..frame import Frame, Source
from ..images.options import ReadOptions
from ..state.viewer import Kind, OpenImage, ViewerState

if TYPE_CHECKING:
    from ..sources.tev import TevServer

TRACER_NAME = "Path tracer"
SAMPLE_RENDER = Path(__file__).resolve().parents[2] / "assets" / "sample.exr"
MAX_HIDDEN_BYTES = 1 << 30
MAX_HIDDEN_FILES = 16
_ARRAYS_A_FRAME = 4  # colour, two guides and the result


class Library:
    """Sources and readers are imported on first use: the path tracer starts without them."""

    def __init__(self, state: ViewerState, tracer_size: tuple[int, int] | None, options: ReadOptions) -> None:
        self._state, self._tracer_size, self._options = state, tracer_size, options
        self._options_of: dict[OpenImage, ReadOptions] = {}
        self._server: TevServer | None = None

    def select(self, image: OpenImage) -> None:
        state = self._state
        if image not in state.images:
            return
        if image.source is None:
            try:
                image.source = image.open_source()
            except GrainlessError as error:
                image.problem = str(error)
                raise
            if image in self._options_of:
                image.source.set_options(self._options_of[image])
        image.last_shown_s = time.monotonic()
        state.wanted = None if image is state.selected else image

    def open_paths(self, paths: Sequence[Path], *, focus: bool = True) -> None:
        from ..images.listing import group_files
        from ..sources.file import FileSource
        from ..sources.sequence import SequenceSource

        opened = []
        for folder in (path for path in paths if path.is_dir()):
            opened.append(self._add(folder, Kind.SEQUENCE, partial(SequenceSource, folder, self._options)))
        for path, companions in group_files([path for path in paths if not path.is_dir()]):
            opened.append(self._add(path, Kind.FILE, partial(FileSource, path, self._options, companions)))
        if opened and (focus or not (self._state.selected or self._state.wanted)):
            self.select(opened[0])

    def _add(self, path: Path, kind: Kind, open_source: Callable[[], Source]) -> OpenImage:
        path = path.absolute()
        image = next((image for image in self._state.images if image.path == path), None)
        if image is None:
            image = OpenImage(path.resolve().name if kind is Kind.SEQUENCE else path.name, kind, open_source, path)
            self._state.images.append(image)
        else:
            # Opened again, perhaps with other companions. Its picture stays until the new one is read.
            image.open_source, image.problem = open_source, None
            self._options_of.pop(image, None)
            if image.source is not None:
                old, image.source = image.source, open_source()
                old.close()
        return image

    def trace(self, scene: str) -> None:
        from ..sources.tracer import TracerSource, default_size

        state = self._state
        self._tracer_size = self._tracer_size or default_size()
        tracer = TracerSource(scene, self._tracer_size)
        image = next((image for image in state.images if image.kind is Kind.TRACER), None)
        if image is None:
            image = OpenImage(TRACER_NAME, Kind.TRACER, lambda: tracer)
            state.images.append(image)
        else:
            tracer.samples_per_frame, tracer.accumulate = image.source.samples_per_frame, image.source.accumulate
            image.source.close()
        image.source, image.name = tracer, f"{TRACER_NAME}: {scene}"
        state.scene, state.camera_moved = scene, True
        self.select(image)

    def resize_tracer(self, size: tuple[int, int]) -> None:
        for image in self._state.images:
            if image.kind is Kind.TRACER:
                image.source.resize(size)
        self._tracer_size, self._state.camera_moved = size, True

    def set_roles(self, roles: dict[str, str | None]) -> None:
        image = self._state.selected
        if image and image.kind is not Kind.TRACER:
            self._options_of[image] = replace(image.source.options, **roles)
            image.source.set_options(self._options_of[image])

    def reload(self, image: OpenImage | None) -> None:
        if image and image.source and image.kind in (Kind.FILE, Kind.SEQUENCE):
            image.source.reload()
        elif image and image.kind is Kind.TRACER:
            image.source.restart()
            self._state.camera_moved = True

    def close_image(self, image: OpenImage | None) -> None:
        state = self._state
        if image is None or image not in state.images:
            return
        index = state.images.index(image)
        state.images.remove(image)
        self._options_of.pop(image, None)
        self._unload(image)
        if state.wanted is image:
            state.wanted = None
        if state.selected is image:
            state.selected = None
            nearest_first = state.images[index:] + state.images[:index][::-1]
            if neighbour := next((other for other in nearest_first if other.result or not other.problem), None):
                self.select(state.wanted or neighbour)

    @staticmethod
    def _unload(image: OpenImage) -> None:
        if image.source is not None:
            image.source.close()
        image.source = image.shot = image.result = None

    def listen(self, address: str | None) -> None:
        from ..sources.tev import TevServer, parse_address
        from ..sources.tev.address import format_address

        if self._server is not None:
            self._server.close()
        self._server = self._state.listening_on = None
        if address is not None:
            self._server = TevServer(*parse_address(address), self._options)
            self._state.listening_on = format_address(*self._server.address)

    def _named(self, name: str) -> list[OpenImage]:
        path = Path(name).absolute()
        return [image for image in self._state.images if image.name == name or image.path == path]

    def _follow_port(self, server: "TevServer") -> None:
        from ..sources.tev import Closed, Opened, OpenFile, ReloadFile

        state = self._state
        for event in server.take_events():
            state.changed = True
            match event:
                case Opened(source=source, grab_focus=grab_focus):
                    image = next((image for image in state.images if image.source is source), None)
                    if image is None:
                        image = OpenImage(source.name, Kind.STREAM, partial(_same, source), source=source)
                        state.images.append(image)
                    if grab_focus or not (state.selected or state.wanted):
                        self.select(image)
                case OpenFile(path=path, grab_focus=grab_focus):
                    self.open_paths([path], focus=grab_focus)
                case ReloadFile(name=name):
                    for image in self._named(name):
                        self.reload(image)
                case Closed(name=name):
                    for image in self._named(name):
                        self.close_image(image)
        for text in server.take_messages():
            state.say(text, error=True)

    def update(self) -> None:
        state = self._state
        if self._server is not None:
            self._follow_port(self._server)
        for image in state.images:
            for text in image.source.take_messages() if image.source else ():
                image.problem = text
                state.say(text, error=True)
        if state.wanted and state.wanted.kind is Kind.SEQUENCE and state.wanted.result is None:
            _pass_unreadable_frame(state.wanted.source)
        self._bound_memory()

    def _bound_memory(self) -> None:
        """Files and folders that were seen longest ago are let go; they are read again when chosen."""
        state = self._state
        hidden = [
            image
            for image in state.images
            if image.source and image.path and image is not state.selected and image is not state.wanted
        ]
        held_bytes = folders = 0
        for rank, image in enumerate(sorted(hidden, key=lambda image: -image.last_shown_s)):
            if image.shot and isinstance(image.shot.frame, Frame):
                held_bytes += image.shot.frame.color.nbytes * _ARRAYS_A_FRAME
            if image.kind is Kind.SEQUENCE:
                # Each has a read-ahead cache of its own.
                image.source.playing, folders = False, folders + 1
            is_spare_folder = image.kind is Kind.SEQUENCE and folders > 1
            if held_bytes > MAX_HIDDEN_BYTES or rank >= MAX_HIDDEN_FILES or is_spare_folder:
                self._unload(image)

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
        for image in self._state.images:
            self._unload(image)


def _pass_unreadable_frame(sequence: Any) -> None:
    """A folder has no timeline until it has a picture, so a bad first frame must not hold it up."""
    if not sequence.loading and sequence.index + 1 < len(sequence.paths):
        sequence.step(1)


def _same(source: Source) -> Source:
    return source
