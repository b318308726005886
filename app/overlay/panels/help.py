"""The table of keys."""

import imgui

from ...state.geometry import Box
from ...state.viewer import ViewerState
from .. import theme
from ..widgets import Ui

KEYS = {
    "Picture": (
        ("Drag, H J K L", "Pan; drag the handle to wipe"),
        ("Wheel, + -", "Zoom"),
        ("F, Ctrl+0", "Fit, actual size"),
        ("E, Shift+E", "Exposure up, down"),
        ("O, Shift+O", "Offset up, down"),
        ("N, R", "Normalise, reset"),
        ("V, Shift+V", "Next, previous layout"),
        ("Right, Left, D, A", "Next, previous layer"),
        ("X", "Mark faulty pixels"),
    ),
    "Compare": (
        ("Hold B", "Flip before and after"),
        ("Hold Shift", "See the reference"),
        ("P, Shift+P", "Pin denoised, pin noisy"),
        ("Ctrl+Shift+O", "Load a reference"),
        ("M", "Error map"),
    ),
    "Path tracer": (
        ("Right-drag", "Orbit; with Shift, slide"),
        ("Right + wheel", "Move in and out"),
        ("C", "Reset the camera"),
    ),
    "Images": (
        ("Down, Up, S, W", "Next, previous image"),
        ("1-9, Home, End", "Go to an image"),
        ("Space", "Play or pause"),
        ("Period, comma", "Next, previous frame"),
        ("Ctrl+O, Ctrl+W", "Open, close"),
        ("Ctrl+R, F5", "Reload; restart the tracer"),
        ("Ctrl+S, F12", "Save result, screenshot"),
    ),
    "Window": (
        ("I", "Roles and warnings"),
        ("Ctrl+B", "Hide the overlay"),
        ("?, F1", "This help"),
        ("Esc", "Back to the picture"),
        ("Ctrl+Q", "Quit"),
    ),
}
_SIZE_PX = (780, 450)
_FIRST_COLUMN = ("Picture", "Compare")
_KEY_COLUMN_PX = 130


def draw_help(ui: Ui, state: ViewerState, canvas: Box) -> None:
    width, height = (min(ui.px(wanted), room) for wanted, room in zip(_SIZE_PX, state.size_px, strict=True))
    x, y = max((canvas.width - width) // 2, 0), (state.size_px[1] - height) // 2
    padding = imgui.styled(imgui.STYLE_WINDOW_PADDING, (ui.px(20), ui.px(16)))
    with padding, ui.panel("help", Box(x, y, width, height), scrolls=True, floating=True):
        with imgui.font(ui.fonts.title):
            ui.text("Keys and mouse")
        imgui.same_line(imgui.get_window_content_region_max().x - ui.px(64))
        if ui.button("Close", width_px=ui.px(64), name="close help"):
            state.show_help = False
        imgui.columns(2, "keys", False)
        for section, rows in KEYS.items():
            if section not in _FIRST_COLUMN and imgui.get_column_index() == 0:
                imgui.next_column()
            ui.heading(section)
            for keys, meaning in rows:
                ui.text(keys, theme.ACCENT)
                imgui.same_line(ui.px(_KEY_COLUMN_PX + 20))
                ui.text(meaning)
        imgui.columns(1)
