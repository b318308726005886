"""A GLFW window with an OpenGL 3.3 core context."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import MutableMapping, Sequence
from pathlib import Path
from typing import Any

import glfw

from . import wayland
from .context import note_closing, note_current
from .egl import NoOpenGLError
from .events import Button, Dropped, Event, Exposed, Key, Moved, Scrolled, Typed
from .surface import DEFAULT_WINDOW_PX, NoDisplayError, WindowPlace

_NAMED_KEYS = "left right up down home end space tab enter escape backspace delete f1 f5 f12"
_KEY_NAMES = {
    **{getattr(glfw, f"KEY_{name.upper()}"): name for name in _NAMED_KEYS.split()},
    **{glfw.KEY_0 + digit: str(digit) for digit in range(10)},
    glfw.KEY_KP_ENTER: "enter",
    glfw.KEY_LEFT_SHIFT: "shift",
    glfw.KEY_RIGHT_SHIFT: "shift",
}
_CTRL_KEYS = (glfw.KEY_LEFT_CONTROL, glfw.KEY_RIGHT_CONTROL, glfw.KEY_LEFT_SUPER, glfw.KEY_RIGHT_SUPER)
_SCREEN_SHARE = 0.92
_GRIP = 100  # of a window that must be on a screen, for the user to get hold of it


def match_gl_platform(environment: MutableMapping[str, str], *, is_wayland: bool) -> bool:
    """Tells PyOpenGL which API the window's context will use, before it is imported. True for EGL."""
    uses_egl = is_wayland or environment.get("PYOPENGL_PLATFORM") == "egl"
    environment["PYOPENGL_PLATFORM"] = "egl" if uses_egl else "glx"
    return uses_egl


def _key_name(key: int, scancode: int) -> str | None:
    if key in _KEY_NAMES:
        return _KEY_NAMES[key]
    # The letter printed on the key, or its place on a US keyboard where the layout is not Latin.
    printed = glfw.get_key_name(key, scancode) if key != glfw.KEY_UNKNOWN else None
    if printed and printed.isascii():
        return str(printed).lower()
    return chr(key).lower() if glfw.KEY_A <= key <= glfw.KEY_Z else None


def _held(mods: int) -> dict[str, bool]:
    return {"ctrl": bool(mods & (glfw.MOD_CONTROL | glfw.MOD_SUPER)), "shift": bool(mods & glfw.MOD_SHIFT)}


def _last_error() -> str:
    description = glfw.get_error()[1]
    return description.decode(errors="replace") if description else "no reason given"


def _default_size(ui_scale: float | None) -> tuple[int, int]:
    monitor = glfw.get_primary_monitor()
    if not monitor:
        return DEFAULT_WINDOW_PX
    sized_in_points = glfw.get_platform() in (glfw.PLATFORM_COCOA, glfw.PLATFORM_WAYLAND)
    scale = 1.0 if sized_in_points else ui_scale or glfw.get_monitor_content_scale(monitor)[0]
    (width, height), room = DEFAULT_WINDOW_PX, glfw.get_monitor_workarea(monitor)[2:]
    if scale > 1:
        scale = max(min(scale, _SCREEN_SHARE * room[0] / width, _SCREEN_SHARE * room[1] / height), 1.0)
    return round(width * scale), round(height * scale)


def _on_the_screens(placement: WindowPlace) -> WindowPlace:
    """The monitor that it was on may be gone, or smaller."""
    areas = list(map(glfw.get_monitor_workarea, glfw.get_monitors()))
    size, position = placement.size, placement.position
    for left, top, width, height in areas:
        if position and 0 <= position[0] - left < width - _GRIP and 0 <= position[1] - top < height - _GRIP:
            return placement
    if size and areas:
        size = min(size[0], areas[0][2]) or size[0], min(size[1], areas[0][3]) or size[1]
    return WindowPlace(size, None, placement.is_maximised)


def _refresh_interval_s() -> float:
    monitor = glfw.get_primary_monitor()
    return 1 / float((monitor and glfw.get_video_mode(monitor).refresh_rate) or 60)


def _create_window(size: tuple[int, int]) -> Any:
    if window := glfw.create_window(*size, "grainless", None, None):
        return window
    reason, other_way = _last_error(), ", or try --headless" if sys.platform == "linux" else ""
    glfw.terminate()
    raise NoOpenGLError(f"cannot open an OpenGL 3.3 window ({reason}): update the driver{other_way}")


