"""The menus, which are made from the key table."""

from ...state.geometry import Box
from ...state.key_rows import Command, Row
from ...state.keys import MENUS, ROWS
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui
from .shot import draw_shot_summary

_INDENT_PX, _KEY_GAP_PX, _WIDEST_LABEL_PX = 18, 32, 520


def _item(ui: Ui, state: ViewerState, name: str, command: Command, label: str, width_px: float) -> None:
    (x, y), why_not, line_px = imgui.get_cursor_screen_pos(), command.need(state), imgui.get_font_size()
    if why_not:
        imgui.dummy(width_px, line_px)
        ui.mark(name)
        ui.tip(why_not)
    elif ui.row(name, "", width_px=width_px):
        command.run(state)
    color = (*theme.TEXT[:3], theme.GREYED) if why_not else theme.TEXT
    ui.write(x + ui.px(_INDENT_PX), y, ui.fitted(label, ui.px(_WIDEST_LABEL_PX), keep_end=True), color)
    ui.write(x + width_px, y, command.key_text, color if why_not else theme.MUTED, align=1)
    if command.is_on and command.is_on(state):
        imgui.get_window_draw_list().add_circle_filled(x + ui.px(6), y + line_px / 2, ui.px(3.5), packed(theme.ACCENT))


def _labelled(state: ViewerState, row: Row) -> list[tuple[Command, str]]:
    return [(command, label) for command in row.commands if (label := command.label_in(state))]


def _entries(ui: Ui, state: ViewerState, menu: str) -> None:
    """A submenu stands where its first row does."""
    rows = [row for row in ROWS if row.menu == menu or row.menu.startswith(f"{menu}/")]
    sizes_px = [
        min(ui.width_of(label), ui.px(_WIDEST_LABEL_PX)) + ui.width_of(command.key_text)
        for row in rows
        if row.menu == menu
        for command, label in _labelled(state, row)
    ]
    width_px, drawn = max(sizes_px, default=0) + ui.px(_INDENT_PX + _KEY_GAP_PX), set[str]()
    for row in rows:
        if row.menu != menu and row.menu in drawn:
            continue
        if row.is_apart and drawn:
            imgui.separator()
        drawn.add(row.menu)
        if row.menu == menu:
            for index, (command, label) in enumerate(_labelled(state, row)):
                imgui.push_id(str(index))
                _item(ui, state, f"{menu}/{label}", command, label, width_px)
                imgui.pop_id()
        else:
            imgui.indent(ui.px(_INDENT_PX))
            _menu(ui, state, row.menu, has_entries=bool(_labelled(state, row)))
            imgui.unindent(ui.px(_INDENT_PX))


def _menu(ui: Ui, state: ViewerState, path: str, *, has_entries: bool = True) -> None:
    (x, y), label = imgui.get_cursor_screen_pos(), path.rpartition("/")[2]
    ui.controls[f"menu {path}"] = Box(x, y, ui.width_of(label), imgui.get_font_size() + ui.px(4) * (path in MENUS))
    with imgui.begin_menu(label, has_entries) as menu:
        if menu.opened:
            ui.has_open_list = not ui.closes_lists
            if ui.closes_lists:
                imgui.close_current_popup()
            _entries(ui, state, path)


def draw_way_back(ui: Ui, state: ViewerState) -> None:
    """While the overlay is hidden, for a pointer that goes to where the menus were."""
    box = Box(0, 0, ui.px(220), ui.px(40))
    if box.contains(*imgui.get_mouse_pos()):
        with ui.panel("way back", box):
            state.window.show_overlay = ui.button("Show the overlay (Ctrl+B)", name="show overlay")


def draw_menu_bar(ui: Ui, state: ViewerState, box: Box) -> None:
    flags = imgui.WINDOW_MENU_BAR | imgui.WINDOW_NO_BACKGROUND | imgui.WINDOW_NO_BRING_TO_FRONT_ON_FOCUS
    with ui.panel("menus", box, flags=flags), imgui.begin_menu_bar() as bar:
        if bar.opened:
            with imgui.styled(imgui.STYLE_ITEM_SPACING, (ui.px(14), ui.px(8))):
                imgui.set_cursor_pos_x(ui.px(11))
                for menu in MENUS:
                    _menu(ui, state, menu)
            draw_shot_summary(ui, state, box)
