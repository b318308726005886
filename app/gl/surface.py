"""What the viewer draws on. Opening one settles PyOpenGL's platform, so nothing here imports OpenGL."""

from collections import deque
from dataclasses import dataclass
from typing import Protocol

from .events import Event

DEFAULT_WINDOW_PX = (1280, 720)


class NoDisplayError(Exception):
    """There is no window system to connect to."""


@dataclass(frozen=True)
class WindowPlace:
    """Of a window, in the window system's units. None leaves it to the defaults."""

    size: tuple[int, int] | None = None
    position: tuple[int, int] | None = None
    is_maximised: bool | None = None


class Surface(Protocol):
    events: deque[Event]
    vsync: bool

    @property
    def size_px(self) -> tuple[int, int]:
        """(0, 0) while minimised."""

    @property
    def content_scale(self) -> float: ...

    @property
    def should_close(self) -> bool: ...

    @property
    def placement(self) -> WindowPlace: ...

    def stay_open(self) -> None:
        """Takes back the user's click on the window's close button."""

    def bind(self) -> None: ...

    def set_vsync(self, on: bool) -> None: ...

    def present(self) -> None: ...

    def wait(self, timeout_s: float) -> None:
        """Collects events, sleeping until one comes, `wake` is called or the time is up."""

    def wake(self) -> None:
        """May be called from any thread, even after closing."""

    def resize(self, size_px: tuple[int, int]) -> None: ...

    def minimise(self, minimised: bool) -> None: ...

    def set_title(self, title: str) -> None: ...

    def get_clipboard(self) -> str: ...

    def set_clipboard(self, text: str) -> None: ...

    def close(self) -> None: ...
