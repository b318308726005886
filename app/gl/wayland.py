"""What GLFW 3.4 leaves to its caller on Wayland."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import glfw

from ...weights.errors import GrainlessError


class Connection:
    """After a protocol error GLFW's wait for events never returns, not even for a signal. So this looks first."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL("libwayland-client.so.0")
        self._display = ctypes.c_void_p(glfw.get_wayland_display())

    def check(self) -> None:
        """Has the compositor answer every request so far. That may call the window's callbacks."""
        if self._library.wl_display_roundtrip(self._display) < 0:
            reason = os.strerror(self._library.wl_display_get_error(self._display))
            raise GrainlessError(f"the Wayland compositor has closed the window's connection ({reason})")


def refitted(window: Any, asked: tuple[int, int], create: Callable[[tuple[int, int]], Any]) -> Any:
    """The window, or a new one if the compositor has made it smaller than was asked.

    Mesa's first buffer keeps the size that was asked for, and a kiosk disconnects a window that is too large.
    """
    width, height = glfw.get_window_size(window)
    if width >= asked[0] and height >= asked[1]:
        return window
    glfw.destroy_window(window)
    return create((min(width, asked[0]), min(height, asked[1])))
