"""The disk's side of the file dialog: lists its folder, and checks the path that the user confirms."""

import os
from pathlib import Path

from ..images.formats.precheck import SUFFIXES
from ..images.sequences.numbering import Pattern
from ..sources.source import ReadsFiles
from ..state.actions import SAVING, Action
from ..state.viewer import ViewerState
from ..tracer.catalogue import SCENE_SUFFIXES

_LISTED = (*SUFFIXES, *SCENE_SUFFIXES, ".csv", ".mp4")


def list_folder(state: ViewerState, folder: Path) -> None:
    """Folders come first, then the files that the viewer can open."""
    try:
        with os.scandir(folder) as scan:
            found = [(entry.name, entry.is_dir()) for entry in scan if not entry.name.startswith(".")]
    except (OSError, ValueError):
        state.window.browsing.entries = (("..", True),)  # a remembered folder may be gone
        return
    shown = [(name, is_folder) for name, is_folder in found if is_folder or name.lower().endswith(_LISTED)]
    state.window.browsing.entries = (("..", True), *sorted(shown, key=lambda each: (not each[1], each[0].casefold())))


def confirm_path(state: ViewerState, path: Path) -> None:
    """Closes the dialog and requests its action, or gives the dialog a problem to show."""
    window, action = state.window, state.window.dialog
    if action is None:
        return
    try:
        window.browsing.problem = _objection(state, action, path)
    except OSError as error:
        window.browsing.problem = f"{error.strerror}."
    if not window.browsing.problem:
        window.dialog, window.last_folder = None, path if path.is_dir() else path.parent
        if action is Action.SAVE_RESULT and _names_frames(path):
            action = Action.PLAN_SHOT
        state.request(action, [path] if action is Action.OPEN else path)


def _names_frames(path: Path) -> bool:
    """As in the batch, `take#2.exr` is likelier a name than a pattern."""
    return (pattern := Pattern.parse(path)) is not None and pattern.digits > 1


def _objection(state: ViewerState, action: Action, path: Path) -> str:
    browsing = state.window.browsing
    if action is Action.SHOT_OUTPUT:
        return ""
    if action not in SAVING:
        is_one_file = action in (Action.LOAD_REFERENCE, Action.OPEN_SKY)
        is_found = path.is_file() if is_one_file else path.exists() or Pattern.parse(path)
        return "" if is_found else "There is no such file."
    if _names_frames(path):
        is_shot = action is Action.SAVE_RESULT and state.can(ReadsFiles) is not None
        return "" if is_shot else "This saves one file, so its name cannot have a place for a frame number."
    if path.is_dir() or not path.parent.is_dir():
        return "Give a file name in a folder that exists."
    if action is Action.SCREENSHOT and path.suffix.lower() != ".png":
        return "A screenshot's name must end in .png."
    if path.exists() and browsing.may_replace != path:
        browsing.may_replace = path
        return "That file exists. Replace it?"
    return ""
