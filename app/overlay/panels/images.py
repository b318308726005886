"""The list of open images, and the three ways to add one."""

from ...sources.source import ReadsFiles
from ...state.actions import Action
from ...state.images import SAMPLE_RENDER, OpenImage
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import CLOSE_PX, Ui

MOST_ROWS = 4


def _remark(state: ViewerState, image: OpenImage) -> str:
    files, against = image.can(ReadsFiles), state.compare.against
    if files and files.pending:
        return "pending"
    if not image.is_usable:
        return "failed"
    if image is state.images.wanted:
        return "loading…"
    return "B" if against and against.image is image and not against.follows_a else image.remark


def _row(ui: Ui, state: ViewerState, number: int, image: OpenImage) -> None:
    close_px = ui.px(CLOSE_PX)
    remark = _remark(state, image)
    (x, y), width_px = imgui.get_cursor_screen_pos(), ui.room_px - close_px - ui.px(6)
    if ui.row(f"image {number}", "", selected=image is state.images.selected, width_px=width_px):
        state.request(Action.SELECT, image)
    is_file = image.path is not None and not image.remark
    if is_file and imgui.is_item_clicked(1):
        state.request(Action.LOAD_REFERENCE, image.path)
    ui.tip(image.problem or str(image.path or image.name) + "\nRight-click to make it the reference." * is_file)
    indent_px = ui.width_of("0" * len(str(len(state.images.open)))) + ui.px(12)
    quiet = theme.TEXT if image is state.images.selected else theme.MUTED
    ui.write(x + ui.px(4), y, str(number), quiet)
    name_px = width_px - indent_px - ui.width_of(remark) - ui.px(8)
    ui.write(x + indent_px, y, ui.fitted(state.images.label(image), name_px, keep_end=True))
    ui.write(x + width_px - ui.px(2), y, remark, theme.ERROR if remark == "failed" else quiet, align=1)
    if not image.is_closable:
        return
    imgui.same_line()
    if ui.close_button(f"close {number}", "Close (Ctrl+W)"):
        state.request(Action.CLOSE, image)


def draw_images(ui: Ui, state: ViewerState) -> None:
    width_px = ui.share_px(3)
    if ui.button("Open…", "An image or a folder of frames (Ctrl+O). Or drop it on the window.", width_px=width_px):
        state.window.dialog = Action.OPEN
    imgui.same_line()
    imgui.set_next_item_width(width_px)
    tip = "Path-trace a built-in scene, or open the sample render"
    index = ui.choice("scene", "Scene", [*state.images.scenes, "sample render"], tip)
    if index == len(state.images.scenes):
        state.request(Action.OPEN, [SAMPLE_RENDER])
    elif index is not None:
        state.request(Action.TRACE, state.images.scenes[index])
    imgui.same_line()
    is_on = state.images.listening_on is not None
    address = state.images.listening_on or state.images.listen_address
    tip = f"Take frames from a renderer over tev's protocol.\nAddress: {address}"
    fill = theme.ACCENT_FILL if is_on else None
    if ui.button("Listening" if is_on else "Listen", tip, width_px=width_px, fill=fill, name="Listen"):
        state.request(Action.LISTEN, None if is_on else state.images.listen_address)
    if not state.images.open:
        return
    row_px, margin_px = imgui.get_text_line_height_with_spacing(), ui.px(3)
    with imgui.begin_child("images", 0, min(len(state.images.open), MOST_ROWS + 0.5) * row_px + margin_px):
        imgui.set_cursor_pos_y(margin_px)
        for number, image in enumerate(state.images.open, 1):
            if image is state.images.selected and ui.scrolled_to.get("images") is not image:
                ui.scrolled_to["images"] = image
                imgui.set_scroll_y(max(number - MOST_ROWS / 2 - 0.5, 0) * row_px)
            if imgui.is_rect_visible(1, row_px):
                _row(ui, state, number, image)
            else:
                imgui.dummy(1, imgui.get_text_line_height())
