"""Where everything lies, in framebuffer pixels from the top left. The canvas, overlay and mouse share these sums."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from ..frame import Frame, Rect, TextureFrame
from .viewer import Kind, Layout, ViewerState

# At a UI scale of 1.
SIDEBAR_PX = 348
TOOLBAR_PX = 40
STATUS_PX = 26
TIMELINE_PX = 76
CAPTION_PX = 24
NOTE_PX = 22
GAP_PX = 6
NARROWEST_WINDOW_PX = 700

MIN_ZOOM, MAX_ZOOM = 1 / 64, 256.0


class Content(Enum):
    NOISY = auto()
    DENOISED = auto()
    ALBEDO = auto()
    NORMAL = auto()
    DIFFERENCE = auto()
    REFERENCE = auto()
    NOISY_ERROR = auto()
    DENOISED_ERROR = auto()
    LAYER = auto()
    FEATURES = auto()


_CONTENTS = {
    Layout.SPLIT: (Content.NOISY, Content.DENOISED),
    Layout.SIDE_BY_SIDE: (Content.NOISY, Content.DENOISED),
    Layout.NOISY: (Content.NOISY,),
    Layout.DENOISED: (Content.DENOISED,),
    Layout.DIFFERENCE: (Content.DIFFERENCE,),
    Layout.GRID: (Content.NOISY, Content.DENOISED, Content.ALBEDO, Content.NORMAL),
}
_FLIPPED = {Content.NOISY: Content.DENOISED, Content.DENOISED: Content.NOISY}
_ERROR_OF = {Content.NOISY: Content.NOISY_ERROR, Content.DENOISED: Content.DENOISED_ERROR}


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def middle(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def is_empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    def contains(self, x: float, y: float) -> bool:
        return self.x <= x < self.right and self.y <= y < self.bottom

    def clipped(self, other: "Box") -> "Box":
        x, y = max(self.x, other.x), max(self.y, other.y)
        return Box(x, y, max(min(self.right, other.right) - x, 0), max(min(self.bottom, other.bottom) - y, 0))


@dataclass(frozen=True)
class Regions:
    toolbar: Box
    canvas: Box
    notes: Box
    timeline: Box
    status: Box
    sidebar: Box


@dataclass(frozen=True)
class Pane:
    content: Content
    area: Box  # what the picture is fitted to
    clip: Box  # the part of the area that shows this content
    display: Box  # the picture's display window
    data: Box  # its pixels
    zoom: float

    def pixel_at(self, x: float, y: float) -> tuple[int, int] | None:
        """Column and row in the frame's arrays."""
        if not (self.clip.contains(x, y) and self.data.contains(x + 0.5, y + 0.5)):
            return None
        return math.floor((x + 0.5 - self.data.x) / self.zoom), math.floor((y + 0.5 - self.data.y) / self.zoom)


def scale_that_fits(wanted: float, width_px: int) -> float:
    """A narrow window gets smaller text rather than lose controls. In quarter steps, as each needs new fonts."""
    return min(wanted, max(math.floor(4 * width_px / NARROWEST_WINDOW_PX) / 4, 1.0))


def note_count(state: ViewerState) -> int:
    frame = state.host_frame
    # A sequence keeps the line for warnings, or the picture would jump as it plays.
    has_warning_line = bool(frame and frame.warnings) or state.source_of(Kind.SEQUENCE) is not None
    return len(state.messages) + has_warning_line


def regions(state: ViewerState) -> Regions:
    width, height = state.size_px
    scale = state.ui_scale if state.show_overlay else 0
    sidebar, toolbar, status = (round(size * scale) for size in (SIDEBAR_PX, TOOLBAR_PX, STATUS_PX))
    timeline = round(TIMELINE_PX * scale) if state.source_of(Kind.SEQUENCE) else 0
    notes = round(NOTE_PX * scale) * note_count(state)
    left = max(width - sidebar, 1)
    canvas = Box(0, toolbar, left, max(height - toolbar - notes - timeline - status, 1))
    return Regions(
        toolbar=Box(0, 0, left, toolbar),
        canvas=canvas,
        notes=Box(0, canvas.bottom, left, notes),
        timeline=Box(0, canvas.bottom + notes, left, timeline),
        status=Box(0, height - status, width, status),
        sidebar=Box(left, 0, sidebar, height - status),
    )


def windows_of(frame: Frame | TextureFrame) -> tuple[Rect, Rect]:
    """The display window and the data window."""
    whole = Rect(0, 0, frame.width, frame.height)
    if isinstance(frame, TextureFrame):
        return whole, whole
    data = frame.data_window or whole
    return frame.display_window or data, data


