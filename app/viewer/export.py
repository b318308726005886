"""Saves the layout as it is shown, at the picture's own size and without the overlay: as a picture, or as a movie."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from ...weights.errors import GrainlessError
from ..gl.objects import Framebuffer, Texture
from ..gl.pictures import read_screen
from ..images.movie import MovieWriter
from ..jobs import Spool
from ..sources.playhead import DEFAULT_FPS
from ..sources.source import HasTimeline, Renders
from ..state import geometry
from ..state.results import Result
from ..state.view import Window
from ..state.viewer import ViewerState
from ..tracer.camera_path import FRAME_STEP_S
from .canvas import Canvas, fill
from .one_pass import OnePass

WIPE_COLOR = (0.9, 0.91, 0.93)


def layout_pixels(state: ViewerState, canvas: Canvas, size_px: tuple[int, int] | None = None) -> NDArray[np.uint8]:
    if state.result is None:
        raise GrainlessError("there is no picture to export yet")
    size_px = size_px or geometry.actual_size_px(state)
    if max(size_px) > (limit_px := int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE))):
        raise GrainlessError(f"cannot export this layout: this OpenGL device draws at most {limit_px} pixels a side")
    view = replace(state.view, zoom=None, centre=(0.5, 0.5), checkerboard=False)
    bare = replace(state, view=view, window=Window(size_px, show_overlay=False))
    with closing(Texture(*size_px, GL.GL_RGBA8)) as texture, closing(Framebuffer([texture])) as target:
        canvas.draw(bare, target.bind)
        if (wipe_px := geometry.wipe_x(geometry.panes(bare))) is not None and 0 < wipe_px < size_px[0]:
            fill(geometry.Box(wipe_px - 1, 0, 2, size_px[1]), WIPE_COLOR, size_px[1])
        return read_screen(*size_px)


class MovieExport:
    """A sequence plays through once, and a still gives one frame. A live source goes on until it is stopped."""

    def __init__(self, path: Path, state: ViewerState, canvas: Canvas, display: str) -> None:
        self.path, self._state, self._canvas = path, state, canvas
        self._image, timeline = state.images.selected, state.can(HasTimeline)
        fps = timeline.fps if timeline else 1 / FRAME_STEP_S if state.can(Renders) else DEFAULT_FPS
        self._writer, self._spool = MovieWriter(path, fps, display), Spool("movie")
        self._pass = OnePass(timeline) if timeline else None
        self._size_px: tuple[int, int] | None = None
        self._last: Result | None = None

    @property
    def is_over(self) -> bool:
        image = self._state.images.selected
        if image is None or image is not self._image or image.source is None:
            return True
        return self._pass.is_over if self._pass else not image.source.live and self._last is not None

    def update(self) -> None:
        state, result = self._state, self._state.result
        if self.is_over or result is None or result is self._last or not state.is_complete:
            return
        if self._pass is None or self._pass.accepts(result):
            self._last, self._size_px = result, self._size_px or geometry.actual_size_px(state)
            self._spool.put(partial(self._writer.add, layout_pixels(state, self._canvas, self._size_px)))

    def close(self) -> None:
        with self._writer:
            self._spool.finish()
