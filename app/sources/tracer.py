"""The path tracer as a source. Needs a current GL context."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from ...gpu.convergence import FEWEST_FRAMES
from ...weights.errors import GrainlessError
from ..frame import Frame, LiveInfo, Origin
from ..gl.pictures import TexturePicture
from ..images.sequences.watching import stamp_of
from ..tracer.camera_path import FRAME_STEP_S
from ..tracer.catalogue import load_scene, scene_path
from ..tracer.outline import outline_of
from ..tracer.renderer import Film, Renderer, Style
from ..tracer.scene import Pose
from .source import Converges, HasCamera, Reloads, Renders, Source
from .viewport import Size, Viewport, samples_to_replace

SCENE_CHECK_INTERVAL_S = 0.25
_LARGEST_STEP_S = 0.25  # after a stall the animation goes on from where it was
_BUFFERS = ("color", "albedo", "normal")


@dataclass
class _Unfinished:
    """A frame that is being drawn."""

    pose: Pose
    samples: int
    rows_done: int = 0


class TracerSource(Source, Reloads, HasCamera, Converges, Renders):
    def __init__(
        self, scene: str | Path, viewport: Viewport, seed: int = 0, clock_s: Callable[[], float] = time.monotonic
    ) -> None:
        self.name, self.live, self.seed, self.viewport = Path(scene).name, True, seed, viewport
        self.samples_per_frame = 1
        self.accumulate = self.averages_at_rest = self.paused = self.is_repeatable = False
        self.animate = viewport.can_break_off = True
        self._path = scene_path(scene).absolute()
        self._stamp, self._scene = stamp_of([self._path]), load_scene(scene)
        self.camera = self.home_camera = self._followed_camera = self._scene.camera
        self._film, self._full_size = Film(*viewport.moving_size), viewport.full_size
        try:
            self._renderer = Renderer(self._scene, seed)
        except Exception:
            self._film.close()
            raise
        self._clock_s = clock_s
        self._polled_at_s: float | None = None
        self._check_due_s = 0.0
        self._time_s = 0.0
        self._pose: Pose | None = None  # of the last frame; None when the next must start afresh
        self._unfinished: _Unfinished | None = None
        self._last: tuple[Pose, Size, int] | None = None  # the last frame's pose, size and samples
        self._frames = self._averaged_frames = self._view_id = self.strips_drawn = 0

    @property
    def is_animated(self) -> bool:
        return self._scene.is_animated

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
        self._pose, self._unfinished, self._last, self._check_due_s = None, None, None, 0.0

    def hold(self) -> Film:
        return self._film.shared()

    def point_at(self, across: float, down: float) -> NDArray[np.float64] | None:
        width, height = size = self._full_size or self.size
        pixel, camera = (across * width - 0.5, down * height - 0.5), self.camera
        along_the_ray = camera.aimed_at(camera.points_at(size, *pixel, camera.distance))
        distance = self._renderer.distance_ahead(Pose(along_the_ray, self._time_s))
        return None if distance is None else camera.points_at(size, *pixel, distance)

    def outline(self) -> NDArray[np.float64]:
        return outline_of(self._scene, self._time_s)

    def poll(self) -> Frame | None:
        if self._unfinished is None or self._unfinished.pose.camera != self.camera:
            self._unfinished, self.strips_drawn = self._begin(), 0
        work, film = self._unfinished, self._film
        # A strip takes about as long as a frame in motion, so input waits no longer.
        paths = math.prod(self.viewport.moving_size) * max(self.samples_per_frame, 1)
        count = max(paths // (film.width * work.samples), 1) if self.draws_in_strips else film.height
        rows, pose = range(film.height)[work.rows_done :][:count], work.pose
        self._renderer.add_samples(film, pose.camera, work.samples, pose.time_s, self._frames, rows, self._aspect)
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
            self._renderer.draw_motion(film, pose, earlier, self._aspect)
            buffers["motion"] = TexturePicture(film.derived, channels=2)
        elif self._averaged_frames >= FEWEST_FRAMES:
            self._renderer.draw_variance(film)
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
        if time.monotonic() < self._check_due_s:
            return
        self._check_due_s, stamp = time.monotonic() + SCENE_CHECK_INTERVAL_S, stamp_of([self._path])
        if stamp == self._stamp:
            return
        self._stamp = stamp
        try:
            scene = load_scene(self._path)
            if self._renderer.can_load(scene):
                self._renderer.load(scene, Style(), self.seed)
            else:
                # More saves will follow, and should not each wait for the compiler.
                old, self._renderer = self._renderer, Renderer(scene, self.seed, editable=True)
                old.close()
        except GrainlessError as error:
            self.problem = str(error)
            return
        # The user's own view survives a save that does not move the scene's camera.
        if scene.camera != self.home_camera:
            self.camera = self.home_camera = scene.camera
        self._scene, self.problem = scene, None
        self._pose = self._unfinished = self._last = None
        self.viewport.note_change()

    def close(self) -> None:
        self._renderer.close()
        self._film.close()
