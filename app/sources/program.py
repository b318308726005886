"""The frames that a Python program hands to `grainless.app.Viewer`."""

from typing import Any

from ...gpu.arrays import is_on_device
from ...gpu.running_mean import RunningMean
from ..camera import Camera
from ..frame import Frame
from ..images.from_arrays import frame_from_arrays
from .occasional_diagnosis import OccasionalDiagnosis
from .source import Converges, HasCamera, Reloads, Source


class ProgramSource(Source, Reloads, HasCamera, Converges):
    """It has nothing to poll: `Viewer` hands each frame straight to the image's stream.

    `prepare` may run on a thread of the program's, one call at a time. The rest belongs to the main thread.
    """

    def __init__(self, name: str, camera: Camera) -> None:
        self.name, self.live = name, True
        self.camera = self.home_camera = camera
        self.paused = False
        self.averages_at_rest = True
        self._last: tuple[Camera, Frame] | None = None
        self._mean, self._diagnosis = RunningMean(), OccasionalDiagnosis()
        self._view_id = self._frames = 0

    @property
    def is_resting(self) -> bool:
        return self.paused and self._last is not None and self._last[0] == self.camera

    def prepare(self, camera: Camera, color: Any, albedo: Any, normal: Any, motion: Any, *, still: bool) -> Frame:
        """A frame of its own copies. `camera` is the one that it was rendered with."""
        frame, last = frame_from_arrays(self.name, color, albedo, normal, motion), self._last
        if still and last and last[0] == camera and _form(last[1]) == _form(frame):
            if self.averages_at_rest:
                frame = self._averaged(frame, last[1])
            else:
                self._mean.reset()
        else:
            self._mean.reset()
            self._view_id += 1
        # A diagnosis would bring the frame to the host.
        if not is_on_device(frame.buffers["color"].data()):
            frame = self._diagnosis.apply(frame)
        self._last = camera, frame.with_live(view_id=self._view_id, is_cut=last is None)
        return self._last[1]

    def _averaged(self, frame: Frame, last: Frame) -> Frame:
        if not self._mean.count:
            self._mean.add(*_images(last))
        means = self._mean.add(*_images(frame))
        return frame_from_arrays(self.name, *means).with_live(averaged_frames=self._mean.count)

    def advance_camera(self) -> None:
        """Call once for each frame."""
        self._frames += 1
        if self.camera_path is not None:
            self.camera = self.camera_path.at(self._frames)

    def poll(self) -> None:
        return None

    def reload(self) -> None:
        self._last = None

    def close(self) -> None:
        self._last = None


def _images(frame: Frame) -> list[Any]:
    return [frame.buffers[name].data() if name in frame.buffers else None for name in ("color", "albedo", "normal")]


def _form(frame: Frame) -> object:
    return [None if image is None else (type(image), image.shape) for image in _images(frame)]
