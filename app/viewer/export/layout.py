"""Saves the layout as it is shown, at the picture's own size and without the overlay: as a picture, or as a movie."""

import logging
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from OpenGL import GL

from ....gpu.transfer import Image
from ....weights.errors import GrainlessError
from ...gl.objects import Framebuffer, Texture
from ...gl.pictures import read_screen
from ...images.formats.movie import DEFAULT_FPS, MovieWriter, frame_places
from ...images.formats.overwriting import Guard
from ...images.sequences.numbering import describe_missing
from ...jobs import Spool
from ...sources.source import HasTimeline, Renders
from ...state import geometry
from ...state.results import Result
from ...state.view import Layout, Window
from ...state.viewer import ViewerState
from ...tracer.camera_path import FRAME_STEP_S
from ..display.canvas import Canvas, fill
from .play_once import PlayOnce

WIPE_COLOR = (0.9, 0.91, 0.93)

_log = logging.getLogger(__name__)


def layout_pixels(state: ViewerState, canvas: Canvas, size_px: tuple[int, int] | None = None) -> Image:
    """Finer than the screen's 8 bits, so that the writer can dither them."""
    if state.result is None:
        raise GrainlessError("there is no picture to export yet")
    size_px = size_px or geometry.actual_size_px(state)
    if max(size_px) > (limit_px := int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE))):
        raise GrainlessError(f"cannot export this layout: this OpenGL device draws at most {limit_px} pixels a side")
    view = replace(state.view, zoom=None, centre=(0.5, 0.5), checkerboard=False)
    bare = replace(state, view=view, window=Window(size_px, show_overlay=False))
    canvas.stored = GL.GL_RGBA16
    with closing(Texture(*size_px, canvas.stored)) as texture, closing(Framebuffer([texture])) as target:
        canvas.draw(bare, target.bind)
        if (wipe_px := geometry.wipe_x(geometry.panes(bare))) is not None and 0 < wipe_px < size_px[0]:
            fill(geometry.Box(wipe_px - 1, 0, 2, size_px[1]), WIPE_COLOR, size_px[1])
        return read_screen(*size_px, as_floats=True)


def problem_of_side_b(state: ViewerState) -> str | None:
    """An export has no overlay to say why that side is empty."""
    return None if state.view.layout is Layout.NOISY else state.sides[1].problem


class MovieExport:
    """A sequence plays through once, and a still gives one frame. A live source goes on until it is stopped."""

    def __init__(self, path: Path, state: ViewerState, canvas: Canvas, display: str, guard: Guard) -> None:
        self.path, self._state, self._canvas = path, state, canvas
        self._image, timeline = state.images.selected, state.can(HasTimeline)
        fps = timeline.fps if timeline else 1 / FRAME_STEP_S if state.can(Renders) else DEFAULT_FPS
        numbers = [timeline.files[index].number for index in timeline.loop] if timeline else []
        self._places = frame_places(path, numbers)
        self._writer, self._spool = MovieWriter(path, fps, display, guard=guard), Spool("movie")
        self._pass = PlayOnce(timeline) if timeline else None
        self._size_px: tuple[int, int] | None = None
        self._last: Result | None = None
        self._problems_of_b: list[str | None] = []  # for each frame
        if numbers and (first := numbers[0]) is not None:
            filled = set(self._places)
            if gaps := describe_missing(first + place for place in range(self._places[-1]) if place not in filled):
                _log.warning(f"the sequence lacks {gaps}; the movie holds the frame before")

    @property
    def is_over(self) -> bool:
        image = self._state.images.selected
        if image is None or image is not self._image or image.source is None:
            return True
        return self._pass.is_over if self._pass else not image.source.live and self._last is not None

    def update(self) -> None:
        state = self._state
        result = state.result if state.is_complete else None
        if self.is_over or not (self._pass.accepts(result) if self._pass else result not in (None, self._last)):
            return
        self._last, self._size_px = result, self._size_px or geometry.actual_size_px(state)
        self._problems_of_b.append(problem_of_side_b(state))
        place = self._places[self._pass.position] if self._pass else 0
        self._spool.put(partial(self._writer.add, layout_pixels(state, self._canvas, self._size_px), place))

    def close(self, *, is_quitting: bool = False, has_failed: bool = False) -> None:
        """A movie that is not what was asked for replaces no file, and raises. A live one ends by quitting."""
        with self._writer:
            self._spool.finish()
            without_b = list(filter(None, self._problems_of_b))
            if without_b and len(without_b) == len(self._problems_of_b):
                raise GrainlessError(f"{self.path} is not written, since side B is empty throughout: {without_b[0]}")
            if without_b:
                _log.warning(f"side B is empty in {len(without_b)} of the frames of {self.path}: {without_b[0]}")
            if self._pass and (failure := self._pass.failure()):
                length = self._places[self._pass.position] + 1
                raise GrainlessError(f"{failure}, so {self._writer.finish_flawed(length)}")
            if has_failed or (is_quitting and self._pass and not self._pass.is_over):
                raise GrainlessError(f"the export was broken off, so {self._writer.finish_flawed()}")
