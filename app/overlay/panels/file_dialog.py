"""Asks for a path, to open or to save, with a list of the folder to click through."""

import os
from pathlib import Path

from ...sources.source import HasTimeline
from ...state.actions import SAVING, Action
from ...state.geometry import Box
from ...state.view import Browsing
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui

_TITLES = {
    Action.OPEN: ("Open an image, a folder of frames or a 3D scene", "Open"),
    Action.OPEN_AGAINST: ("Open an image or a folder as side B", "Open"),
    Action.OPEN_SKY: ("Open a sky: a panorama in .hdr or .exr", "Open"),
    Action.EXPORT: ("Export the layout, as .png, .jpg, .tif or .mp4", "Export"),
    Action.LOAD_REFERENCE: ("Load a reference", "Load"),
    Action.SAVE_RESULT: ("Save the denoised image", "Save"),
    Action.SCREENSHOT: ("Save a screenshot", "Save"),
}
_SIZE_PX = (620, 420)
_LONGEST_PATH_BYTES = 4096


def _suggestion(state: ViewerState, action: Action) -> str:
    source = state.result.frame.origin.path if state.result else None
    folder, stem = (source.parent, source.stem) if source else (Path.cwd(), "grainless")
    if state.can(HasTimeline):
        folder = folder.parent  # anything saved among the frames would become one
    if action is Action.SAVE_RESULT:
        return str(folder / f"{stem}_denoised{source.suffix if source else '.exr'}")
    if action is Action.EXPORT:
        return str(folder / f"{stem}_view{'.mp4' if state.is_live or state.can(HasTimeline) is not None else '.png'}")
    return str(folder / f"{stem}_screenshot.png") if action is Action.SCREENSHOT else f"{folder}{os.sep}"


class FileDialog:
    def __init__(self) -> None:
        self._action: Action | None = None
        self._text = ""
        self._takes_focus = False

    @property
    def _path(self) -> Path:
        return Path(os.path.expanduser(self._text)).absolute()  # noqa: PTH111 (Path.expanduser raises on "~nobody")

    def draw(self, ui: Ui, state: ViewerState, canvas: Box) -> None:
        action = state.window.dialog
        if action is not self._action:
            self._action, state.window.browsing = action, Browsing()
            self._text, self._takes_focus = _suggestion(state, action) if action else "", True
        if action is None:
            return
        (title, verb), browsing = _TITLES[action], state.window.browsing
        width, height = (
            min(ui.px(_SIZE_PX[0]), state.window.size_px[0]),
            min(ui.px(_SIZE_PX[1]), state.window.size_px[1]),
        )
        box = Box(max(canvas.middle[0] - width / 2, 0) // 1, max(canvas.middle[1] - height / 2, 0) // 1, width, height)
        with imgui.styled(imgui.STYLE_WINDOW_PADDING, (ui.px(16), ui.px(14))), ui.panel("path", box, floating=True):
            ui.text(title)
            entered = self._path_field(ui, browsing)
            with imgui.begin_child("entries", 0, -imgui.get_frame_height_with_spacing() - ui.px(4)):
                entered |= self._list(ui, state)
            imgui.dummy(0, 0)
            replaces = browsing.may_replace == self._path
            fill = theme.RECORDING if replaces else theme.ACCENT_FILL
            entered |= ui.button("Replace" if replaces else verb, width_px=ui.px(90), fill=fill, name="confirm")
            imgui.same_line()
            if ui.button("Cancel", width_px=ui.px(90)) or imgui.is_key_pressed(imgui.KEY_ESCAPE):
                state.window.dialog = None
            imgui.same_line()
            ui.text(browsing.problem, theme.WARNING)
        if entered:
            self._takes_focus = True  # in case the path is refused
            state.request(Action.CONFIRM_PATH, self._path)

    def _path_field(self, ui: Ui, browsing: Browsing) -> bool:
        imgui.set_next_item_width(-1)
        if self._takes_focus:
            self._takes_focus = False
            imgui.set_keyboard_focus_here()
        # The field cannot hold bytes that are not UTF-8, so such a name survives only while it is not edited.
        shown = self._text.encode(errors="replace").decode()
        ui.fonts.printable(shown)
        entered, text = imgui.input_text("##path", shown, _LONGEST_PATH_BYTES, imgui.INPUT_TEXT_ENTER_RETURNS_TRUE)
        ui.mark("path")
        if text != shown:
            self._text, browsing.problem = text, ""
        return bool(entered)

    def _list(self, ui: Ui, state: ViewerState) -> bool:
        """True if a file was double-clicked."""
        names_folder = self._text.endswith(("/", os.sep))
        folder, name = (self._path, "") if names_folder else (self._path.parent, self._path.name)
        if (browsing := state.window.browsing).folder != folder:
            browsing.folder, browsing.entries = folder, ()
            state.request(Action.LIST_FOLDER, folder)
        imgui.dummy(0, 0)
        for entry, is_folder in browsing.entries:
            if not imgui.is_rect_visible(1, imgui.get_text_line_height()):
                imgui.dummy(1, imgui.get_text_line_height())
                continue
            color = theme.ACCENT if is_folder else theme.TEXT
            if ui.row(f"entry {entry}", entry + "/" * is_folder, selected=entry == name, color=color):
                target = folder.parent if entry == ".." else folder / entry
                kept_name = name if self._action in SAVING else ""
                self._text, browsing.problem = os.path.join(target, kept_name) if is_folder else str(target), ""  # noqa: PTH118
            if entry == name and not is_folder and imgui.is_item_hovered() and imgui.is_mouse_double_clicked(0):
                return True
        return False
