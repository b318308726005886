"""The edges by which the user drags the panels wider or narrower."""

from ...state.geometry import GRIP_PX, Box, Regions
from ...state.view import PASS_LIST_WIDTHS_PX, SIDEBAR_WIDTHS_PX
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui

_MARK_PX = 36


def _grip(ui: Ui, name: str, x: float, panel: Box) -> float | None:
    """Where it has been dragged to."""
    box = Box(x, panel.y, ui.px(GRIP_PX), panel.height)
    with imgui.styled(imgui.STYLE_WINDOW_PADDING, (0, 0)), ui.panel(name, box):
        imgui.invisible_button(name, box.width, max(box.height, 1))
        ui.mark(name)
        is_held, is_lit = imgui.is_item_active(), imgui.is_item_active() or imgui.is_item_hovered()
    (middle_x, middle_y), reach_px = box.middle, box.height / 2 if is_lit else ui.px(_MARK_PX) / 2
    corners = middle_x - ui.px(1), middle_y - reach_px, middle_x + ui.px(1), middle_y + reach_px
    imgui.get_background_draw_list().add_rect_filled(*corners, packed(theme.ACCENT if is_lit else theme.HOVERED))
    return float(imgui.get_mouse_pos()[0]) if is_held else None


def _width(ui: Ui, reach_px: float, limits_px: tuple[int, int]) -> int:
    return min(max(round(reach_px / ui.scale + GRIP_PX / 2), limits_px[0]), limits_px[1])


def draw_grips(ui: Ui, state: ViewerState, areas: Regions) -> None:
    window, sidebar, passes = state.window, areas.sidebar, areas.pass_list
    if (x := _grip(ui, "sidebar grip", sidebar.x, sidebar)) is not None:
        window.sidebar_px = _width(ui, sidebar.right - x, SIDEBAR_WIDTHS_PX)
    if not passes.is_empty and (x := _grip(ui, "pass list grip", passes.right - ui.px(GRIP_PX), passes)) is not None:
        window.pass_list_px = _width(ui, x, PASS_LIST_WIDTHS_PX)
