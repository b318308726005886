"""The few controls that the panels are made of. Names from files are drawn as text, never used as imgui labels."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..state.geometry import Box
from . import theme
from .binding import imgui
from .fonts import Fonts
from .theme import Color, packed

LABEL_COLUMN_PX = 84
TOOLTIP_WIDTH_PX = 420
TIP_DELAY_S = 0.6
_FIXED = (
    imgui.WINDOW_NO_TITLE_BAR | imgui.WINDOW_NO_RESIZE | imgui.WINDOW_NO_MOVE | imgui.WINDOW_NO_SAVED_SETTINGS
) | imgui.WINDOW_NO_NAV
_DOCKED = _FIXED | imgui.WINDOW_NO_BACKGROUND | imgui.WINDOW_NO_BRING_TO_FRONT_ON_FOCUS


class Ui:
    def __init__(self, fonts: Fonts) -> None:
        self.fonts = fonts
        self.scale = 1.0
        self._is_tip_wanted = False
        self._tip_place: tuple[float, float] | None = None  # of the control that the pointer rests on
        self._tip_due_s = math.inf
        self.controls: dict[str, Box] = {}  # where each control was last drawn
        self.texts: list[str] = []  # all that was last written
        self.has_open_list = self.closes_lists = False
        self.scrolled_to: object = None  # the image that the list last brought into view

    def begin_frame(self, scale: float) -> None:
        self.scale, self.controls, self.texts, self.has_open_list = scale, {}, [], False
        if not self._is_tip_wanted:
            self._tip_place, self._tip_due_s = None, math.inf
        self._is_tip_wanted = False

    @property
    def is_tip_due(self) -> bool:
        return time.monotonic() >= self._tip_due_s

    def px(self, size: float) -> int:
        return round(size * self.scale)

    @property
    def room_px(self) -> float:
        return float(imgui.get_content_region_available_width())

    @contextmanager
    def panel(self, name: str, box: Box, *, scrolls: bool = False, floating: bool = False) -> Iterator[None]:
        flags = _FIXED if floating else _DOCKED
        flags |= 0 if scrolls else imgui.WINDOW_NO_SCROLLBAR | imgui.WINDOW_NO_SCROLL_WITH_MOUSE
        imgui.set_next_window_position(box.x, box.y)
        imgui.set_next_window_size(max(box.width, 1), max(box.height, 1))
        with imgui.begin(name, flags=flags):
            yield

    @contextmanager
    def small(self) -> Iterator[None]:
        with imgui.font(self.fonts.small):
            yield

    def mark(self, name: str) -> Box:
        """Notes the place of the control just drawn."""
        (x, y), (width, height) = imgui.get_item_rect_min(), imgui.get_item_rect_size()
        self.controls[name] = Box(x, y, width, height)
        return self.controls[name]

    def width_of(self, text: str) -> float:
        return float(imgui.calc_text_size(self.fonts.printable(text))[0])

    def fitted(self, text: str, width_px: float, *, keep_end: bool = False) -> str:
        """Shortened with an ellipsis; in the middle where the end matters, as a frame's number does."""
        text = self.fonts.printable(text)
        if self.width_of(text) <= width_px:
            return text

        def shortened(length: int) -> str:
            tail = length // 2 if keep_end else 0
            return f"{text[: length - tail]}…{text[len(text) - tail :]}"

        fits, too_long = 0, len(text)
        while too_long - fits > 1:
            middle = (fits + too_long) // 2
            fits, too_long = (middle, too_long) if self.width_of(shortened(middle)) <= width_px else (fits, middle)
        return shortened(fits)

    def text(self, text: str, color: Color = theme.TEXT, *, wrap: bool = False, keep_end: bool = False) -> None:
        """Wrapped, or else cut to the room there is, with the whole as a tooltip."""
        self.texts.append(text)
        whole = self.fonts.printable(text)
        shown = whole if wrap else self.fitted(whole, self.room_px, keep_end=keep_end)
        imgui.push_style_color(imgui.COLOR_TEXT, *color)
        imgui.push_text_wrap_pos(0.0 if wrap else -1.0)
        imgui.text_unformatted(shown)
        imgui.pop_text_wrap_pos()
        imgui.pop_style_color()
        if shown != whole:
            self.tip(whole)

    def note(self, text: str, color: Color = theme.MUTED) -> None:
        with self.small():
            self.text(text, color, wrap=True)

    def write(
        self, x: float, y: float, text: str, color: Color = theme.TEXT, align: float = 0.0, on: Any = None
    ) -> float:
        """Text at a place, outside the layout: `align` is 0 from its left, 1 from its right. Returns where it ends."""
        self.texts.append(text)
        width_px = self.width_of(text)
        left = round(x - align * width_px)
        (on or imgui.get_window_draw_list()).add_text(left, round(y), packed(color), self.fonts.printable(text))
        return left + width_px

    def tip(self, text: str) -> None:
        """For the control just drawn, once the pointer has rested on it."""
        if not text or not imgui.is_item_hovered() or imgui.is_mouse_down(0):
            return
        self._is_tip_wanted, place = True, tuple(imgui.get_item_rect_min())
        if place != self._tip_place:
            self._tip_place, self._tip_due_s = place, time.monotonic() + TIP_DELAY_S
        elif self.is_tip_due or self._tip_due_s == math.inf:
            self._tip_due_s = math.inf
            self.tooltip(text)

    def tooltip(self, text: str) -> None:
        with imgui.begin_tooltip():
            imgui.push_text_wrap_pos(self.px(TOOLTIP_WIDTH_PX))
            imgui.text_unformatted("\n".join(map(self.fonts.printable, text.splitlines())))
            imgui.pop_text_wrap_pos()

    def heading(self, text: str) -> None:
        imgui.dummy(0, self.px(2))
        with self.small():
            self.text(text.upper(), theme.MUTED)

    def label(self, text: str) -> None:
        """Begins a row; the next control fills the rest of it."""
        imgui.align_text_to_frame_padding()
        self.text(text, theme.MUTED)
        imgui.same_line(self.px(LABEL_COLUMN_PX))
        imgui.set_next_item_width(-1)

    def button(
        self, label: str, tip: str = "", *, width_px: float = 0, fill: Color | None = None, name: str = ""
    ) -> bool:
        imgui.push_style_color(imgui.COLOR_BUTTON, *(fill or theme.CONTROL))
        imgui.push_style_color(imgui.COLOR_BUTTON_HOVERED, *(fill if fill and fill[3] else theme.HOVERED))
        clicked = imgui.button(f"{label}###{name or label}", width_px)
        imgui.pop_style_color(2)
        self.mark(name or label)
        self.tip(tip)
        return bool(clicked)

    def share_px(self, count: int) -> float:
        """The width of each of `count` controls that fill a row."""
        return float((self.room_px - (count - 1) * imgui.get_style().item_spacing[0]) // count)

    def segments(
        self, labels: Sequence[str], chosen: str | None, tip: str = "", *, stretch: bool = False
    ) -> str | None:
        """A row of buttons of which one is lit. Returns the one clicked."""
        gap_px, clicked = self.px(2), None
        width_px = (self.room_px - gap_px * (len(labels) - 1)) // len(labels) if stretch else 0
        for index, label in enumerate(labels):
            if index:
                imgui.same_line(spacing=gap_px)
            if self.button(label, tip, width_px=width_px, fill=theme.ACCENT_FILL if label == chosen else None):
                clicked = label
        return clicked

    def checkbox(self, label: str, value: bool, tip: str = "") -> bool:
        value = bool(imgui.checkbox(label, value)[1])
        self.mark(label)
        self.tip(tip)
        return value

    def slider(self, name: str, value: float, low: float, high: float, text: str) -> float:
        """`text` is a printf format."""
        moved, new = imgui.slider_float(f"##{name}", value, low, high, text)
        self.mark(name)
        return min(max(float(new), low), high) if moved else value

    def row(
        self, name: str, text: str, *, selected: bool = False, width_px: float = 0, color: Color = theme.TEXT
    ) -> bool:
        """A line of a list. `name` must be unique in its window."""
        x, y = imgui.get_cursor_screen_pos()
        shown = self.fitted(text, width_px or self.room_px, keep_end=True)
        imgui.push_id(self.fonts.printable(name).replace("#", "_#_"))
        clicked = imgui.selectable("##row", selected, width=width_px or max(self.room_px, 0))[0]
        imgui.pop_id()
        self.mark(name)
        self.write(x, y, shown, color)
        return bool(clicked)

    def choice(
        self, name: str, shown: str, options: Sequence[str], tip: str = "", chosen: str | None = None
    ) -> int | None:
        """A drop-down list. Returns the index of the option clicked."""
        (x, y), width_px, padding = (
            imgui.get_cursor_screen_pos(),
            imgui.calculate_item_width(),
            imgui.get_style().frame_padding,
        )
        height_px, canvas, picked = imgui.get_frame_height(), imgui.get_window_draw_list(), None
        with imgui.begin_combo(f"##{name}", "", imgui.COMBO_HEIGHT_LARGE) as combo:
            if combo.opened:
                self.has_open_list = not self.closes_lists
                if self.closes_lists:
                    imgui.close_current_popup()
                widest_px = min(max(map(self.width_of, options), default=0), self.px(460))
                for index, option in enumerate(options):
                    row_px = max(widest_px, width_px - 2 * padding[0])
                    if self.row(f"{name}: {option}", option, selected=option == (chosen or shown), width_px=row_px):
                        picked = index
        self.controls[name] = Box(x, y, width_px, height_px)
        self.write(x + padding[0], y + padding[1], self.fitted(shown, width_px - height_px - padding[0]), on=canvas)
        self.tip(tip)
        return picked

    def well(self, name: str, height_px: float) -> Box:
        """A dark field for a plot, as wide as there is room."""
        imgui.invisible_button(name, max(self.room_px, 1), max(height_px, 1))
        box = self.mark(name)
        imgui.get_window_draw_list().add_rect_filled(box.x, box.y, box.right, box.bottom, packed(theme.WELL))
        return box

    def curve(self, points: Sequence[tuple[float, float]], color: Color) -> None:
        if len(points) > 1:
            imgui.get_window_draw_list().add_polyline(list(points), packed(color), thickness=max(self.px(1.4), 1))
