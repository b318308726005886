"""Where everything lies, in framebuffer pixels from the top left. The canvas, overlay and mouse share these sums."""

import math
from dataclasses import dataclass, replace

from ..frame import Frame, Rect
from ..sources.source import HasCamera, HasLayers, HasTimeline
from .contents import Content, shown_contents
from .view import PASS_LIST_WIDTHS_PX, SIDEBAR_WIDTHS_PX, Layout, Window
from .viewer import ViewerState

# At a UI scale of 1.
MENU_PX = 25
TOOLBAR_PX = 35
STATUS_PX = 26
CAMERA_HELP_PX = 22
TIMELINE_PX = 80
CAPTION_PX = 24
NARROWEST_CANVAS_PX = 240
GAP_PX = 6
GRIP_PX = 6
NARROWEST_WINDOW_PX = 700

MIN_ZOOM, MAX_ZOOM = 1 / 64, 256.0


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
    menu: Box
    toolbar: Box
    pass_list: Box
    canvas: Box
    timeline: Box
    camera_help: Box
    status: Box
    sidebar: Box


@dataclass(frozen=True)
class Pane:
    content: Content
    area: Box  # what the picture is fitted to
    clip: Box  # the part of the area that shows this content
    display: Box  # the picture's display window
    data: Box  # its pixels
    zoom: float  # screen pixels to an image pixel's height
    pixel_aspect: float
    view_zoom: float  # the same at the picture's full size, which a viewport in motion does not have

    @property
    def pixel_width(self) -> float:
        return self.zoom * self.pixel_aspect

    def pixel_at(self, x: float, y: float) -> tuple[int, int] | None:
        """Column and row in the frame's arrays."""
        if not (self.clip.contains(x, y) and self.data.contains(x + 0.5, y + 0.5)):
            return None
        return math.floor((x + 0.5 - self.data.x) / self.pixel_width), math.floor((y + 0.5 - self.data.y) / self.zoom)


def scale_that_fits(wanted: float, width_px: int) -> float:
    """A narrow window gets smaller text rather than lose controls. In quarter steps, as each needs new fonts."""
    return min(wanted, max(math.floor(4 * width_px / NARROWEST_WINDOW_PX) / 4, 1.0))


def has_pass_list(state: ViewerState) -> bool:
    """A source with a camera has none, since its picture is rendered to fill the canvas."""
    return bool(state.can(HasLayers) and state.frame and len(state.frame.origin.layers) > 1)


def regions(state: ViewerState) -> Regions:
    timeline, camera_help = (state.can(protocol) is not None for protocol in (HasTimeline, HasCamera))
    has_passes = state.window.show_passes and has_pass_list(state)
    return _regions(state.window, has_passes=has_passes, has_timeline=timeline, has_camera=camera_help)


def _regions(window: Window, *, has_passes: bool, has_timeline: bool, has_camera: bool) -> Regions:
    width, height = window.size_px
    scale = window.ui_scale if window.show_overlay else 0
    menu, toolbar, status = (round(size * scale) for size in (MENU_PX, TOOLBAR_PX, STATUS_PX))
    timeline, camera_help = round(TIMELINE_PX * scale) * has_timeline, round(CAMERA_HELP_PX * scale) * has_camera
    # In a narrow window the panels give way to the picture, and the list of passes first.
    spare = width - NARROWEST_CANVAS_PX * scale
    sidebar = round(max(min(window.sidebar_px * scale, spare), SIDEBAR_WIDTHS_PX[0] * scale))
    passes = round(min(window.pass_list_px * scale, spare - sidebar))
    passes *= has_passes and passes >= int(PASS_LIST_WIDTHS_PX[0] * scale)
    left, top = max(width - sidebar, 1), menu + toolbar
    canvas = Box(passes, top, left - passes, max(height - top - timeline - camera_help - status, 1))
    return Regions(
        menu=Box(0, 0, left, menu),
        toolbar=Box(0, menu, left, toolbar),
        pass_list=Box(0, top, passes, canvas.height),
        canvas=canvas,
        timeline=Box(0, canvas.bottom, left, timeline),
        camera_help=Box(0, canvas.bottom + timeline, left, camera_help),
        status=Box(0, height - status, width, status),
        sidebar=Box(left, 0, sidebar, height - status),
    )


