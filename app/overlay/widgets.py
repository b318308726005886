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
CLOSE_PX = 20
_LONGEST_FIELD_BYTES = 4096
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
        self.scrolled_to: dict[str, object] = {}  # what each list last brought into view
        self.is_resizing = False  # a card has found its height, and must be drawn again
        self._card_heights_px: dict[str, float] = {}

    def begin_frame(self, scale: float) -> None:
        self.scale, self.controls, self.texts, self.has_open_list = scale, {}, [], False
        self.is_resizing = False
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
    def panel(
        self, name: str, box: Box, *, scrolls: bool = False, floating: bool = False, flags: Any = None
    ) -> Iterator[None]:
        flags = (_FIXED if floating else _DOCKED) if flags is None else _FIXED | flags
        flags |= 0 if scrolls else imgui.WINDOW_NO_SCROLLBAR | imgui.WINDOW_NO_SCROLL_WITH_MOUSE
        imgui.set_next_window_position(box.x, box.y)
        imgui.set_next_window_size(max(box.width, 1), max(box.height, 1))
        with imgui.begin(name, flags=flags):
            yield

    @contextmanager
    def card(self, name: str, room: Box, *, down: float, is_dialog: bool = False) -> Iterator[None]:
        """As wide as `room`, and as tall as what it holds. `down` is 0 for the top of the room, and 1 for its foot."""
        height_px = min(wanted_px := self._card_heights_px.get(name, 1), room.height)
        box = Box(room.x // 1, (room.y + down * (room.height - height_px)) // 1, room.width, height_px)
        # A message that took the focus would close a menu, or end the user's typing.
        flags = None if is_dialog else imgui.WINDOW_NO_FOCUS_ON_APPEARING | imgui.WINDOW_NO_BRING_TO_FRONT_ON_FOCUS
        padding = (self.px(16), self.px(14)) if is_dialog else (self.px(10), self.px(6))
        with (
            imgui.styled(imgui.STYLE_WINDOW_PADDING, padding),
            self.panel(name, box, scrolls=wanted_px > room.height, floating=True, flags=flags),
        ):
            yield
            self._card_heights_px[name] = imgui.get_cursor_pos_y() - imgui.get_style().item_spacing[1] + padding[1]
        self.is_resizing |= self._card_heights_px[name] != wanted_px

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

    def text(
        self, text: str, color: Color = theme.TEXT, *, wrap: bool = False, keep_end: bool = False, margin_px: float = 0
    ) -> None:
        """Wrapped, or else cut to the room there is, with the whole as a tooltip."""
        self.texts.append(text)
        whole = self.fonts.printable(text)
        shown = whole if wrap else self.fitted(whole, self.room_px, keep_end=keep_end)
        imgui.push_style_color(imgui.COLOR_TEXT, *color)
        imgui.push_text_wrap_pos(imgui.get_cursor_pos_x() + self.room_px - margin_px if wrap else -1.0)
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
        if text and imgui.is_item_hovered():
            self.tip_at(tuple(imgui.get_item_rect_min()), text)

    def tip_at(self, place: tuple[float, float], text: str) -> None:
        """For something that the pointer is on."""
        if imgui.is_mouse_down(0):
            return
        self._is_tip_wanted = True
        if place != self._tip_place:
            self._tip_place, self._tip_due_s = place, time.monotonic() + TIP_DELAY_S
        elif self.is_tip_due or self._tip_due_s == math.inf:
            self._tip_due_s = math.inf
            self.tooltip(text)

    def tooltip(self, text: str) -> None:
        self.texts.append(text)
        with imgui.begin_tooltip():
            imgui.push_text_wrap_pos(self.px(TOOLTIP_WIDTH_PX))
            imgui.text_unformatted("\n".join(map(self.fonts.printable, text.splitlines())))
            imgui.pop_text_wrap_pos()

    def heading(self, text: str) -> None:
        imgui.dummy(0, self.px(2))
        with self.small():
            self.text(text.upper(), theme.MUTED)

    def label(self, text: str, width_px: float = -1, *, is_tight: bool = False) -> None:
        """For the next control, which fills the rest of the row unless it is given a width."""
        column_px = imgui.get_cursor_pos_x() + self.px(LABEL_COLUMN_PX)
        imgui.align_text_to_frame_padding()
        self.text(text, theme.MUTED)
        imgui.same_line(0 if is_tight else column_px)
        imgui.set_next_item_width(width_px)

    def button(
        self,
        label: str,
        tip: str = "",
        *,
        width_px: float = 0,
        fill: Color | None = None,
        name: str = "",
        why_not: str = "",
    ) -> bool:
        """With `why_not` it is greyed out, and that is its tip."""
        rest = fill or theme.CONTROL
        imgui.push_style_color(imgui.COLOR_BUTTON, *rest)
        imgui.push_style_color(imgui.COLOR_BUTTON_HOVERED, *(rest if why_not or (fill and fill[3]) else theme.HOVERED))
        with imgui.styled(imgui.STYLE_ALPHA, theme.GREYED if why_not else 1.0):
            clicked = imgui.button(f"{label}###{name or label}", width_px)
        imgui.pop_style_color(2)
        self.mark(name or label)
        self.tip(why_not or tip)
        return bool(clicked) and not why_not

    def close_button(self, name: str, tip: str) -> bool:
        with imgui.styled(imgui.STYLE_FRAME_PADDING, (0, 0)):
            return self.button("×", tip, width_px=self.px(CLOSE_PX), fill=theme.CLEAR, name=name)  # noqa: RUF001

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
            fill = theme.ACCENT_FILL if label == chosen else None
            if self.button(label, tip, width_px=width_px, fill=fill):
                clicked = label
        return clicked

    def checkbox(self, label: str, value: bool, tip: str = "", why_not: str = "") -> bool:
        with imgui.styled(imgui.STYLE_ALPHA, theme.GREYED if why_not else 1.0):
            new = bool(imgui.checkbox(label, value)[1])
        self.mark(label)
        self.tip(why_not or tip)
        return value if why_not else new

    def field(self, name: str, text: str, *, version: int = 0, selects_all: bool = False) -> tuple[bool, str]:
        """Whether Enter was pressed, and the text. imgui keeps a field's selection until `version` changes."""
        # The field cannot hold bytes that are not UTF-8, so such a name survives only while it is not edited.
        shown = text.encode(errors="replace").decode()
        self.fonts.printable(shown)
        flags = imgui.INPUT_TEXT_AUTO_SELECT_ALL if selects_all else imgui.INPUT_TEXT_NONE
        typed = imgui.input_text(f"##{name} {version}", shown, _LONGEST_FIELD_BYTES, flags)[1]
        self.mark(name)
        is_entered = imgui.is_item_deactivated() and imgui.is_key_pressed(imgui.KEY_ENTER)
        return bool(is_entered), text if typed == shown else typed

    def progress_bar(self, box: Box, share: float, on: Any = None) -> None:
        for width_px, color in ((box.width, packed(theme.MUTED, 0.35)), (share * box.width, packed(theme.ACCENT))):
            (on or imgui.get_window_draw_list()).add_rect_filled(box.x, box.y, box.x + width_px, box.bottom, color)

    def slider(self, name: str, value: float, low: float, high: float, text: str) -> float:
        """`text` is a printf format. It stands at the right end, clear of a grab that rests in the middle."""
        moved, new = imgui.slider_float(f"##{name}", value, low, high, "")
        box, value = self.mark(name), min(max(float(new), low), high) if moved else value
        if text:
            inset_x, inset_y = imgui.get_style().frame_padding
            self.write(box.right - inset_x, box.y + inset_y, text % value, align=1)
        return value

    def row(
        self, name: str, text: str, *, selected: bool = False, width_px: float = 0, color: Color = theme.TEXT
    ) -> bool:
        """A line of a list. `name` must be unique in its window."""
        x, y = imgui.get_cursor_screen_pos()
        shown = self.fitted(text, width_px or self.room_px, keep_end=True)
        imgui.push_id(self.fonts.printable(name).replace("#", "_#_"))
        imgui.push_style_color(imgui.COLOR_HEADER_HOVERED, *(theme.ACCENT_FILL if selected else theme.HOVERED))
        clicked = imgui.selectable("##row", selected, width=width_px or max(self.room_px, 0))[0]
        imgui.pop_style_color()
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
