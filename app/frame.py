"""What a source gives the viewer, and what the reader gives everyone."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..gpu.transfer import Image


@dataclass(frozen=True)
class Rect:
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class Frame:
    """One noisy picture on the host, top row first. Nobody writes to its arrays."""

    name: str
    color: Image  # (H, W, 3), premultiplied
    albedo: Image | None = None
    normal: Image | None = None  # in [-1, 1]
    alpha: Image | None = None  # (H, W)
    hdr: bool = True
    srgb: bool = False  # the colour is sRGB-encoded
    origins: dict[str, str] = field(default_factory=dict)  # "color", "albedo", "normal" or "alpha" -> its layer or file
    layers: tuple[str, ...] = ()  # every layer that could take a role
    data_window: Rect | None = None  # None: the arrays fill the picture
    display_window: Rect | None = None
    warnings: tuple[str, ...] = ()  # something is wrong with the input
    notices: tuple[str, ...] = ()  # a choice was made that is worth knowing
    faults: NDArray[np.bool_] | None = None  # (H, W): the pixels that the warnings speak of

    @property
    def width(self) -> int:
        return int(self.color.shape[1])

    @property
    def height(self) -> int:
        return int(self.color.shape[0])


@dataclass(frozen=True, eq=False)
class TextureFrame:
    """A linear HDR frame in RGBA32F GL textures, top row first, valid until its source draws the next."""

    name: str
    width: int
    height: int
    color: int
    albedo: int
    normal: int
    samples: int  # accumulated for each pixel


class Source(Protocol):
    """Polled on the main thread."""

    name: str
    live: bool  # frames keep coming, so speed matters more than the last decibel

    def poll(self) -> Frame | TextureFrame | None:
        """The newest frame not yet handed out. Never waits for a file or a socket."""

    def take_messages(self) -> list[str]:
        """One-line problems since the last call, such as a file that could not be read."""

    def close(self) -> None: ...
