"""Asks for a path, to open or to save, with a list of the folder to click through."""

import os
from pathlib import Path

from ...images.sequences.numbering import Pattern
from ...sources.source import HasTimeline
from ...state.actions import Action
from ...state.geometry import Box
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui

_TITLES = {
    Action.OPEN: ("Open an image, or a folder of frames", "Open"),
    Action.OPEN_AGAINST: ("Open an image or a folder as side B", "Open"),
    Action.EXPORT: ("Export the layout, as .png, .jpg, .tif or .mp4", "Export"),
    Action.LOAD_REFERENCE: ("Load a reference", "Load"),
    Action.SAVE_RESULT: ("Save the denoised image", "Save"),
    Action.SCREENSHOT: ("Save a screenshot", "Save"),
}
_SUFFIXES = {".exr", ".pfm", ".hdr", ".png", ".tif", ".tiff", ".jpg", ".jpeg", ".dpx", ".toml", ".csv", ".mp4"}
_SAVING = (Action.SAVE_RESULT, Action.SCREENSHOT, Action.EXPORT)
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


def _entries(folder: str) -> list[tuple[str, bool]]:
    """Folders, then images: each name and whether it is a folder."""
    try:
        with os.scandir(folder) as scan:
            found = [(entry.name, entry.is_dir()) for entry in scan if not entry.name.startswith(".")]
    except (OSError, ValueError):
        return []
    shown = [(name, is_folder) for name, is_folder in found if is_folder or Path(name).suffix.lower() in _SUFFIXES]
    return [("..", True), *sorted(shown, key=lambda entry: (not entry[1], entry[0].casefold()))]


class FileDialog:
    def __init__(self) -> None:
        self._action: Action | None = None
        self._text = ""
        self._listed: tuple[str, list[tuple[str, bool]]] | None = None
        self._problem = ""
        self._may_replace: Path | None = None
        self._takes_focus = False

    @property
    def _path(self) -> Path:
        return Path(os.path.expanduser(self._text)).absolute()  # noqa: PTH111 (Path.expanduser raises on "~nobody")

    def draw(self, ui: Ui, state: ViewerState, canvas: Box) -> None:
        action = state.window.dialog
        if action is not self._action:
            self._action, self._listed, self._problem, self._may_replace = action, None, "", None
            self._text, self._takes_focus = _suggestion(state, action) if action else "", True
        if action is None:
            return
        title, verb = _TITLES[action]
        width, height = (
            min(ui.px(_SIZE_PX[0]), state.window.size_px[0]),
            min(ui.px(_SIZE_PX[1]), state.window.size_px[1]),
        )
        box = Box(max(canvas.middle[0] - width / 2, 0) // 1, max(canvas.middle[1] - height / 2, 0) // 1, width, height)
        with imgui.styled(imgui.STYLE_WINDOW_PADDING, (ui.px(16), ui.px(14))), ui.panel("path", box, floating=True):
            ui.text(title)
            entered = self._path_field(ui)
            with imgui.begin_child("entries", 0, -imgui.get_frame_height_with_spacing() - ui.px(4)):
                entered |= self._list(ui)
            imgui.dummy(0, 0)
            replaces = self._may_replace == self._path
            fill = theme.RECORDING if replaces else theme.ACCENT_FILL
            entered |= ui.button("Replace" if replaces else verb, width_px=ui.px(90), fill=fill, name="confirm")
            imgui.same_line()
            if ui.button("Cancel", width_px=ui.px(90)) or imgui.is_key_pressed(imgui.KEY_ESCAPE):
                state.window.dialog = None
            imgui.same_line()
            ui.text(self._problem, theme.WARNING)
        if entered:
            self._confirm(state, action)

    def _path_field(self, ui: Ui) -> bool:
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
            self._text, self._problem = text, ""
        return bool(entered)

    def _list(self, ui: Ui) -> bool:
        """True if a file was double-clicked."""
        names_folder = self._text.endswith(("/", os.sep))
        folder, name = (self._path, "") if names_folder else (self._path.parent, self._path.name)
        if self._listed is None or self._listed[0] != str(folder):
            self._listed = (str(folder), _entries(str(folder)))
        imgui.dummy(0, 0)
        for entry, is_folder in self._listed[1]:
            if not imgui.is_rect_visible(1, imgui.get_text_line_height()):
                imgui.dummy(1, imgui.get_text_line_height())
                continue
            color = theme.ACCENT if is_folder else theme.TEXT
            if ui.row(f"entry {entry}", entry + "/" * is_folder, selected=entry == name, color=color):
                target = folder.parent if entry == ".." else folder / entry
                kept_name = name if self._action in _SAVING else ""
                self._text, self._problem = os.path.join(target, kept_name) if is_folder else str(target), ""  # noqa: PTH118
            if entry == name and not is_folder and imgui.is_item_hovered() and imgui.is_mouse_double_clicked(0):
                return True
        return False

    def _objection(self, action: Action, path: Path) -> str:
        if action not in _SAVING:
            is_found = path.is_file() if action is Action.LOAD_REFERENCE else path.exists() or Pattern.parse(path)
            return "" if is_found else "There is no such file."
        if path.is_dir() or not path.parent.is_dir():
            return "Give a file name in a folder that exists."
        if action is Action.SCREENSHOT and path.suffix.lower() != ".png":
            return "A screenshot's name must end in .png."
        if path.exists() and self._may_replace != path:
            self._may_replace = path
            return "That file exists. Replace it?"
        return ""

    def _confirm(self, state: ViewerState, action: Action) -> None:
        path = self._path
        try:
            self._problem = self._objection(action, path)
        except OSError as error:
            self._problem = f"{error.strerror}."
        self._takes_focus = bool(self._problem)
        if not self._problem:
            state.window.dialog = None
            state.request(action, [path] if action is Action.OPEN else path)
