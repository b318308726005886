"""All that the viewer writes besides its record: results, screenshots, movies, every frame, and camera paths."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ....weights.errors import GrainlessError
from ...images.formats.labels import Kind
from ...images.formats.movie import is_movie
from ...images.formats.overwriting import Guard
from ...jobs import Jobs
from ...sources.source import HasCamera
from ...state.messages import window_log
from ...state.results import Result
from ...state.viewer import ViewerState
from ...tracer.camera_path import CameraPathWriter
from ..display.canvas import Canvas
from ..display.view_transform import ViewSwitch
from ..options import ViewOptions
from ..paths import guard_for
from .frames import FrameSaver, save_pixels
from .layout import MovieExport, layout_pixels

_log = logging.getLogger(__name__)


class Outputs:
    def __init__(self, state: ViewerState, jobs: Jobs, canvas: Canvas, views: ViewSwitch, options: ViewOptions) -> None:
        self._state, self._jobs, self._canvas, self._views = state, jobs, canvas, views
        name = options.save_frames
        self._frames = FrameSaver(name, guard_for(options, Kind.SAVED_FRAME)) if name else None
        self._movie: MovieExport | None = None
        self._flight: CameraPathWriter | None = None

    def save(self, write: Callable[[], Path]) -> None:
        self._jobs.start(f"save {time.perf_counter_ns()}", write, _say_saved)

    def export(self, path: Path | None, guard: Guard) -> None:
        """Ends any movie, and saves a picture or starts a movie at `path`."""
        state = self._state
        self.end_movie()
        if path is None:
            return
        if not is_movie(path):
            self.save(partial(save_pixels, path, layout_pixels(state, self._canvas), guard))
        elif state.result is None:
            raise GrainlessError("there is no picture to export yet")
        else:
            self._movie = MovieExport(path, state, self._canvas, self._views.display, guard)
            state.playback.exporting_to = path
            self._movie.update()

    def end_movie(self, *, is_quitting: bool = False, has_failed: bool = False) -> None:
        movie, self._movie, self._state.playback.exporting_to = self._movie, None, None
        if movie is not None:
            movie.close(is_quitting=is_quitting, has_failed=has_failed)
            _say_saved(movie.path)

    def record_camera(self, path: Path | None) -> None:
        flight, self._flight, self._state.timing.camera_path_to = self._flight, None, None
        if flight is not None:
            flight.close()
            if flight.frames:
                window_log.info(f"Saved {flight.path}; --camera-path flies it again")
        if path is not None:
            self._flight, self._state.timing.camera_path_to = CameraPathWriter(path), path

    def update(self, fresh: Result | None) -> None:
        if fresh and self._frames:
            self._frames.add(fresh)
        if fresh and self._flight and (source := self._state.can(HasCamera)):
            self._flight.add(source.camera)
        if self._movie:
            self._movie.update()
            if self._movie.is_over:
                self.end_movie()

    def close(self) -> None:
        """A run that ends well has ended its movie by now."""
        with ExitStack() as closing:
            closing.callback(self._abandon_movie)
            closing.callback(self.record_camera, None)
            if self._frames:
                closing.callback(self._frames.close)

    def _abandon_movie(self) -> None:
        try:
            self.end_movie(has_failed=True)
        except GrainlessError as error:  # it must not hide the error that ended the run
            _log.warning(error)


def _say_saved(path: Path) -> None:
    window_log.info(f"Saved {path}")
