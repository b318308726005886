"""The imgui context: feeds it input, and draws the panels around the canvas."""

import time
from collections.abc import Callable

import imgui
from imgui.integrations.opengl import ProgrammablePipelineRenderer

from ..gl.events import Button, Event, Key, Moved, Scrolled, Typed
from ..state.geometry import regions
from ..state.viewer import Action, ViewerState
from .fonts import Fonts
from .panels.captions import draw_captions
from .panels.file_dialog import FileDialog
from .panels.help import draw_help
from .panels.sidebar import draw_sidebar
from .panels.status_bar import draw_notes, draw_status
from .panels.timeline import draw_timeline
from .panels.toolbar import draw_toolbar
from .theme import apply_theme
from .widgets import Ui

_EDITING_KEYS = {
    **{name: getattr(imgui, f"KEY_{name.upper()}_ARROW") for name in ("left", "right", "up", "down")},
    **{
        name: getattr(imgui, f"KEY_{name.upper()}")
        for name in ("home", "end", "delete", "backspace", "enter", "escape")
    },
    **{letter: getattr(imgui, f"KEY_{letter.upper()}") for letter in "acvxyz"},
}
_NOWHERE = (-3.0e38, -3.0e38)
_BLINK_INTERVAL_S = 0.2


class Overlay:
    def __init__(self, get_clipboard: Callable[[], str], set_clipboard: Callable[[str], None]) -> None:
        self._context = imgui.create_context()
        imgui.set_current_context(self._context)
        self._io = io = imgui.get_io()
        io.ini_file_name = None
        io.get_clipboard_text_fn, io.set_clipboard_text_fn = get_clipboard, set_clipboard
        for index in _EDITING_KEYS.values():
            io.key_map[index] = index
        self._renderer = ProgrammablePipelineRenderer()
        self._dialog = FileDialog()
        self._drawn_s = time.perf_counter()
        self.ui = Ui(Fonts())
        self.shown_dialog: Action | None = None

    @property
    def has_mouse(self) -> bool:
        return bool(self._io.want_capture_mouse)

    @property
    def has_keys(self) -> bool:
        return bool(self._io.want_text_input) or self.shown_dialog is not None

    def is_animating(self, drawn_s: float) -> bool:
        """It would look different if drawn again, with nothing else changed."""
        is_blinking = self.has_keys and time.perf_counter() - drawn_s > _BLINK_INTERVAL_S
        return is_blinking or self.ui.is_tip_due or self.ui.fonts.lacks_characters

    def feed(self, event: Event) -> None:
        io = self._io
        match event:
            case Moved(position) if position or not any(io.mouse_down[button] for button in range(3)):
                io.mouse_pos = position or _NOWHERE
            case Button(button, down) if button < 3:
                io.mouse_down[button] = down
            case Scrolled(steps):
                io.mouse_wheel += steps
            case Typed(character) if self.has_keys:
                io.add_input_character(ord(self.ui.fonts.printable(character)))
            case Key(name, down, ctrl, shift):
                io.key_ctrl, io.key_shift = ctrl and down, shift
                if name in _EDITING_KEYS:
                    io.keys_down[_EDITING_KEYS[name]] = down

    def draw(self, state: ViewerState) -> None:
        """Into the bound framebuffer."""
        io, ui, now_s = self._io, self.ui, time.perf_counter()
        if ui.fonts.rebuild(state.ui_scale):
            self._renderer.refresh_font_texture()
            apply_theme(state.ui_scale)
        io.display_size, io.delta_time, self._drawn_s = state.size_px, max(now_s - self._drawn_s, 1e-5), now_s
        ui.begin_frame(state.ui_scale)
        imgui.new_frame()
        areas = regions(state)
        if state.show_overlay:
            draw_captions(ui, state)
            draw_toolbar(ui, state, areas.toolbar)
            draw_sidebar(ui, state, areas.sidebar)
            draw_notes(ui, state, areas.notes)
            draw_timeline(ui, state, areas.timeline)
            draw_status(ui, state, areas.status)
            if state.show_help:
                draw_help(ui, state, areas.canvas)
        self._dialog.draw(ui, state, areas.canvas)
        self.shown_dialog = state.dialog
        imgui.render()
        self._renderer.render(imgui.get_draw_data())

    def close(self) -> None:
        self._renderer.shutdown()
        imgui.destroy_context(self._context)
