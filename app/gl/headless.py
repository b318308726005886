"""A surface with no display: a framebuffer object in an EGL context."""

import threading
from collections import deque

from ...weights.errors import GrainlessError
from .egl import HeadlessContext
from .events import Event
from .surface import WindowPlace


class HeadlessSurface:
    vsync = False
    content_scale = 1.0
    should_close = False

    def __init__(self, size_px: tuple[int, int]) -> None:
        self._context = HeadlessContext()
        from OpenGL import GL

        limit_px = int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE))
        if max(size_px) > limit_px:
            self._context.close()
            raise GrainlessError(f"this OpenGL device draws at most {limit_px} pixels a side: give a smaller --window")
        self._is_minimised = False
        self.events: deque[Event] = deque()
        self._woken = threading.Event()
        self._clipboard = ""
        self._flush = GL.glFlush
        self._allocate(size_px)

    def _allocate(self, size_px: tuple[int, int]) -> None:
        from OpenGL import GL

        from .objects import Framebuffer, Texture

        self._target = Texture(*size_px, GL.GL_RGBA8)
        self._framebuffer = Framebuffer([self._target])

    def _free(self) -> None:
        self._framebuffer.close()
        self._target.close()

    @property
    def size_px(self) -> tuple[int, int]:
        return (0, 0) if self._is_minimised else (self._target.width, self._target.height)

    def resize(self, size_px: tuple[int, int]) -> None:
        self._free()
        self._allocate(size_px)

    def minimise(self, minimised: bool) -> None:
        self._is_minimised = minimised

    @property
    def placement(self) -> WindowPlace:
        return WindowPlace()

    def stay_open(self) -> None:
        """It has no close button."""

    def bind(self) -> None:
        self._framebuffer.bind()

    def set_vsync(self, on: bool) -> None:
        """There is no screen to wait for."""

    def present(self) -> None:
        self._flush()

    def wait(self, timeout_s: float) -> None:
        self._woken.wait(timeout_s)
        self._woken.clear()

    def wake(self) -> None:
        self._woken.set()

    def set_title(self, title: str) -> None:
        """There is no title bar."""

    def get_clipboard(self) -> str:
        return self._clipboard

    def set_clipboard(self, text: str) -> None:
        self._clipboard = text

    def close(self) -> None:
        self._free()
        self._context.close()
