"""Colours and spacing."""

import logging

from .binding import imgui

Color = tuple[float, float, float, float]

TEXT: Color = (0.90, 0.91, 0.93, 1.0)
MUTED: Color = (0.58, 0.61, 0.67, 1.0)
ACCENT: Color = (0.33, 0.68, 1.0, 1.0)
ACCENT_FILL: Color = (0.16, 0.38, 0.64, 1.0)
ACCENT_FAINT: Color = (0.33, 0.68, 1.0, 0.2)
GRAB: Color = (0.33, 0.68, 1.0, 0.35)
NOISY: Color = (1.0, 0.66, 0.3, 1.0)
WARNING: Color = (1.0, 0.79, 0.32, 1.0)
ERROR: Color = (1.0, 0.47, 0.44, 1.0)
RECORDING: Color = (0.68, 0.17, 0.19, 1.0)
GOOD: Color = (0.46, 0.84, 0.58, 1.0)
FAULT: Color = (1.0, 0.0, 1.0, 1.0)
CONTROL: Color = (0.18, 0.195, 0.23, 1.0)
HOVERED: Color = (0.25, 0.275, 0.325, 1.0)
WELL: Color = (0.07, 0.075, 0.09, 1.0)
LINE: Color = (0.23, 0.25, 0.29, 1.0)
POPUP: Color = (0.125, 0.135, 0.16, 1.0)
CLEAR: Color = (0.0, 0.0, 0.0, 0.0)

MESSAGE_COLORS = {logging.ERROR: ERROR, logging.WARNING: WARNING}
GREYED = 0.4  # the opacity of a control that has nothing to do

FONT_PX = 15
SMALL_FONT_PX = 14
TITLE_FONT_PX = 22

_COLORS = {
    TEXT: "TEXT",
    MUTED: "TEXT_DISABLED",
    POPUP: "WINDOW_BACKGROUND POPUP_BACKGROUND",
    CLEAR: "CHILD_BACKGROUND SCROLLBAR_BACKGROUND TABLE_HEADER_BACKGROUND MENUBAR_BACKGROUND",
    LINE: "BORDER SEPARATOR SCROLLBAR_GRAB",
    CONTROL: "FRAME_BACKGROUND BUTTON",
    HOVERED: "FRAME_BACKGROUND_HOVERED FRAME_BACKGROUND_ACTIVE BUTTON_HOVERED HEADER_HOVERED SCROLLBAR_GRAB_HOVERED",
    ACCENT_FILL: "BUTTON_ACTIVE HEADER HEADER_ACTIVE TEXT_SELECTED_BACKGROUND",
    ACCENT: "CHECK_MARK",
    GRAB: "SLIDER_GRAB SLIDER_GRAB_ACTIVE",
}
_PAIRS_PX = {"window_padding": (10, 8), "frame_padding": (8, 4), "item_spacing": (6, 5), "item_inner_spacing": (6, 4)}
_SIZES_PX = {
    **dict.fromkeys(("frame_rounding", "grab_rounding", "popup_rounding", "scrollbar_rounding"), 4),
    **{"window_rounding": 6, "scrollbar_size": 10, "grab_min_size": 10, "window_border_size": 1},
}


def packed(color: Color, opacity: float = 1.0) -> int:
    return int(imgui.color_convert_float4_to_u32(*color[:3], color[3] * opacity))


def apply_theme(scale: float) -> None:
    style = imgui.get_style()
    for color, names in _COLORS.items():
        for name in names.split():
            style.colors[getattr(imgui, f"COLOR_{name}")] = color
    for name, (x, y) in _PAIRS_PX.items():
        setattr(style, name, (round(x * scale), round(y * scale)))
    for name, size in _SIZES_PX.items():
        setattr(style, name, size * scale)
    style.window_min_size = (1, 1)
