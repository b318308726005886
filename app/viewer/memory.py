"""What the viewer remembers from one launch to the next. A flag wins, and holds for its own run only."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..gl.surface import Surface, WindowPlace
from ..images.formats.view_transforms import ColorView
from ..state.view import Layout
from ..state.viewer import ViewerState
from .options import ViewOptions
from .settings_file import read_settings, settings_path, update_settings


class Memory:
    """Only what the user changes in a run is saved."""

    def __init__(self, options: ViewOptions) -> None:
        self._options = options
        self._path = settings_path() if options.remembers and not options.is_unattended else None
        self._stored = read_settings(self._path) if self._path else {}
        self._saved: dict[str, Any] = {}

    @property
    def placement(self) -> WindowPlace | None:
        stored = self._stored
        if self._options.window or not stored:
            return None
        size, position = (stored.get(name) for name in ("window_size", "window_position"))
        return WindowPlace(size and tuple(size), position and tuple(position), stored.get("window_maximised", False))

    @property
    def view(self) -> ColorView | None:
        """A view of one OpenColorIO config means nothing under another."""
        view = dict(self._stored.get("view", {}))
        return ColorView(**view) if view and view.pop("ocio") == os.environ.get("OCIO", "") else None

    def restore(self, state: ViewerState, surface: Surface) -> None:
        stored, window = self._stored, state.window
        state.view.layout = self._options.layout or Layout(stored.get("layout", state.view.layout))
        window.sidebar_px = stored.get("sidebar_width", window.sidebar_px)
        window.pass_list_px = stored.get("pass_list_width", window.pass_list_px)
        window.show_passes, window.tab = stored.get("show_passes", True), stored.get("tab", window.tab)
        window.last_folder = Path(stored["last_folder"]) if "last_folder" in stored else None
        state.images.recent = list(map(Path, stored.get("recent", ())))
        self._saved = self._settings(state, surface) if self._path else {}

    @staticmethod
    def _settings(state: ViewerState, surface: Surface) -> dict[str, Any]:
        window, view, placement = state.window, state.view, surface.placement
        settings = {
            "window_size": placement.size,
            "window_position": placement.position,
            "window_maximised": placement.is_maximised,
            "sidebar_width": window.sidebar_px,
            "pass_list_width": window.pass_list_px,
            "show_passes": window.show_passes,
            "tab": window.tab,
            "layout": None if view.layout is Layout.HISTORY else view.layout.value,  # a file has no history
            "view": view.chosen_view and asdict(view.chosen_view) | {"ocio": os.environ.get("OCIO", "")},
            "last_folder": window.last_folder and str(window.last_folder),
            "recent": list(map(str, state.images.recent)),
        }
        return {name: value for name, value in settings.items() if value is not None}

    def save(self, state: ViewerState, surface: Surface) -> None:
        if self._path is None:
            return
        now = self._settings(state, surface)
        if changes := {name: value for name, value in now.items() if value != self._saved.get(name)}:
            self._saved |= changes
            update_settings(self._path, changes)