def dialog_room(state: ViewerState, width: float) -> Box:
    """A column of the window, over the middle of the canvas if it fits there. `width` is at a UI scale of 1."""
    (window_width, window_height), middle = state.window.size_px, regions(state).canvas.middle[0]
    width_px = min(round(width * state.window.ui_scale), window_width)
    return Box(min(max(middle - width_px / 2, 0), window_width - width_px) // 1, 0, width_px, window_height)


def _caption_px(window: Window) -> int:
    return round(CAPTION_PX * window.ui_scale) if window.show_overlay else 0


def viewport_size_px(window: Window) -> tuple[int, int]:
    """Of a picture that fills the canvas. It is the same in every layout, or each would throw its samples away."""
    canvas = _regions(window, has_passes=False, has_timeline=False, has_camera=True).canvas
    return int(canvas.width), max(int(canvas.height) - _caption_px(window), 1)


def windows_of(frame: Frame) -> tuple[Rect, Rect]:
    """The display window and the data window."""
    whole = Rect(0, 0, frame.width, frame.height)
    data = frame.geometry.data_window or whole
    return frame.geometry.display_window or data, data


def _areas(state: ViewerState, count: int, aspect: float) -> list[Box]:
    """Cells of the canvas, each under its caption. Fitted pictures are drawn together rather than spread out."""
    canvas, caption = regions(state).canvas, _caption_px(state.window)
    gap = round(GAP_PX * state.window.ui_scale)
    columns, rows = min(count, 2), (count + 1) // 2
    width = max((canvas.width - gap * (columns - 1)) // columns, 1)
    height = max((canvas.height - gap * (rows - 1)) // rows - caption, 1)
    if state.view.zoom is None and state.view.centre == (0.5, 0.5):
        height = min(height, math.ceil(width / aspect))
    top = canvas.y + (canvas.height - rows * (height + caption) - gap * (rows - 1)) // 2 + caption
    return [
        Box(canvas.x + index % 2 * (width + gap), top + index // 2 * (height + caption + gap), width, height)
        for index in range(count)
    ]


def _union(a: Rect, b: Rect) -> Rect:
    x, y = min(a.x, b.x), min(a.y, b.y)
    return Rect(x, y, max(a.x + a.width, b.x + b.width) - x, max(a.y + a.height, b.y + b.height) - y)


def _extent(state: ViewerState, contents: tuple[Content, ...]) -> tuple[Rect, Rect, float]:
    """The display window, the data window and the pixels' aspect."""
    if contents == (Content.FEATURES,) and (features := state.inspection.features):
        sheet = Rect(0, 0, features.picture.width, features.picture.height)
        return sheet, sheet, 1.0
    assert state.frame is not None
    if full_size := state.frame.live.full_size:
        return Rect(0, 0, *full_size), Rect(0, 0, *full_size), 1.0
    return *windows_of(state.frame), state.frame.geometry.pixel_aspect


def _is_split(state: ViewerState, contents: tuple[Content, ...]) -> bool:
    return state.view.layout is Layout.SPLIT and len(contents) == 2


def _picture_size(state: ViewerState) -> tuple[float, float]:
    """Of all that a pane can show, in screen pixels at a zoom of 1."""
    display, data, pixel_aspect = _extent(state, shown_contents(state))
    whole = _union(display, data)
    return whole.width * pixel_aspect, whole.height


def actual_size_px(state: ViewerState) -> tuple[int, int]:
    """The canvas that holds the layout at a zoom of 1, with no overlay and at a UI scale of 1."""
    contents, (width, height) = shown_contents(state), _picture_size(state)
    count = 1 if _is_split(state, contents) else len(contents)
    columns, rows = min(count, 2), (count + 1) // 2
    return columns * (math.ceil(width) + GAP_PX) - GAP_PX, rows * (math.ceil(height) + GAP_PX) - GAP_PX


def panes(state: ViewerState) -> list[Pane]:
    if state.result is None:
        return []
    view, contents, (width, height) = state.view, shown_contents(state), _picture_size(state)
    display, data, pixel_aspect = _extent(state, contents)
    whole, is_split = _union(display, data), _is_split(state, contents)
    clips = areas = _areas(state, 1, width / height) * 2 if is_split else _areas(state, len(contents), width / height)
    if is_split:
        area, wipe_px = areas[0], round(areas[0].width * view.wipe)
        clips = [replace(area, width=wipe_px), replace(area, x=area.x + wipe_px, width=area.width - wipe_px)]
    zoom = view.zoom or min(areas[0].width / width, areas[0].height / height)

    def placed(window: Rect, area: Box) -> Box:
        # Whole pixels, so that at 100% each texel lands on one.
        left = round(area.middle[0] - view.centre[0] * width * zoom)
        top = round(area.middle[1] - view.centre[1] * height * zoom)
        x, y = left + (window.x - whole.x) * zoom * pixel_aspect, top + (window.y - whole.y) * zoom
        return Box(x, y, window.width * zoom * pixel_aspect, window.height * zoom)

    frame, canvas = state.result.frame, regions(state).canvas
    wider, taller = (
        (1, 1) if contents == (Content.FEATURES,) else (data.width / frame.width, data.height / frame.height)
    )
    pixel = zoom * taller, pixel_aspect * wider / taller
    return [
        Pane(content, area, clip.clipped(canvas), placed(display, area), placed(data, area), *pixel, zoom)
        for content, area, clip in zip(contents, areas, clips, strict=True)
    ]


def wipe_x(shown: list[Pane]) -> float | None:
    return shown[0].clip.right if len(shown) == 2 and shown[0].area == shown[1].area else None


def pan(state: ViewerState, dx_px: float, dy_px: float) -> None:
    for pane in panes(state)[:1]:
        width, height = _picture_size(state)
        x = state.view.centre[0] - dx_px / (width * pane.view_zoom)
        y = state.view.centre[1] - dy_px / (height * pane.view_zoom)
        # Some of the picture always stays in reach.
        state.view.zoom, state.view.centre = pane.view_zoom, (min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0))


def zoom_by(state: ViewerState, factor: float, about_px: tuple[float, float] | None = None) -> None:
    """Keeps the point of the picture under `about_px` where it is."""
    before = panes(state)
    if not before:
        return
    index = next((i for i, pane in enumerate(before) if about_px and pane.clip.contains(*about_px)), 0)
    old = before[index]
    x, y = about_px or old.area.middle
    state.view.zoom = min(max(old.view_zoom * factor, min(MIN_ZOOM, old.view_zoom)), max(MAX_ZOOM, old.view_zoom))
    new = panes(state)[index]
    ratio = new.view_zoom / old.view_zoom
    pan(state, x - (x - old.data.x) * ratio - new.data.x, y - (y - old.data.y) * ratio - new.data.y)
