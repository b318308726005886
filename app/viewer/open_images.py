"""Opens, selects and closes images, and bounds the memory of those out of sight."""

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from OpenGL import GL

from ...weights.errors import GrainlessError
from ..images.sequences.numbering import Pattern
from ..sources.source import HasCamera, HasLayers, HasTimeline, ReadsFiles, Reloads
from ..sources.viewport import Viewport, pace_of_device
from ..state.compare import Against
from ..state.geometry import viewport_size_px
from ..state.images import OpenImage
from ..state.messages import window_log
from ..state.viewer import ViewerState
from ..tracer.camera_path import load_camera_path
from .options import ViewOptions

MAX_HIDDEN_BYTES = 1 << 30
MAX_HIDDEN_FILES = 16
_ARRAYS_A_FRAME = 4  # colour, two guides and the result

_log = logging.getLogger(__name__)


class OpenImages:
    """Sources and readers are imported on first use: the path tracer starts without them."""

    def __init__(self, state: ViewerState, options: ViewOptions) -> None:
        self._state, self._images, self._options = state, state.images, options

    def add(self, image: OpenImage, *, focus: bool = True) -> OpenImage:
        if image not in self._images.open:
            self._images.open.append(image)
        if focus or not (self._images.selected or self._images.wanted):
            self.select(image)
        return image

    def select(self, image: OpenImage) -> None:
        if image in self._images.open:
            self._load(image)
            self._images.wanted = None if image is self._images.selected else image

    def set_against(self, image: OpenImage | None) -> None:
        compare = self._state.compare
        if image is None or image not in self._images.open:
            compare.against = None
            return
        self._load(image)
        against = compare.against
        compare.against = Against(image) if against is None or against.follows_a else against.with_image(image)

    def _load(self, image: OpenImage) -> None:
        if image.source is None:
            try:
                image.source = image.open_source(image.options)
            except GrainlessError as error:
                image.opening_problem = str(error)
                raise
        image.last_shown_s = time.monotonic()

    def list_paths(self, paths: Sequence[Path]) -> list[OpenImage]:
        """Puts them in the list, without reading them."""
        from ..sources.openers import openings

        known, found = {image.path: image for image in self._images.open}, []
        for opening in openings(list(paths)):
            image = known.get(opening.path)
            if image is None:
                image = known[opening.path] = OpenImage(opening.name, opening.open_source, opening.path, opening.remark)
                self._images.open.append(image)
            # If opened again, perhaps with other companions, its picture stays until the new one is read.
            image.open_source, image.options, image.opening_problem = opening.open_source, self._options.reading, None
            image.told_problems.clear()
            if image.source is not None:
                old, image.source = image.source, image.open_source(image.options)
                old.close()
            found.append(image)
        return found

    def open_paths(self, paths: Sequence[Path], *, focus: bool = True) -> None:
        for image in self.list_paths(paths)[:1]:
            self.add(image, focus=focus)
            if focus and image.path and (os.path.lexists(image.path) or Pattern.parse(image.path)):
                self._images.note_opened(image.path)

    def open_against(self, path: Path) -> None:
        if found := self.list_paths([path]):
            self.set_against(found[0])

    def new_viewport(self) -> Viewport:
        options, pace = self._options, pace_of_device(GL.glGetString(GL.GL_RENDERER).decode(errors="replace"))
        viewport = Viewport(pace, options.size or (pace.usual_size if options.needs_one_size else None))
        viewport.fit(viewport_size_px(self._state.window))
        return viewport

    def fly(self, source: HasCamera) -> None:
        """Puts it on the camera path that was asked for, if any."""
        if self._options.camera_path is not None:
            source.camera_path = load_camera_path(self._options.camera_path, source.home_camera)
            source.camera = source.camera_path.at(0)

    def set_roles(self, roles: dict[str, str | None]) -> None:
        image = self._images.selected
        if image and (source := image.can(HasLayers)):
            image.options = replace(source.options, **roles)  # type: ignore[arg-type]
            source.set_options(image.options)

    def reload(self, image: OpenImage | None) -> None:
        if image and (source := image.can(Reloads)):
            image.told_problems.clear()
            image.shows_warnings = True
            source.reload()

    def close_image(self, image: OpenImage | None) -> None:
        images, compare = self._images, self._state.compare
        if image is None or image not in images.open or not image.is_closable:
            return
        index = images.open.index(image)
        images.open.remove(image)
        self._unload(image)
        if compare.against and compare.against.image is image:
            compare.against = None
        if images.wanted is image:
            images.wanted = None
        if images.selected is image:
            images.selected = None
            self._state.timing.frame_ms.clear()
            nearest_first = images.open[index:] + images.open[:index][::-1]
            if neighbour := next((other for other in nearest_first if other.is_usable), None):
                self.select(images.wanted or neighbour)

    @staticmethod
    def _unload(image: OpenImage) -> None:
        if image.source is not None:
            image.source.close()
        image.source = image.newest = image.result = None

    def update(self) -> None:
        for image in self._images.open:
            if image.source and image.source.problem != image.last_problem:
                self._tell_problem(image, image.source.problem)
        wanted = self._images.wanted
        timeline, files = (wanted.can(HasTimeline), wanted.can(ReadsFiles)) if wanted else (None, None)
        # A sequence has no timeline until it has a picture, so a bad first frame must not hold it up.
        if wanted and not wanted.result and timeline and files and not files.loading:
            timeline.seek(timeline.index + 1)
        self._bound_memory()

    def _tell_problem(self, image: OpenImage, problem: str | None) -> None:
        """The window hears of a bad frame each time that playback passes it, and the terminal once.

        An unattended run that gets no picture at all ends with that error, so it is not told here too.
        """
        image.last_problem, self._state.changed = problem, True
        if problem is not None:
            files = image.can(ReadsFiles)
            is_fatal = self._options.is_unattended and image.result is None and not self._images.listening_on
            is_fatal = is_fatal and files is not None and not _has_more_frames(image)
            (window_log if is_fatal or problem in image.told_problems else _log).error(problem)
            image.told_problems.add(problem)

    def _bound_memory(self) -> None:
        """Files and sequences that were seen longest ago are let go; they are read again when chosen."""
        against = self._state.compare.against
        in_sight = self._images.selected, self._images.wanted, against and against.image
        hidden = [image for image in self._images.open if image.can(ReadsFiles) and image not in in_sight]
        held_bytes = sequences = 0
        for rank, image in enumerate(sorted(hidden, key=lambda image: -image.last_shown_s)):
            if image.newest:
                held_bytes += image.newest.frame.color.nbytes * _ARRAYS_A_FRAME
            if timeline := image.can(HasTimeline):
                # Each has a cache of its own.
                timeline.playing, sequences = False, sequences + 1
            if held_bytes > MAX_HIDDEN_BYTES or rank >= MAX_HIDDEN_FILES or (timeline and sequences > 1):
                self._unload(image)

    def close(self) -> None:
        for image in self._images.open:
            self._unload(image)


def _has_more_frames(image: OpenImage) -> bool:
    timeline = image.can(HasTimeline)
    return timeline is not None and timeline.index + 1 < len(timeline.files)
