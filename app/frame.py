"""What a source gives the viewer, and what the reader gives everyone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..gpu.notices import Notice
from ..gpu.transfer import Image
from .picture import Picture, pictures

GUIDES = ("albedo", "normal")
RENDERER = "the renderer's denoiser"


@dataclass(frozen=True)
class Rect:
    x: int
    y: int
    width: int
    height: int


class ToneCurve(Protocol):
    """How a file's stored values stand for light, where that is neither linear nor sRGB."""

    @property
    def name(self) -> str: ...

    def decode(self, stored: Image) -> Image: ...

    def encode(self, linear: Image) -> Image: ...


class ColorKind(Enum):
    """What a frame's colour holds."""

    LIGHT = auto()
    UNTEXTURED = auto()  # light with the texture divided out, whose albedo is white
    ALBEDO = auto()  # a surface colour, as in a colour pass
    DATA = auto()  # its file holds only mattes or the like


@dataclass(frozen=True, eq=False)
class ColorEncoding:
    hdr: bool = True
    srgb: bool = False
    to_rec709: Image | None = None  # (3, 3), times a linear colour as a column; None if that is in Rec.709 already
    curve: ToneCurve | None = None  # what the reader decoded the colour with

    def in_rec709(self, linear: Image) -> Image:
        """Linear colours in these primaries, such as a frame's result, in those of sRGB."""
        if self.to_rec709 is None:
            return linear
        with np.errstate(over="ignore", invalid="ignore"):
            return linear @ self.to_rec709.T


@dataclass(frozen=True)
class Geometry:
    data_window: Rect | None = None  # None: the arrays fill the picture
    display_window: Rect | None = None
    pixel_aspect: float = 1.0  # a pixel's width over its height
    wraps: str = ""  # "x", "y" or "xy": the directions in which the picture repeats, as a panorama does in x


@dataclass(frozen=True, eq=False)
class Origin:
    """The file or stream that a frame was read from."""

    roles: Mapping[str, str] = field(default_factory=dict)  # a buffer's name -> its layer or file
    layers: tuple[str, ...] = ()  # every layer that could take a role
    path: Path | None = None
    fps: Fraction | None = None  # the rate that its header states
    lossy: str = ""  # the compression's name, if the colour lost detail to it
    denoised_with: str | None = None  # the model named in a file that grainless wrote, or RENDERER
    denoised_layers: frozenset[str] = frozenset()  # those of that file which must not be denoised again


class FrameNotice(Enum):
    """The kinds of a frame's notices."""

    COLOR_CHOICE = auto()
    OTHER_VIEW_LAYERS = auto()
    OTHER_EYES = auto()
    GUIDE_CHOICE = auto()
    NORMAL_ENCODING = auto()


@dataclass(frozen=True, eq=False)
class Diagnosis:
    warnings: tuple[str, ...] = ()  # something is wrong with the input
    notices: tuple[Notice, ...] = ()  # a choice was made that is worth knowing
    faults: NDArray[np.bool_] | None = None  # (H, W): the pixels that the warnings speak of
    useless_guides: tuple[str, ...] = ()  # those that it has, but that would do harm
    noisy_guides: tuple[str, ...] = ()  # those that prefiltering would improve
    has_shared_noise: bool = False  # neighbouring pixels share it, as after a splatting filter


@dataclass(frozen=True)
class LiveInfo:
    """How a frame stands to the earlier ones of a live source."""

    samples: int | None = None  # for each pixel, where the source counts them
    view_id: int | None = None  # frames that share it show the same scene from the same camera
    averaged_frames: int = 1  # the source averaged this many frames of one view
    is_cut: bool = False  # the earlier frames have no bearing on it
    full_size: tuple[int, int] | None = None  # of the canvas that it was rendered to fill, perhaps with fewer pixels
    arrived_s: float | None = None  # by perf_counter: when it was whole, if that was before it was asked for


@dataclass(frozen=True, eq=False)
class Frame:
    """One noisy picture: its buffers by name, and what is known of them.

    color   (H, W, 3), premultiplied; the only one that every frame has
    albedo  (H, W, 3)
    normal  (H, W, 3), in [-1, 1]
    alpha   (H, W)
    motion  (H, W, 2), in pixels, to where each surface was in the source's previous frame; x right, y down
    depth   (H, W), the distance from the eye along each pixel's ray
    variance  (H, W, 3), of a colour that is the mean of several frames
    denoised  (H, W, 3), a result that its file holds, and that is kept
    """

    name: str
    buffers: Mapping[str, Picture]
    kind: ColorKind = ColorKind.LIGHT
    encoding: ColorEncoding = field(default_factory=ColorEncoding)
    geometry: Geometry = field(default_factory=Geometry)
    origin: Origin = field(default_factory=Origin)
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    live: LiveInfo = field(default_factory=LiveInfo)
    extras: Mapping[str, Picture] = field(default_factory=dict)  # a program's own layers, only to be looked at

    @property
    def guides(self) -> tuple[str, ...]:
        """The buffers that guide the denoiser. No network takes a normal without an albedo."""
        usable = tuple(role for role in GUIDES if role in self.buffers and role not in self.diagnosis.useless_guides)
        return usable if "albedo" in usable else ()

    @property
    def is_data(self) -> bool:
        return self.kind is ColorKind.DATA

    @property
    def is_denoised(self) -> bool:
        return self.origin.roles.get("color") in self.origin.denoised_layers

    @property
    def width(self) -> int:
        return self.buffers["color"].width

    @property
    def height(self) -> int:
        return self.buffers["color"].height

    def array(self, name: str) -> Image | None:
        """A buffer on the host, if the frame has it."""
        return self.buffers[name].array() if name in self.buffers else None

    @property
    def color(self) -> Image:
        return self.buffers["color"].array()

    @property
    def albedo(self) -> Image | None:
        return self.array("albedo")

    @property
    def normal(self) -> Image | None:
        return self.array("normal")

    @property
    def alpha(self) -> Image | None:
        return self.array("alpha")

    def with_arrays(self, **arrays: Any) -> "Frame":
        """With these buffers added or replaced. None takes one away."""
        kept = {name: picture for name, picture in self.buffers.items() if name not in arrays}
        return replace(self, buffers=kept | pictures(**arrays))

    def with_roles(self, **roles: str | None) -> "Frame":
        """With these buffers named as coming from these layers or files. None takes one away."""
        named = {role: name for role, name in {**self.origin.roles, **roles}.items() if name is not None}
        return self.with_origin(roles=named)

    def with_origin(self, **changes: Any) -> "Frame":
        return replace(self, origin=replace(self.origin, **changes))

    def with_diagnosis(self, **changes: Any) -> "Frame":
        return replace(self, diagnosis=replace(self.diagnosis, **changes))

    def with_warnings(self, *warnings: str) -> "Frame":
        return self.with_diagnosis(warnings=(*self.diagnosis.warnings, *warnings))

    def with_live(self, **changes: Any) -> "Frame":
        return replace(self, live=replace(self.live, **changes))

    def without_wrap(self) -> "Frame":
        """As a picture that ends at its edges."""
        return replace(self, geometry=replace(self.geometry, wraps=""))

    def detached(self) -> "Frame":
        """The same frame, free of GL, for another thread to use."""
        buffers = {name: picture.detached() for name, picture in self.buffers.items()}
        return self if buffers == self.buffers else replace(self, buffers=buffers)
