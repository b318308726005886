"""The frames that a Python program hands to `grainless.app.Viewer`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...gpu.arrays import is_on_device
from ...gpu.convergence import FEWEST_FRAMES
from ...gpu.reprojection import motion_from_depth
from ...gpu.running_mean import RunningMean
from ..camera import Camera
from ..frame import GUIDES, Frame
from ..picture import Picture, picture_of
from .controls import Checkbox, Slider
from .occasional_diagnosis import OccasionalDiagnosis
from .source import Converges, HasCamera, HasControls, Reloads, Source
from .viewport import Size, Viewport, pace_of_device, samples_to_replace

_OUTLINE_SIDE_PX = 64
_OUTLINE_DEPTHS = 2.0  # times the median; what is further may be a floor that runs to the horizon


class Order(NamedTuple):
    """What a frame is rendered for."""

    camera: Camera
    moves: int  # of the controls, in all
    size: Size
    full_size: Size | None


class _Made(NamedTuple):
    order: Order
    frame: Frame

    @property
    def size(self) -> Size:
        return self.frame.width, self.frame.height

    @property
    def is_as_ordered(self) -> bool:
        return self.size == self.order.size

    @property
    def fills(self) -> Size | None:
        """The canvas that it was made for."""
        return self.order.full_size if self.is_as_ordered else None


class _Average:
    """Of a frame's colour, guides and layers."""

    def __init__(self, first: Frame) -> None:
        self._color = RunningMean(keeps_variance=True)
        self._buffers = {"color": self._color} | {name: RunningMean() for name in GUIDES if name in first.buffers}
        self._extras = {name: RunningMean() for name in first.extras}
        self.with_one_more(first)

    def with_one_more(self, frame: Frame) -> Frame:
        for means, pictures in ((self._buffers, frame.buffers), (self._extras, frame.extras)):
            for name, mean in means.items():
                mean.add(pictures[name].data())
        count, extras = self._color.count, {name: picture_of(each.mean) for name, each in self._extras.items()}
        buffers = {**frame.buffers, **{name: picture_of(each.mean) for name, each in self._buffers.items()}}
        variance = self._color.variance if count >= FEWEST_FRAMES else None
        averaged = replace(frame, buffers=buffers, extras=extras).with_arrays(motion=None, variance=variance)
        return averaged.with_live(averaged_frames=count)


