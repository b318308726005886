"""What the viewer asks of a source of frames, and a small protocol for each further thing that one may do.

A source says what it can do by inheriting from these. All are used on the main thread, and none may wait.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..camera import Camera
from ..frame import Frame
from ..images.aovs.passes import PassKind
from ..images.options import ReadOptions
from ..images.sequences.frame_files import FrameFile
from ..images.sequences.watching import Stamp
from ..tracer.camera_path import CameraPath
from ..tracer.lighting import Lighting
from ..tracer.scene import Scene
from .controls import Checkbox, Slider
from .viewport import Viewport

_Ability = TypeVar("_Ability")


class Source(Protocol):
    name: str
    live: bool  # frames keep coming, so speed matters more than the last decibel
    problem: str | None = None  # why the last attempt gave no frame

    def poll(self) -> Frame | None:
        """The newest frame not yet handed out."""

    def close(self) -> None: ...


def ability(source: Source | None, protocol: type[_Ability]) -> _Ability | None:
    """The source, if it has declared this protocol."""
    return source if protocol in type(source).__mro__ else None  # type: ignore[return-value]


class Reloads(Protocol):
    def reload(self) -> None:
        """Reads its input again, or starts its picture afresh."""


class ReadsFiles(Protocol):
    """It can be closed to save memory, and opened again."""

    @property
    def batch_inputs(self) -> tuple[str, ...]:
        """What `grainless denoise` takes to read the same files."""

    @property
    def loading(self) -> bool:
        """The frame that is wanted has not been tried yet."""

    @property
    def pending(self) -> bool:
        """Its file looks unfinished, and will be tried again."""


class HasLayers(Protocol):
    """Its frames are made of layers, which the user may look at or give other roles."""

    options: ReadOptions

    def set_options(self, options: ReadOptions) -> None: ...

    def read_pass(self, frame: Frame, layer: str) -> tuple[Frame, PassKind]:
        """`frame` with one of its layers as the colour. Called on another thread, so it may wait."""


class HasCamera(Protocol):
    camera: Camera
    home_camera: Camera  # where a reset puts it
    camera_path: CameraPath | None = None  # moves it, a step for each frame
    paused: bool  # it then makes a frame only when the camera, the size or the scene changes

    def point_at(self, across: float, down: float) -> NDArray[np.float64] | None:
        """The surface that is seen at these shares of the picture's width and height, if one is known."""

    def outline(self) -> NDArray[np.float64] | None:
        """(n, 3) points that span the scene, without its floor and far reaches, if any are known."""


class HasScene(Protocol):
    """It traces a scene, whose light the user may choose."""

    @property
    def scene(self) -> Scene:
        """As it is lit."""

    @property
    def lighting(self) -> Lighting: ...

    def set_lighting(self, lighting: Lighting) -> None: ...

    @property
    def left_out(self) -> list[str]:
        """What its files hold that is not shown."""

    @property
    def progress(self) -> tuple[str, float] | None:
        """The step of a reload that is under way, and the share that is done."""


class Converges(Protocol):
    """It renders at its viewport's size. It knows when nothing changes, and can then average its frames."""

    viewport: Viewport
    averages_at_rest: bool

    @property
    def has_converged(self) -> bool:
        """It has reached the sample limit, and makes no more frames until something changes."""


class HasControls(Protocol):
    controls: dict[str, Slider | Checkbox]  # by label


class DropsFrames(Protocol):
    @property
    def dropped_frames(self) -> int:
        """How many were replaced before they were asked for, in all."""


class Hold(Protocol):
    def close(self) -> None: ...


class Renders(Protocol):
    """Each poll draws into GL textures, which are valid until the next. A slow frame takes several, a strip in each."""

    seed: int
    samples_per_frame: int
    accumulate: bool  # the user's own wish to add up samples, whatever `averages_at_rest` says
    animate: bool
    is_repeatable: bool  # time goes by frames, and none may be dropped
    strips_drawn: int  # of the frame that the last poll worked on

    @property
    def size(self) -> tuple[int, int]:
        """Of the next frame."""

    def resize(self, size: tuple[int, int] | None) -> None:
        """Fixes the size. With None, it follows the canvas."""

    def follow_viewport(self) -> None:
        """Settles the next frame's size. Call it before a poll, once the camera has moved."""

    @property
    def draws_in_strips(self) -> bool:
        """The next frame may take more than one poll."""

    def hold(self) -> Hold:
        """Keeps the last frame's textures as they are until the hold is closed, whatever becomes of the source."""

    @property
    def is_animated(self) -> bool: ...

    @property
    def is_out_of_date(self) -> bool:
        """The camera, the size or the scene has changed since the last frame."""


@dataclass(frozen=True)
class FrameSummary:
    mean_brightness: float | None  # linear luminance; None if the frame could not be read
    warnings: tuple[str, ...] = ()
    pending: bool = False  # the file is unfinished, and will be tried again


class HasTimeline(Protocol):
    files: Sequence[FrameFile]
    index: int
    playing: bool
    is_held: bool  # playback waits, because the current frame is not on the screen yet
    fps: float
    in_point: int | None  # indices; playback loops between them
    out_point: int | None
    revision: int  # rises when a file comes, goes or changes, and when a frame enters or leaves memory

    @property
    def path(self) -> Path | None:
        """The current frame's file; None while there are none."""

    @property
    def loop(self) -> range:
        """The indices from the in point to the out point."""

    @property
    def absent_guide(self) -> str | None:
        """What to tell the user, if a guide that they named is in none of the frames read so far."""

    def index_of(self, path: Path | None) -> int | None: ...

    def index_of_number(self, number: int) -> int | None: ...

    def seek(self, index: int) -> None: ...

    def step(self, count: int) -> None:
        """Wraps around at both ends of the loop."""

    def summary(self, path: Path) -> FrameSummary | None:
        """None until the file has been tried."""

    def stamp(self, path: Path) -> Stamp:
        """Changes with any of the frame's files."""

    def frame_at(self, path: Path) -> Frame | None:
        """If it is in memory. It is the same object for as long as its files do not change."""

    def read(self, path: Path) -> Frame:
        """From memory or from disk. Called on another thread, so it may wait."""

    def frames_by_need(self) -> list[Frame]:
        """Those in memory, in the order in which they will be shown."""

    def set_budget(self, total_bytes: int, extra_bytes_per_px: int) -> None:
        """How much memory its frames may take, with what the caller keeps beside each."""
