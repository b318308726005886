"""The path tracer as a source. Needs a current GL context."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from ...gpu.convergence import FEWEST_FRAMES
from ..failures import describe
from ..frame import Frame, LiveInfo, Origin
from ..gl.pictures import TexturePicture
from ..tracer.camera_path import FRAME_STEP_S
from ..tracer.film import Film
from ..tracer.lighting import Lighting
from ..tracer.lit_renderer import LitRenderer
from ..tracer.outline import authored_view, outline_of
from ..tracer.scene import Pose, Scene
from .source import Converges, HasCamera, HasScene, Reloads, Renders, Source
from .viewport import Size, Viewport, samples_to_replace
from .watched_scene import WatchedScene

_LARGEST_STEP_S = 0.25  # after a stall the animation goes on from where it was
_BUFFERS = ("color", "albedo", "normal")


@dataclass
class _Unfinished:
    """A frame that is being drawn."""

    pose: Pose
    samples: int
    rows_done: int = 0


class TracerSource(Source, Reloads, HasCamera, HasScene, Converges, Renders):
    def __init__(
        self,
        scene: str | Path | WatchedScene,
        viewport: Viewport,
        seed: int = 0,
        clock_s: Callable[[], float] = time.monotonic,
        lighting: Lighting | None = None,
    ) -> None:
        """It waits for a scene that is not loaded yet."""
        self._watched = watched = scene if isinstance(scene, WatchedScene) else WatchedScene(scene)
        loaded = watched.scene or watched.poll(waits=True)
        assert loaded is not None
        self.name, self.live, self.seed, self.viewport = watched.name, True, seed, viewport
        self.samples_per_frame = 1
        self.accumulate = self.averages_at_rest = self.paused = self.is_repeatable = False
        self.animate = viewport.can_break_off = True
        self._film, self._full_size = Film(*viewport.moving_size), viewport.full_size
        try:
            self._lit = LitRenderer(loaded, lighting or Lighting(), seed)
        except Exception:
            self._film.close()
            raise
        self.camera = self.home_camera = self._followed_camera = self.scene.camera
        self._clock_s = clock_s
        self._polled_at_s: float | None = None
        self._time_s = 0.0
        self._pose: Pose | None = None  # of the last frame; None when the next must start afresh
        self._unfinished: _Unfinished | None = None
        self._last: tuple[Pose, Size, int] | None = None  # the last frame's pose, size and samples
        self._frames = self._averaged_frames = self._view_id = self.strips_drawn = 0

    @property
    def scene(self) -> Scene:
        return self._lit.scene

    @property
    def lighting(self) -> Lighting:
        return self._lit.lighting

    @property
    def left_out(self) -> list[str]:
        return self._watched.left_out

    @property
    def progress(self) -> tuple[str, float] | None:
        return self._watched.progress

    @property
    def is_animated(self) -> bool:
        return self.scene.is_animated

    @property
    def size(self) -> Size:
        return self._film.width, self._film.height

    @property
    def _aspect(self) -> float:
        """A small film's own is rounded, and the picture would shift with each change of size."""
        width, height = self._full_size or self.size
        return width / height

    @property
    def _is_playing(self) -> bool:
        return self.animate and self.is_animated and not self.paused

    @property
    def _averages(self) -> bool:
        return self.accumulate or self.averages_at_rest

    def resize(self, size: Size | None) -> None:
        if size is not None:
            self._load_film(size)
        self.viewport.fixed_size = size

    def follow_viewport(self) -> None:
        self._follow_scene_file()
        viewport = self.viewport
        if self._is_playing or self.camera != self._followed_camera:
            self._followed_camera = self.camera
            viewport.note_change()
        if viewport.full_size != self._full_size:
            self._full_size = viewport.full_size
            self.reload()
        self._load_film(viewport.size)

    def _load_film(self, size: Size) -> None:
        if size != self.size:
            old, self._film, self._pose, self._unfinished = self._film, Film(*size), None, None
            old.close()

    @property
    def is_out_of_date(self) -> bool:
        return self._pose is None or self._pose.camera != self.camera

    @property
    def has_converged(self) -> bool:
        is_at_rest = not (self.is_out_of_date or self._is_playing or self.camera_path or self._unfinished)
        return is_at_rest and self._averages and self.viewport.is_enough(self._film.samples)

    @property
    def draws_in_strips(self) -> bool:
        return self.size != self.viewport.moving_size

    def reload(self) -> None:
        self._pose, self._unfinished, self._last = None, None, None
        self._watched.check_now()

    def hold(self) -> Film:
        return self._film.shared()

    def point_at(self, across: float, down: float) -> NDArray[np.float64] | None:
        width, height = size = self._full_size or self.size
        pixel, camera = (across * width - 0.5, down * height - 0.5), self.camera
        along_the_ray = camera.aimed_at(camera.points_at(size, *pixel, camera.distance))
        distance = self._lit.renderer.distance_ahead(Pose(along_the_ray, self._time_s))
        return None if distance is None else camera.points_at(size, *pixel, distance)

    def outline(self) -> NDArray[np.float64]:
        return outline_of(self.scene, self._time_s)

    def poll(self) -> Frame | None:
        if self._unfinished is None or self._unfinished.pose.camera != self.camera:
            self._unfinished, self.strips_drawn = self._begin(), 0
        work, film = self._unfinished, self._film
        # A strip takes about as long as a frame in motion, so input waits no longer.
        paths = math.prod(self.viewport.moving_size) * max(self.samples_per_frame, 1)
        count = max(paths // (film.width * work.samples), 1) if self.draws_in_strips else film.height
        rows, pose = range(film.height)[work.rows_done :][:count], work.pose
        self._lit.renderer.add_samples(film, pose.camera, work.samples, pose.time_s, self._frames, rows, self._aspect)
        work.rows_done, self.strips_drawn = rows.stop, self.strips_drawn + 1
        if rows.stop < film.height:
            GL.glFinish()  # or the strips would queue up
            return None
        self._unfinished = None
        return self._frame(pose)

    def _begin(self) -> _Unfinished:
        if self._unfinished:  # some rows have more samples than the rest
            self._pose = None
        self._advance()
        if self._film.is_shared:
            held, self._film = self._film, self._film.copy()
            held.close()
        pose, samples = Pose(self.camera, self._time_s), max(self.samples_per_frame, 1)
        self._lit.prepare(pose)
        if pose != self._pose or not self._averages:
            self._film.clear()
            self._averaged_frames = 0
        if self._last and self._full_size and self._averages and self._last[0] == pose:
            _, size, small_samples = self._last
            samples = max(samples, samples_to_replace(size, small_samples, self.size))
        return _Unfinished(pose, samples)

    def _frame(self, pose: Pose) -> Frame:
        film, earlier = self._film, self._pose
        self._pose, self._frames, self._averaged_frames = pose, self._frames + 1, self._averaged_frames + 1
        self._last, self._view_id = (pose, self.size, film.samples), self._view_id + (pose != earlier)
        self.viewport.note_frame()
        buffers = dict(zip(_BUFFERS, map(TexturePicture, film.textures), strict=True))
        # Only the temporal blend reads motion, and averaging is on exactly when that is.
        if earlier is not None and pose != earlier and self.averages_at_rest:
            self._lit.renderer.draw_motion(film, pose, earlier, self._aspect)
            buffers["motion"] = TexturePicture(film.derived, channels=2)
        elif self._averaged_frames >= FEWEST_FRAMES:
            self._lit.renderer.draw_variance(film)
            buffers["variance"] = TexturePicture(film.derived)
        live = LiveInfo(film.samples, self._view_id, self._averaged_frames, earlier is None, self._full_size)
        return Frame(self.name, buffers, origin=Origin({name: name for name in buffers}), live=live)

    def _advance(self) -> None:
        now_s, then_s = self._clock_s(), self._polled_at_s
        if self._is_playing and then_s is not None:
            self._time_s += FRAME_STEP_S if self.is_repeatable else min(now_s - then_s, _LARGEST_STEP_S)
        self._polled_at_s = now_s
        if self.camera_path is not None:
            self.camera = self.camera_path.at(self._frames)

    def _follow_scene_file(self) -> None:
        """A save with a mistake in it leaves the last good scene."""
        try:
            if scene := self._watched.poll():
                with self._changing_scene():
                    self._lit.load(scene, self.lighting)
                self.problem = None
        except Exception as error:
            self.problem = describe(error, self.name)

    def set_lighting(self, lighting: Lighting) -> None:
        with self._changing_scene():
            self._lit.light(lighting)

    @contextmanager
    def _changing_scene(self) -> Iterator[None]:
        view = authored_view(self.scene)
        yield
        self.home_camera = self.scene.camera
        # The user's own view survives a save that does not move the scene's camera.
        if authored_view(self.scene) != view:
            self.camera = self.home_camera
        self._pose = self._unfinished = self._last = None
        self.viewport.note_change()

    def close(self) -> None:
        self._watched.close()
        self._lit.close()
        self._film.close()