def _contents(state: ViewerState) -> tuple[Content, ...]:
    if state.inspected_layer and state.features:
        return (Content.FEATURES,)
    if state.layer is not None:
        return (Content.LAYER,)
    contents = _CONTENTS[state.layout]
    keeps_panes = state.layout in (Layout.SIDE_BY_SIDE, Layout.GRID)
    if state.peek_reference and state.usable_reference:
        return (
            tuple(Content.REFERENCE if c in _FLIPPED else c for c in contents) if keeps_panes else (Content.REFERENCE,)
        )
    if state.flipped:
        swaps = keeps_panes or state.layout is Layout.NOISY
        contents = tuple(_FLIPPED.get(content, content) for content in contents) if swaps else (Content.NOISY,)
    if state.error_map and state.scores:
        return tuple(_ERROR_OF.get(content, content) for content in contents)
    return contents


def _areas(state: ViewerState, count: int, display: Rect) -> list[Box]:
    """Cells of the canvas, each under its caption. Fitted pictures are drawn together rather than spread out."""
    canvas = regions(state).canvas
    caption = round(CAPTION_PX * state.ui_scale) if state.show_overlay else 0
    gap = round(GAP_PX * state.ui_scale)
    columns, rows = min(count, 2), (count + 1) // 2
    width = max((canvas.width - gap * (columns - 1)) // columns, 1)
    height = max((canvas.height - gap * (rows - 1)) // rows - caption, 1)
    if state.zoom is None and state.centre == (0.5, 0.5):
        height = min(height, math.ceil(width * display.height / display.width))
    top = canvas.y + (canvas.height - rows * (height + caption) - gap * (rows - 1)) // 2 + caption
    return [
        Box(index % 2 * (width + gap), top + index // 2 * (height + caption + gap), width, height)
        for index in range(count)
    ]


def _union(a: Rect, b: Rect) -> Rect:
    x, y = min(a.x, b.x), min(a.y, b.y)
    return Rect(x, y, max(a.x + a.width, b.x + b.width) - x, max(a.y + a.height, b.y + b.height) - y)


def _extent(state: ViewerState, contents: tuple[Content, ...]) -> tuple[Rect, Rect]:
    if contents == (Content.FEATURES,) and state.features:
        height, width = state.features.pixels.shape[:2]
        return Rect(0, 0, width, height), Rect(0, 0, width, height)
    assert state.result is not None
    return windows_of(state.result.frame)


def panes(state: ViewerState) -> list[Pane]:
    if state.result is None:
        return []
    contents = _contents(state)
    display, data = _extent(state, contents)
    whole = _union(display, data)
    is_split = state.layout is Layout.SPLIT and len(contents) == 2
    areas = _areas(state, 1, whole) * 2 if is_split else _areas(state, len(contents), whole)
    clips = areas
    if is_split:
        area, wipe_px = areas[0], round(areas[0].width * state.wipe)
        clips = [Box(area.x, area.y, wipe_px, area.height), Box(wipe_px, area.y, area.width - wipe_px, area.height)]
    zoom = state.zoom or min(areas[0].width / whole.width, areas[0].height / whole.height)

    def placed(window: Rect, area: Box) -> Box:
        # Whole pixels, so that at 100% each texel lands on one.
        left = round(area.middle[0] - state.centre[0] * whole.width * zoom)
        top = round(area.middle[1] - state.centre[1] * whole.height * zoom)
        x, y = left + (window.x - whole.x) * zoom, top + (window.y - whole.y) * zoom
        return Box(x, y, window.width * zoom, window.height * zoom)

    return [
        Pane(content, area, clip, placed(display, area), placed(data, area), zoom)
        for content, area, clip in zip(contents, areas, clips, strict=True)
    ]


def wipe_x(shown: list[Pane]) -> float | None:
    return shown[0].clip.right if len(shown) == 2 and shown[0].area == shown[1].area else None


def pan(state: ViewerState, dx_px: float, dy_px: float) -> None:
    for pane in panes(state)[:1]:
        whole = _union(*_extent(state, _contents(state)))
        x = state.centre[0] - dx_px / (whole.width * pane.zoom)
        y = state.centre[1] - dy_px / (whole.height * pane.zoom)
        # Some of the picture always stays in reach.
        state.zoom, state.centre = pane.zoom, (min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0))


def zoom_by(state: ViewerState, factor: float, about_px: tuple[float, float] | None = None) -> None:
    """Keeps the point of the picture under `about_px` where it is."""
    before = panes(state)
    if not before:
        return
    index = next((i for i, pane in enumerate(before) if about_px and pane.clip.contains(*about_px)), 0)
    old = before[index]
    x, y = about_px or old.area.middle
    state.zoom = min(max(old.zoom * factor, min(MIN_ZOOM, old.zoom)), max(MAX_ZOOM, old.zoom))
    new = panes(state)[index]
    ratio = new.zoom / old.zoom
    pan(state, x - (x - old.data.x) * ratio - new.data.x, y - (y - old.data.y) * ratio - new.data.y)
