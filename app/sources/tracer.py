"""The path tracer as a source. Needs a current GL context."""

import time
from collections.abc import Callable
from pathlib import Path

from OpenGL import GL

from ...weights.errors import GrainlessError
from ..frame import Frame, LiveInfo, Origin
from ..gl.pictures import TexturePicture
from ..images.sequences.watching import stamp_of
from ..tracer.camera_path import FRAME_STEP_S
from ..tracer.catalogue import load_scene, scene_path
from ..tracer.renderer import Film, Renderer, Style
from ..tracer.scene import Pose
from .source import Converges, HasCamera, Reloads, Renders, Source

SCENE_CHECK_INTERVAL_S = 0.25
_SOFTWARE_DEVICES = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")
_LARGEST_STEP_S = 0.25  # after a stall the animation goes on from where it was
_BUFFERS = ("color", "albedo", "normal")


def size_for_device(device: str) -> tuple[int, int]:
    device = device.lower()
    if any(name in device for name in _SOFTWARE_DEVICES):
        return 320, 180
    return (1280, 720) if any(name in device for name in ("nvidia", "geforce", "quadro", "radeon rx")) else (640, 360)


def default_size() -> tuple[int, int]:
    """A render size that keeps the current context's device interactive."""
    return size_for_device(GL.glGetString(GL.GL_RENDERER).decode(errors="replace"))


class TracerSource(Source, Reloads, HasCamera, Converges, Renders):
    def __init__(
        self, scene: str | Path, size: tuple[int, int], seed: int = 0, clock_s: Callable[[], float] = time.monotonic
    ) -> None:
        self.name, self.live, self.seed = Path(scene).name, True, seed
        self.samples_per_frame = 1
        self.accumulate = self.averages_at_rest = self.paused = self.is_repeatable = False
        self.animate = True
        self._path = scene_path(scene).absolute()
        self._stamp, self._scene = stamp_of([self._path]), load_scene(scene)
        self.camera = self.home_camera = self._scene.camera
        self._film = Film(*size)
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
        self._frames = self._averaged_frames = self._view_id = 0

    @property
    def is_animated(self) -> bool:
        return self._scene.is_animated

    @property
    def size(self) -> tuple[int, int]:
        return self._film.width, self._film.height

    def resize(self, size: tuple[int, int]) -> None:
        if tuple(size) != self.size:
            old, self._film, self._pose = self._film, Film(*size), None
            old.close()

    @property
    def is_out_of_date(self) -> bool:
        self._follow_scene_file()
        return self._pose is None or self._pose.camera != self.camera

    def reload(self) -> None:
        self._pose, self._check_due_s = None, 0.0

    def hold(self) -> Film:
        return self._film.shared()

    def poll(self) -> Frame:
        self._follow_scene_file()
        self._advance()
        if self._film.is_shared:
            held, self._film = self._film, self._film.copy()
            held.close()
        film, earlier, pose = self._film, self._pose, Pose(self.camera, self._time_s)
        if pose != earlier or not (self.accumulate or self.averages_at_rest):
            film.samples = self._averaged_frames = 0
        self._renderer.add_samples(film, pose.camera, max(self.samples_per_frame, 1), pose.time_s, frame=self._frames)
        buffers = dict(zip(_BUFFERS, map(TexturePicture, film.textures), strict=True))
        # Only the temporal blend reads motion, and averaging is on exactly when that is.
        if earlier is not None and pose != earlier and self.averages_at_rest:
            self._renderer.draw_motion(film, pose, earlier)
            buffers["motion"] = TexturePicture(film.motion, channels=2)
        self._pose, self._frames, self._averaged_frames = pose, self._frames + 1, self._averaged_frames + 1
        self._view_id += pose != earlier
        live = LiveInfo(film.samples, self._view_id, self._averaged_frames, is_cut=earlier is None)
        return Frame(self.name, buffers, origin=Origin({name: name for name in buffers}), live=live)

    def _advance(self) -> None:
        now_s, then_s = self._clock_s(), self._polled_at_s
        if self.animate and self.is_animated and not self.paused and then_s is not None:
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
                old, self._renderer = self._renderer, Renderer(scene, self.seed)
                old.close()
        except GrainlessError as error:
            self.problem = str(error)
            return
        # The user's own view survives a save that does not move the scene's camera.
        if scene.camera != self.home_camera:
            self.camera = self.home_camera = scene.camera
        self._scene, self._pose, self.problem = scene, None, None

    def close(self) -> None:
        self._renderer.close()
        self._film.close()
