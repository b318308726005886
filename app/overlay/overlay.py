"""The imgui context: feeds it input, and draws the panels around the canvas."""

import time
from collections.abc import Callable

from ..gl.events import Button, Event, Key, Moved, Scrolled, Typed
from ..state.actions import Action
from ..state.geometry import regions
from ..state.viewer import ViewerState
from .binding import Context
from .fonts import Fonts
from .panels.captions import draw_captions
from .panels.file_dialog import FileDialog
from .panels.grips import draw_grips
from .panels.help import draw_help
from .panels.menu_bar import draw_menu_bar, draw_way_back
from .panels.notes import draw_notes
from .panels.pass_list import draw_pass_list
from .panels.pixel_values import draw_pixel_values
from .panels.shot import draw_shot
from .panels.sidebar import draw_sidebar
from .panels.status_bar import draw_camera_help, draw_status
from .panels.timeline import draw_timeline
from .panels.toolbar import draw_toolbar
from .panels.welcome import draw_welcome
from .theme import apply_theme
from .widgets import Ui

_NOWHERE = (-3.0e38, -3.0e38)
_BLINK_INTERVAL_S = 0.2


class Overlay:
    def __init__(self, get_clipboard: Callable[[], str], set_clipboard: Callable[[str], None]) -> None:
        self._context = Context(get_clipboard, set_clipboard)
        self._io = self._context.io
        self._dialog = FileDialog()
        self._buttons_down: set[int] = set()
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

    def feed(self, event: Event) -> bool:
        """True if the event has been used up."""
        context = self._context
        match event:
            case Moved(position) if position or not self._buttons_down:
                context.move(position or _NOWHERE)
            case Button(button, down) if button < 3:
                self._buttons_down = self._buttons_down | {button} if down else self._buttons_down - {button}
                context.press(button, down)
            case Scrolled(steps):
                context.scroll(steps)
            case Typed(character) if self.has_keys:
                self._io.add_input_character(ord(self.ui.fonts.printable(character)))
            case Key("escape", True) if self.ui.has_open_list:
                self.ui.closes_lists = True
                return True
            case Key(name, down, ctrl, shift):
                context.key(name, down, ctrl and down, shift)
        return False

    def draw(self, state: ViewerState) -> None:
        """Into the bound framebuffer."""
        io, ui, window, now_s = self._io, self.ui, state.window, time.perf_counter()
        if ui.fonts.rebuild(window.ui_scale, self._context.load_fonts):
            apply_theme(window.ui_scale)
        io.display_size, io.delta_time, self._drawn_s = window.size_px, max(now_s - self._drawn_s, 1e-5), now_s
        ui.begin_frame(window.ui_scale)
        self._context.begin_frame()
        areas = regions(state)
        draw_pixel_values(ui, state)
        if window.show_overlay:
            draw_captions(ui, state)
            draw_menu_bar(ui, state, areas.menu)
            draw_toolbar(ui, state, areas.toolbar)
            draw_pass_list(ui, state, areas.pass_list)
            draw_sidebar(ui, state, areas.sidebar)
            draw_grips(ui, state, areas)
            draw_notes(ui, state, areas.canvas)
            draw_welcome(ui, state, areas.canvas)
            draw_timeline(ui, state, areas.timeline)
            draw_camera_help(ui, areas.camera_help)
            draw_status(ui, state, areas.status)
            if window.show_help:
                draw_help(ui, state)
        else:
            draw_way_back(ui, state)
        draw_shot(ui, state, areas.canvas)
        self._dialog.draw(ui, state)
        self.shown_dialog, ui.closes_lists = window.dialog, False
        self._context.end_frame()

    def close(self) -> None:
        self._context.close()
