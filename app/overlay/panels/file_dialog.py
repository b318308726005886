"""Asks for a path, to open or to save, with a list of the folder to click through."""

import os
from pathlib import Path

from ...sources.source import HasTimeline
from ...state.actions import SAVING, Action
from ...state.geometry import Box, dialog_room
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
    Action.SAVE_RESULT: ("Save this frame, denoised", "Save"),
    Action.SCREENSHOT: ("Save a screenshot", "Save"),
    Action.SHOT_INPUT: ("Choose a folder of frames, or one picture", "Choose"),
    Action.SHOT_OUTPUT: ("Choose where the shot is saved", "Choose"),
    Action.IMPORT_WEIGHTS: ("Choose Blender's folder, or another that holds Intel's weights", "Import"),
}
_TAKE_FOLDERS = (Action.OPEN, Action.OPEN_AGAINST, Action.SHOT_INPUT, Action.SHOT_OUTPUT, Action.IMPORT_WEIGHTS)
_SIZE_PX = (620, 460)


def _suggestion(state: ViewerState, action: Action) -> tuple[Path, str]:
    """A folder, and a name in it."""
    source, form = state.result.frame.origin.path if state.result else None, state.shot.form
    if action is Action.SHOT_OUTPUT and form:
        return form.folder, form.output_path.name * form.is_movie
    if action is Action.IMPORT_WEIGHTS:
        return Path(os.path.expanduser("~")), ""  # noqa: PTH111
    folder, stem = (source.parent, source.stem) if source else (state.window.last_folder or Path.cwd(), "grainless")
    if state.can(HasTimeline):
        folder = folder.parent  # anything saved among the frames would become one
    names = {
        Action.SAVE_RESULT: f"{stem}_denoised{source.suffix if source else '.exr'}",
        Action.EXPORT: f"{stem}_view{'.mp4' if state.is_live or state.can(HasTimeline) is not None else '.png'}",
        Action.SCREENSHOT: f"{stem}_screenshot.png",
    }
    return folder, names.get(action, "")


class FileDialog:
    """The field holds a name in the folder, or a path of its own. Typing replaces the name, and keeps the folder."""

    def __init__(self) -> None:
        self._action: Action | None = None
        self._folder, self._text = Path(), ""
        self._takes_focus = False
        self._field_version = 0

    @property
    def _path(self) -> Path:
        return self._folder / os.path.expanduser(self._text)  # noqa: PTH111 (Path.expanduser raises on "~nobody")

    def _go_to(self, folder: Path, name: str) -> None:
        self._folder, self._text, self._field_version = folder, name, self._field_version + 1

    def draw(self, ui: Ui, state: ViewerState) -> None:
        action = state.window.dialog
        if action is not self._action:
            self._action, state.window.browsing, self._takes_focus = action, Browsing(), True
            if action:
                self._go_to(*_suggestion(state, action))
        if action is None:
            return
        room, browsing = dialog_room(state, _SIZE_PX[0]), state.window.browsing
        height = min(ui.px(_SIZE_PX[1]), room.height)
        box = Box(room.x, (room.height - height) // 2, room.width, height)
        folder, name = (
            (self._path, "") if self._text[-1:] in ("", "/", os.sep) else (self._path.parent, self._path.name)
        )
        with imgui.styled(imgui.STYLE_WINDOW_PADDING, (ui.px(16), ui.px(14))), ui.panel("path", box, floating=True):
            ui.text(_TITLES[action][0], wrap=True)
            entered = self._folder_and_name(ui, browsing, folder, name)
            if browsing.problem:
                ui.text(browsing.problem, theme.WARNING, wrap=True)
            with imgui.begin_child(f"entries {hash(folder)}", 0, -imgui.get_frame_height_with_spacing() - ui.px(4)):
                entered |= self._list(ui, state, folder, name)
            imgui.dummy(0, 0)
            entered |= self._buttons(ui, state, action, is_folder=not name)
        if entered:
            self._takes_focus = True  # in case the path is refused
            state.request(Action.CONFIRM_PATH, self._path)

    def _folder_and_name(self, ui: Ui, browsing: Browsing, folder: Path, name: str) -> bool:
        ui.label("Folder")
        if ui.button("Home"):
            self._go_to(Path(os.path.expanduser("~")), name * (self._action in SAVING))  # noqa: PTH111
        imgui.same_line()
        ui.text(str(folder), keep_end=True)
        ui.label("Name")
        if self._takes_focus:
            self._takes_focus = False
            imgui.set_keyboard_focus_here()
        entered, text = ui.field("path", self._text, version=self._field_version, selects_all=True)
        if text != self._text:
            self._text, browsing.problem = text, ""
        return entered

    def _buttons(self, ui: Ui, state: ViewerState, action: Action, *, is_folder: bool) -> bool:
        """True if the user has confirmed."""
        replaces = state.window.browsing.may_replace == self._path
        verb = "Replace" if replaces else _TITLES[action][1] + " this folder" * (is_folder and action in _TAKE_FOLDERS)
        fill = theme.RECORDING if replaces else theme.ACCENT_FILL
        is_confirmed = ui.button(verb, width_px=ui.px(150), fill=fill, name="confirm")
        imgui.same_line()
        if ui.button("Cancel", width_px=ui.px(90)) or imgui.is_key_pressed(imgui.KEY_ESCAPE):
            state.window.dialog = None
        return is_confirmed

    def _list(self, ui: Ui, state: ViewerState, folder: Path, name: str) -> bool:
        """True if a file was double-clicked."""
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
                browsing.problem = ""
                if is_folder:
                    self._go_to(folder.parent if entry == ".." else folder / entry, name * (self._action in SAVING))
                else:
                    # With the dot, a name that begins with a tilde is not taken for someone's home.
                    self._go_to(folder, f"./{entry}" if entry.startswith("~") else entry)
            if entry == name and not is_folder and imgui.is_item_hovered() and imgui.is_mouse_double_clicked(0):
                return True
        return False