class WindowSurface:
    def __init__(
        self, size: tuple[int, int] | None, ui_scale: float | None = None, placement: WindowPlace | None = None
    ) -> None:
        glfw.ERROR_REPORTING = "ignore"
        if not glfw.init():
            raise NoDisplayError(_last_error())
        if glfw.get_platform() == glfw.PLATFORM_NULL:
            glfw.terminate()
            raise NoDisplayError("no window system")
        is_wayland = glfw.get_platform() == glfw.PLATFORM_WAYLAND
        if sys.platform == "linux" and match_gl_platform(os.environ, is_wayland=is_wayland):
            glfw.window_hint(glfw.CONTEXT_CREATION_API, glfw.EGL_CONTEXT_API)
        for hint, value in (
            (glfw.CONTEXT_VERSION_MAJOR, 3),
            (glfw.CONTEXT_VERSION_MINOR, 3),
            (glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE),
            (glfw.OPENGL_FORWARD_COMPAT, True),
            (glfw.DEPTH_BITS, 0),
            (glfw.STENCIL_BITS, 0),
        ):
            glfw.window_hint(hint, value)
        placement = _on_the_screens(placement) if placement else WindowPlace()
        size = size or placement.size or _default_size(ui_scale)
        for hint, place in zip((glfw.POSITION_X, glfw.POSITION_Y), placement.position or (), strict=False):
            glfw.window_hint(hint, place)
        self.handle = _create_window(size)
        self._wayland = wayland.Connection() if is_wayland else None
        if is_wayland:
            self.handle = wayland.refitted(self.handle, size, _create_window)
        if placement.is_maximised:
            glfw.maximize_window(self.handle)
        glfw.make_context_current(self.handle)
        note_current()
        self.set_vsync(True)
        self._presented_s = 0.0
        self.events: deque[Event] = deque()
        self._title = ""
        self._closing = threading.Lock()
        self._is_open = True
        self._connect()

    def _connect(self) -> None:
        add, window = self.events.append, self.handle
        glfw.set_key_callback(window, self._on_key)
        glfw.set_char_callback(window, lambda _, code: add(Typed(chr(code))))
        glfw.set_cursor_pos_callback(window, self._on_move)
        glfw.set_cursor_enter_callback(window, lambda _, entered: entered or add(Moved(None)))
        glfw.set_mouse_button_callback(
            window, lambda _, button, down, mods: add(Button(button, bool(down), **_held(mods)))
        )
        glfw.set_scroll_callback(
            window, lambda _, _dx, dy: add(Scrolled(dy, any(glfw.get_key(window, key) for key in _CTRL_KEYS)))
        )
        # The package's own wrapper raises on a name that is not UTF-8.
        self._on_raw_drop = glfw._GLFWdropfun(lambda _, count, names: self.on_drop(names[:count] if names else []))
        glfw._glfw.glfwSetDropCallback(window, self._on_raw_drop)
        glfw.set_window_refresh_callback(window, lambda _: add(Exposed()))

    def on_drop(self, names: Sequence[bytes | None]) -> None:
        self.events.append(Dropped(tuple(Path(os.fsdecode(name)) for name in names if name)))

    def _on_key(self, _window: Any, key: int, scancode: int, action: int, mods: int) -> None:
        name = _key_name(key, scancode)
        # AltGr is Ctrl+Alt on Windows and no modifier at all on X11. With it, a key types another character.
        has_alt = mods & glfw.MOD_ALT or glfw.get_key(self.handle, glfw.KEY_RIGHT_ALT)
        if name and not (has_alt and len(name) == 1 and action != glfw.RELEASE):
            self.events.append(Key(name, action != glfw.RELEASE, **_held(mods), repeat=action == glfw.REPEAT))

    def _on_move(self, window: Any, x: float, y: float) -> None:
        pixels_a_point = glfw.get_framebuffer_size(window)[0] / max(glfw.get_window_size(window)[0], 1)
        self.events.append(Moved((x * pixels_a_point, y * pixels_a_point)))

    @property
    def size_px(self) -> tuple[int, int]:
        if glfw.get_window_attrib(self.handle, glfw.ICONIFIED):
            return 0, 0
        width, height = glfw.get_framebuffer_size(self.handle)
        return width, height

    @property
    def content_scale(self) -> float:
        return float(glfw.get_window_content_scale(self.handle)[0]) or 1.0

    @property
    def should_close(self) -> bool:
        return bool(glfw.window_should_close(self.handle))

    @property
    def placement(self) -> WindowPlace:
        """While it is maximised or minimised, its own size and place are not known."""
        if glfw.get_window_attrib(self.handle, glfw.ICONIFIED):
            return WindowPlace()
        if glfw.get_window_attrib(self.handle, glfw.MAXIMIZED):
            return WindowPlace(is_maximised=True)
        position = None if self._wayland else glfw.get_window_pos(self.handle)
        return WindowPlace(glfw.get_window_size(self.handle), position, is_maximised=False)

    def stay_open(self) -> None:
        glfw.set_window_should_close(self.handle, False)

    def bind(self) -> None:
        from OpenGL import GL

        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)

    def set_vsync(self, on: bool) -> None:
        self.vsync = on
        # On Wayland a swap that waits for the screen may wait until a hidden window is shown, so a timer paces it.
        self._is_paced = on and self._wayland is not None
        glfw.swap_interval(int(on and not self._is_paced))

    def present(self) -> None:
        if self._is_paced:
            time.sleep(max(self._presented_s + _refresh_interval_s() - time.perf_counter(), 0))
            self._presented_s = time.perf_counter()
        glfw.swap_buffers(self.handle)

    def wait(self, timeout_s: float) -> None:
        if self._wayland:
            waiting = len(self.events)
            self._wayland.check()
            timeout_s *= len(self.events) == waiting
        if timeout_s > 0:
            glfw.wait_events_timeout(timeout_s)
        else:
            glfw.poll_events()

    def wake(self) -> None:
        with self._closing:
            if self._is_open:
                glfw.post_empty_event()

    def resize(self, size_px: tuple[int, int]) -> None:
        glfw.set_window_size(self.handle, *size_px)

    def minimise(self, minimised: bool) -> None:
        (glfw.iconify_window if minimised else glfw.restore_window)(self.handle)

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            glfw.set_window_title(self.handle, title.encode(errors="replace").decode())

    def get_clipboard(self) -> str:
        return str((glfw.get_clipboard_string(None) or b"").decode(errors="replace"))

    def set_clipboard(self, text: str) -> None:
        glfw.set_clipboard_string(None, text.encode(errors="replace").decode())

    def close(self) -> None:
        with self._closing:
            self._is_open = False
        note_closing()
        glfw.destroy_window(self.handle)
        glfw.terminate()
