"""The list of open images, and the three ways to add one."""

import imgui

from ...state.viewer import Action, Kind, OpenImage, ViewerState
from ...viewer.open_images import SAMPLE_RENDER
from .. import theme
from ..widgets import Ui

MOST_ROWS = 4
_KIND_NAMES = {Kind.SEQUENCE: "folder", Kind.STREAM: "live"}


def _label(image: OpenImage, images: list[OpenImage]) -> str:
    is_ambiguous = any(other is not image and other.name == image.name for other in images)
    return f"{image.path.parent.name}/{image.name}" if is_ambiguous and image.path else image.name


def _remark(state: ViewerState, image: OpenImage) -> str:
    if image.path and image.source and image.source.pending:
        return "pending"
    if image.problem and not image.result:
        return "failed"
    return "loading…" if image is state.wanted else _KIND_NAMES.get(image.kind, "")


def _row(ui: Ui, state: ViewerState, number: int, image: OpenImage) -> None:
    close_px = ui.px(20)
    remark = _remark(state, image)
    (x, y), width_px = imgui.get_cursor_screen_pos(), ui.room_px - close_px - ui.px(6)
    if ui.row(f"image {number}", "", selected=image is state.selected, width_px=width_px):
        state.request(Action.SELECT, image)
    is_file = image.kind is Kind.FILE
    if is_file and imgui.is_item_clicked(1):
        state.request(Action.LOAD_REFERENCE, image.path)
    ui.tip(image.problem or str(image.path or image.name) + "\nRight-click to make it the reference." * is_file)
    indent_px = ui.width_of("0" * len(str(len(state.images)))) + ui.px(12)
    quiet = theme.TEXT if image is state.selected else theme.MUTED
    ui.write(x + ui.px(4), y, str(number), quiet)
    name_px = width_px - indent_px - ui.width_of(remark) - ui.px(8)
    ui.write(x + indent_px, y, ui.fitted(_label(image, state.images), name_px, keep_end=True))
    ui.write(x + width_px - ui.px(2), y, remark, theme.ERROR if remark == "failed" else quiet, align=1)
    imgui.same_line()
    with imgui.styled(imgui.STYLE_FRAME_PADDING, (0, 0)):
        if ui.button("×", "Close (Ctrl+W)", width_px=close_px, fill=theme.CLEAR, name=f"close {number}"):  # noqa: RUF001
            state.request(Action.CLOSE, image)


def draw_images(ui: Ui, state: ViewerState) -> None:
    width_px = ui.share_px(3)
    if ui.button("Open…", "An image or a folder of frames (Ctrl+O). Or drop it on the window.", width_px=width_px):
        state.dialog = Action.OPEN
    imgui.same_line()
    imgui.set_next_item_width(width_px)
    tip = "Path-trace a built-in scene, or open the sample render"
    index = ui.choice("scene", "Scene", [*state.scenes, "sample render"], tip, state.scene)
    if index == len(state.scenes):
        state.request(Action.OPEN, [SAMPLE_RENDER])
    elif index is not None:
        state.request(Action.TRACE, state.scenes[index])
    imgui.same_line()
    is_on = state.listening_on is not None
    tip = f"Take frames from a renderer over tev's protocol.\nAddress: {state.listening_on or state.listen_address}"
    fill = theme.ACCENT_FILL if is_on else None
    if ui.button("Listening" if is_on else "Listen", tip, width_px=width_px, fill=fill, name="Listen"):
        state.request(Action.LISTEN, None if is_on else state.listen_address)
    if not state.images:
        return
    row_px, margin_px = imgui.get_text_line_height_with_spacing(), ui.px(3)
    with imgui.begin_child("images", 0, min(len(state.images), MOST_ROWS + 0.5) * row_px + margin_px):
        imgui.set_cursor_pos_y(margin_px)
        for number, image in enumerate(state.images, 1):
            if image is state.selected and ui.scrolled_to is not image:
                ui.scrolled_to = image
                imgui.set_scroll_y(max(number - MOST_ROWS / 2 - 0.5, 0) * row_px)
            if imgui.is_rect_visible(1, row_px):
                _row(ui, state, number, image)
            else:
                imgui.dummy(1, imgui.get_text_line_height())
