"""The table of keys."""

from ...state.geometry import Box, dialog_room
from ...state.keys import SECTIONS
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui

_SIZE_PX = (860, 650)
_FIRST_COLUMN = ("Picture", "Compare")
_KEY_COLUMN_PX = 140


def draw_help(ui: Ui, state: ViewerState) -> None:
    room = dialog_room(state, _SIZE_PX[0])
    x, width, height = room.x, room.width, min(ui.px(_SIZE_PX[1]), room.height)
    y = (room.height - height) // 2
    padding = imgui.styled(imgui.STYLE_WINDOW_PADDING, (ui.px(20), ui.px(16)))
    with padding, ui.panel("help", Box(x, y, width, height), scrolls=True, floating=True):
        with imgui.font(ui.fonts.title):
            ui.text("Keys and mouse")
        imgui.same_line(width - ui.px(94))
        if ui.button("Close", width_px=ui.px(64), name="close help"):
            state.window.show_help = False
        imgui.columns(2, "keys", False)
        for section, rows in SECTIONS.items():
            if section not in _FIRST_COLUMN and imgui.get_column_index() == 0:
                imgui.next_column()
            ui.heading(section)
            for row in (row for row in rows if row.keys):
                ui.text(row.keys, theme.ACCENT)
                imgui.same_line(ui.px(_KEY_COLUMN_PX + 20))
                ui.text(row.meaning, wrap=True)
        imgui.columns(1)
