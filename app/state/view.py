"""How the picture is shown, and the window around it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from pathlib import Path

from ..images.formats.view_transforms import ColorView, ViewChoices
from .actions import Action

TABS = ("Denoise", "Source", "Compare", "Display")
# At a UI scale of 1: the narrowest and the widest.
SIDEBAR_WIDTHS_PX = (360, 720)
PASS_LIST_WIDTHS_PX = (110, 420)


class Layout(StrEnum):
    SPLIT = "split"
    SIDE_BY_SIDE = "side-by-side"
    NOISY = "noisy"
    DENOISED = "denoised"
    DIFFERENCE = "difference"
    GRID = "grid"
    HISTORY = "history"

    def title_for(self, *, has_side_b: bool) -> str:
        renamed = {Layout.NOISY: "Only A", Layout.DENOISED: "Only B"} if has_side_b else {}
        return renamed.get(self) or self.value.replace("-", " ").capitalize()


class Channel(IntEnum):
    """The numbers are those of shaders/display_tone.glsl."""

    RGB = 0
    RED = 1
    GREEN = 2
    BLUE = 3
    ALPHA = 4
    LUMINANCE = 5


class Coloring(IntEnum):
    """The numbers are those of shaders/display_tone.glsl."""

    LIGHT = 0
    DATA = 1
    RANGE = 2
    DIFFERENCE = 3
    HEAT = 4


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
    chosen_view: ColorView | None = None  # the last that the user picked in the window
    checkerboard: bool = True
    mark_faults: bool = False
    layer: str | None = None  # the pass that is shown in place of the picture
    flipped: bool = False

    def fit(self) -> None:
        self.zoom, self.centre = None, (0.5, 0.5)


@dataclass(frozen=True)
class ColorChoices:
    """What the OpenColorIO config offers; empty until it is loaded."""

    views: tuple[str, ...] = ()
    of_view: Mapping[str, ViewChoices] = field(default_factory=dict)  # all but plain sRGB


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
    show_passes: bool = True
    sidebar_px: int = 380  # at a UI scale of 1, like the next
    pass_list_px: int = 164
    tab: str = TABS[0]
    picks_pixel: bool = False  # the next click on the picture copies its values
    asks_to_quit: bool = False
    last_folder: Path | None = None
    dialog: Action | None = None  # asks for this action's path
    browsing: Browsing = field(default_factory=Browsing)
    vsync: bool = True
