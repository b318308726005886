"""How the picture is shown, and the window around it."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from pathlib import Path

from ..images.formats.view_transforms import ColorView
from .actions import Action


class Layout(StrEnum):
    SPLIT = "split"
    SIDE_BY_SIDE = "side-by-side"
    NOISY = "noisy"
    DENOISED = "denoised"
    DIFFERENCE = "difference"
    GRID = "grid"
    HISTORY = "history"


class Channel(IntEnum):
    """The numbers are those of shaders/display_tone.glsl."""

    RGB = 0
    RED = 1
    GREEN = 2
    BLUE = 3
    ALPHA = 4
    LUMINANCE = 5


@dataclass(frozen=True)
class Tone:
    """How stored values become the screen's."""

    exposure_stops: float = 0.0
    offset: float = 0.0
    gamma: float = 1.0
    channel: Channel = Channel.RGB
    false_color: bool = False


@dataclass
class View:
    layout: Layout = Layout.SPLIT
    wipe: float = 0.5  # across the canvas
    zoom: float | None = None  # screen pixels to an image pixel; None fits
    centre: tuple[float, float] = (0.5, 0.5)  # the point of the picture in the middle of each pane
    tone: Tone = Tone()
    color_view: ColorView = field(default_factory=ColorView)
    checkerboard: bool = True
    mark_faults: bool = False
    layer: str | None = None  # of the image, shown in place of the layout
    flipped: bool = False

    def fit(self) -> None:
        self.zoom, self.centre = None, (0.5, 0.5)


@dataclass(frozen=True)
class ColorChoices:
    """What the OpenColorIO config offers; empty until it is loaded."""

    config: str = ""
    views: tuple[str, ...] = ()
    looks: tuple[str, ...] = ()
    input_spaces: tuple[str, ...] = ()


@dataclass
class Browsing:
    """What the viewer has found on disk for the file dialog."""

    folder: Path | None = None
    entries: tuple[tuple[str, bool], ...] = ()  # of that folder: each name, and whether it is a folder
    problem: str = ""  # with the path that was last confirmed
    may_replace: Path | None = None  # the user has been asked, and confirming it again replaces it


@dataclass
class Window:
    size_px: tuple[int, int] = (1280, 720)
    ui_scale: float = 1.0
    pointer_px: tuple[float, float] | None = None  # while over the canvas
    show_overlay: bool = True
    show_help: bool = False
    tab: str = "Denoise"
    dialog: Action | None = None  # asks for this action's path
    browsing: Browsing = field(default_factory=Browsing)
    vsync: bool = True
