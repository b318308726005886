"""The one plain object that keys, mouse, flags, panels and tests all read and write."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...gpu.network import Network
from ...gpu.transfer import Image
from ..frame import Frame, Source, TextureFrame

HISTORY_FRAMES = 240
MESSAGE_LIFETIME_S = 12.0
MAX_MESSAGES = 3
PLAIN_VIEW = "sRGB"


class Layout(StrEnum):
    SPLIT = "split"
    SIDE_BY_SIDE = "side-by-side"
    NOISY = "noisy"
    DENOISED = "denoised"
    DIFFERENCE = "difference"
    GRID = "grid"


class Kind(Enum):
    TRACER = auto()
    FILE = auto()
    SEQUENCE = auto()
    STREAM = auto()


class Action(Enum):
    """What cannot be said by setting a field. The comment gives the argument."""

    OPEN = auto()  # list of paths
    SELECT = auto()  # OpenImage
    CLOSE = auto()  # OpenImage
    RELOAD = auto()
    SET_ROLES = auto()  # fields of ReadOptions
    TRACE = auto()  # scene name
    RESIZE_TRACER = auto()  # (width, height)
    LISTEN = auto()  # address, or None to stop
    RECORD = auto()  # path, or None to stop
    LOAD_REFERENCE = auto()  # path
    PIN_REFERENCE = auto()  # "noisy" or "denoised"
    CLEAR_REFERENCE = auto()
    NORMALISE = auto()
    LIST_VIEWS = auto()
    SAVE_RESULT = auto()  # path
    SCREENSHOT = auto()  # path


@dataclass(frozen=True)
class DenoiserSettings:
    backend: str = "auto"
    quality: str | None = None
    weights: Path | None = None
    live: bool = False
    device: int | None = None


@dataclass(frozen=True)
class ModelInfo:
    model: str
    quality: str
    backend: str
    device_name: str
    network: Network


@dataclass(frozen=True, eq=False)
class Shot:
    """A source frame, with what the source said of it when it was taken."""

    frame: Frame | TextureFrame
    source_ms: float | None = None
    samples: int | None = None
    view_id: int | None = None
    path: Path | None = None


@dataclass(frozen=True, eq=False)
class Result:
    """Both halves of the picture, so that they can never come from different frames."""

    shot: Shot
    denoised: Image | int | None = None  # an int is a GL texture; None until the first denoise
    generation: int = -1
    info: ModelInfo | None = None
    denoise_ms: float | None = None
    layer_ms: dict[str, float] = field(default_factory=dict)

    @property
    def frame(self) -> Frame | TextureFrame:
        return self.shot.frame


@dataclass(eq=False)
class OpenImage:
    name: str
    kind: Kind
    open_source: Callable[[], Source]  # called when first shown, and again after being unloaded
    path: Path | None = None
    source: Any = None  # a Source, with the further controls of its kind
    shot: Shot | None = None  # the newest
    result: Result | None = None
    problem: str | None = None
    last_shown_s: float = 0.0
    is_new: bool = True  # it has not been shown yet


@dataclass(frozen=True, eq=False)
class Scores:
    psnr_db: float | None  # None: identical
    flip: float
    error_map: Image


@dataclass(frozen=True, eq=False)
class Measurement:
    image: OpenImage
    result: Result
    reference: Frame
    noisy: Scores
    denoised: Scores


@dataclass(frozen=True)
class ErrorPoint:
    samples: int
    noisy_db: float | None
    denoised_db: float | None


@dataclass(frozen=True)
class Probe:
    x: int
    y: int
    values: dict[str, tuple[float, ...]]


@dataclass(frozen=True, eq=False)
class FeatureSheet:
    layer: str
    shape: tuple[int, ...]  # of the layer's output: (h, w, channels)
    channel: int | None
    pixels: Image


@dataclass(frozen=True)
class Message:
    text: str
    is_error: bool
    expires_s: float


@dataclass
class Counters:
    window: int = 0
    source: int = 0
    denoised: int = 0
    dropped: int = 0


@dataclass(frozen=True)
class ColorView:
    view: str = PLAIN_VIEW
    look: str = ""
    input_space: str = ""


@dataclass
class ViewerState:
    # How the picture is shown.
    layout: Layout = Layout.SPLIT
    wipe: float = 0.5  # across the canvas
    zoom: float | None = None  # screen pixels to an image pixel; None fits
    centre: tuple[float, float] = (0.5, 0.5)  # the point of the picture in the middle of each pane
    exposure_stops: float = 0.0
    offset: float = 0.0
    color_view: ColorView = ColorView()
    checkerboard: bool = True
    mark_faults: bool = False
    error_map: bool = False
    layer: str | None = None  # shown in place of the layout
    flipped: bool = False
    peek_reference: bool = False
    inspected_layer: str | None = None  # of the network
    inspected_channel: int | None = None

    # The overlay.
    show_overlay: bool = True
    show_help: bool = False
    tab: str = "Denoise"
    dialog: Action | None = None  # asks for this action's path
    ui_scale: float = 1.0
    size_px: tuple[int, int] = (1280, 720)
    pointer_px: tuple[float, float] | None = None  # while over the canvas

    # What is denoised, and how.
    backend: str = "auto"
    quality: str | None = None
    paused: bool = False
    camera_moved: bool = False
    listen_address: str = "127.0.0.1:14158"
    requests: deque[tuple[Action, Any]] = field(default_factory=deque)
    quit: bool = False

    # Written by the viewer.
    images: list[OpenImage] = field(default_factory=list)
    selected: OpenImage | None = None
    wanted: OpenImage | None = None  # becomes selected once it has a picture
    scenes: tuple[str, ...] = ()
    scene: str = ""
    listening_on: str | None = None
    recording_to: Path | None = None
    denoising: bool = False
    transfer_path: str = ""
    card_hint: str | None = None
    model_notices: tuple[str, ...] = ()
    views: tuple[str, ...] = ()  # empty until OpenColorIO is loaded
    looks: tuple[str, ...] = ()
    input_spaces: tuple[str, ...] = ()
    color_config: str = ""
    reference: Frame | None = None
    measurement: Measurement | None = None
    error_curve: list[ErrorPoint] = field(default_factory=list)
    histograms: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    layer_pixels: tuple[str, Image] | None = None
    features: FeatureSheet | None = None
    probe: Probe | None = None
    frame_ms: deque[float] = field(default_factory=lambda: deque(maxlen=HISTORY_FRAMES))
    stage_ms: dict[str, float | None] = field(default_factory=dict)
    counters: Counters = field(default_factory=Counters)
    messages: list[Message] = field(default_factory=list)
    changed: bool = True  # the window must be drawn again

    @property
    def result(self) -> Result | None:
        return self.selected.result if self.selected else None

    @property
    def host_frame(self) -> Frame | None:
        result = self.result
        return result.frame if result and isinstance(result.frame, Frame) else None

    @property
    def usable_reference(self) -> Frame | None:
        """The reference, if it has the size of the picture."""
        result, reference = self.result, self.reference
        if result and reference and (reference.width, reference.height) == (result.frame.width, result.frame.height):
            return reference
        return None

    @property
    def scores(self) -> Measurement | None:
        """The newest figures for this image and reference. On a live source they may be a few frames old."""
        found = self.measurement
        return found if found and found.image is self.selected and found.reference is self.usable_reference else None

    def source_of(self, kind: Kind) -> Any:
        return self.selected.source if self.selected and self.selected.kind is kind else None

    def layer_names(self) -> list[str]:
        if self.selected and self.selected.kind is Kind.TRACER:
            return ["albedo", "normal"]
        frame = self.host_frame
        return [name for name in frame.layers if name != frame.origins.get("color")] if frame else []

    def request(self, action: Action, argument: Any = None) -> None:
        self.requests.append((action, argument))

    def say(self, text: str, *, error: bool = False) -> None:
        others = [message for message in self.messages if message.text != text]
        self.messages = [*others, Message(text, error, time.monotonic() + MESSAGE_LIFETIME_S)][-MAX_MESSAGES:]
        self.changed = True

    def show(self, image: OpenImage) -> None:
        """A new image opens fitted. Among those already seen the zoom is kept, so that they can be compared."""
        if image.is_new:
            self.fit()
        self.selected, self.wanted, self.layer, self.changed, image.is_new = image, None, None, True, False
        self.frame_ms.clear()

    def fit(self) -> None:
        self.zoom, self.centre = None, (0.5, 0.5)

    def choose_layout(self, layout: Layout) -> None:
        self.layout, self.layer = layout, None
        self.inspect(None)

    def inspect(self, layer: str | None) -> None:
        if (layer is None) != (self.inspected_layer is None):
            self.fit()
        self.inspected_layer, self.inspected_channel = layer, None