class ProgramSource(Source, Reloads, HasCamera, Converges, HasControls):
    """It has nothing to poll: `Viewer` hands each frame straight to the image's stream.

    `prepare` may run on a thread of the program's, one call at a time. The rest belongs to the main thread.
    """

    def __init__(self, name: str, camera: Camera) -> None:
        self.name, self.live = name, True
        self.viewport = Viewport(pace_of_device(""), None)  # until there is a window
        self.camera = self.home_camera = camera
        self.controls: dict[str, Slider | Checkbox] = {}
        self.paused, self.averages_at_rest = False, True
        self.is_watched = True  # somebody can move the camera, so a rest will end
        self._last: _Made | None = None
        self._average: _Average | None = None
        self._diagnosis = OccasionalDiagnosis()
        self._outline: NDArray[np.float64] | None = None
        self._view_id = self._frames = self._frames_wanted = 0

    def order(self) -> Order:
        """For a frame that is begun now."""
        if self._last and not self._is_unchanged(self._last.order):
            self.viewport.note_change()
        return Order(self.camera, self.moves, self.viewport.size, self.viewport.full_size)

    @property
    def moves(self) -> int:
        return sum(control.moves for control in tuple(self.controls.values()))  # `render` may add one

    def _is_unchanged(self, order: Order) -> bool:
        return (order.camera, order.moves) == (self.camera, self.moves)

    @property
    def _is_up_to_date(self) -> bool:
        if (last := self._last) is None or not self._is_unchanged(last.order) or self.is_too_noisy(last.frame):
            return False
        return not last.is_as_ordered or (last.size, last.order.full_size) == (
            self.viewport.size,
            self.viewport.full_size,
        )

    @property
    def has_converged(self) -> bool:
        """A program that keeps to a size of its own keeps its own pace too."""
        last = self._last
        may_rest = self.is_watched and self.averages_at_rest and not self.camera_path
        if not (last and last.fills and may_rest):
            return False
        return self.viewport.is_enough(last.frame.live.averaged_frames) and self._is_up_to_date

    @property
    def is_paused(self) -> bool:
        """And nothing calls for another frame."""
        return self.paused and self._is_up_to_date

    def is_too_noisy(self, frame: Frame) -> bool:
        """The newest frame would look worse than the smaller picture on the screen."""
        return frame.live.averaged_frames < self._frames_wanted

    def prepare(self, order: Order, frame: Frame, *, still: bool) -> Frame:
        """Adds what follows from the earlier frames."""
        made, last = _Made(order, frame), self._last
        has_new_scene = last is None or last.order.moves != order.moves
        is_at_rest = last is not None and not has_new_scene and last.order.camera == order.camera
        if not (is_at_rest and (still or self.paused)):
            self.viewport.note_change()
        self.viewport.note_frame()
        is_same_view = last is not None and still and is_at_rest and _form(last.frame) == _form(frame)
        if last and is_same_view and self.averages_at_rest:
            self._average = self._average or _Average(last.frame)
            frame = self._average.with_one_more(frame)
        else:
            self._average, self._frames_wanted = None, 0
            self._view_id += not is_same_view
            if last and still and is_at_rest and self.averages_at_rest and made.fills == last.fills is not None:
                self._frames_wanted = samples_to_replace(last.size, last.frame.live.averaged_frames, made.size)
        # A diagnosis would bring the frame to the host.
        if not is_on_device(frame.buffers["color"].data()):
            frame = self._diagnosis.apply(frame)
        if depth := frame.buffers.get("depth"):
            if self._outline is None:
                self._outline = _points_seen(order.camera, depth)
            if last and last.order.camera != order.camera and "motion" not in frame.buffers:
                rays, eye = order.camera.pixel_rays(made.size), order.camera.eye
                motion = motion_from_depth(depth.data(), rays, last.order.camera.projection(made.size, eye))
                frame = frame.with_arrays(motion=motion)
        frame = frame.with_live(view_id=self._view_id, is_cut=has_new_scene, full_size=made.fills)
        self._last = _Made(order, frame)
        return frame

    def point_at(self, across: float, down: float) -> NDArray[np.float64] | None:
        if (last := self._last) is None or (depth := last.frame.buffers.get("depth")) is None:
            return None
        column, row = (min(int(share * side), side - 1) for share, side in zip((across, down), last.size, strict=True))
        (distance,) = depth.pixel(column, row)
        return last.order.camera.points_at(last.size, column, row, distance) if 0 < distance < np.inf else None

    def outline(self) -> NDArray[np.float64] | None:
        """Of what the first frame with a surface showed."""
        return self._outline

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
        self._last = self._average = None


def _form(frame: Frame) -> object:
    guides = [name for name in GUIDES if name in frame.buffers]
    return frame.width, frame.height, type(frame.buffers["color"]), guides, frame.extras.keys()


def _points_seen(camera: Camera, depth: Picture) -> NDArray[np.float64] | None:
    step = -(-max(depth.shape) // _OUTLINE_SIDE_PX)
    depths = depth.region(slice(0, depth.height, step), slice(0, depth.width, step))
    rows, columns = hits = np.nonzero((depths > 0) & (depths < np.inf))
    if not len(rows):
        return None
    points = camera.points_at((depth.width, depth.height), columns * step, rows * step, depths[hits])
    return np.asarray(points[depths[hits] <= _OUTLINE_DEPTHS * np.median(depths[hits])])
