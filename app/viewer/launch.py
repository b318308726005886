"""Opens a window, or goes without one, and runs the viewer in it."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...weights.errors import GrainlessError
from ..gl.surface import DEFAULT_WINDOW_PX, NoDisplayError, Surface, WindowPlace
from ..signals import on_stop_signals
from ..state.images import OpenImage
from ..state.viewer import ViewerState
from .memory import Memory
from .options import ViewOptions
from .paths import check_paths

if TYPE_CHECKING:
    from .loop import Loop

_log = logging.getLogger(__name__)


def open_surface(options: ViewOptions, placement: WindowPlace | None = None) -> Surface:
    """Raises NoDisplayError if a window is wanted and there is nowhere to put one."""
    if options.headless:
        from ..gl.headless import HeadlessSurface

        return HeadlessSurface(options.window or DEFAULT_WINDOW_PX)
    if os.environ.get("WAYLAND_DISPLAY") and not os.environ.get("DISPLAY"):
        # The glfw package holds an X11 and a Wayland library, and chooses by XDG_SESSION_TYPE alone.
        os.environ.setdefault("PYGLFW_LIBRARY_VARIANT", "wayland")
    try:
        from ..gl.window import WindowSurface
    except ImportError as error:
        raise NoDisplayError(str(error)) from None
    return WindowSurface(options.window, options.ui_scale, placement)


def _unused_name(stem: str, suffix: str) -> Path:
    path, number = Path(stem + suffix), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}-{number}{suffix}")
    return path


def _quitting_on_signals(state: ViewerState) -> AbstractContextManager[None]:
    """The first Ctrl-C or kill ends the loop in order, so that the record and the screenshot are written."""

    def ask_to_quit() -> None:
        if state.quit:
            raise KeyboardInterrupt
        state.quit = True

    return on_stop_signals(ask_to_quit)


@contextmanager
def _explaining_gl_memory() -> Iterator[None]:
    from OpenGL import GL

    try:
        yield
    except GL.GLError as error:
        if error.err != GL.GL_OUT_OF_MEMORY:
            raise
        raise GrainlessError(
            "OpenGL ran out of memory: use a smaller --size, or `grainless denoise` for a file"
        ) from None


@contextmanager
def opened(options: ViewOptions, first: OpenImage | None = None) -> Iterator["Loop"]:
    """With no display it goes headless, and the loop's options say so."""
    check_paths(options)
    memory = Memory(options)
    try:
        surface = open_surface(options, memory.placement)
    except NoDisplayError:
        _log.warning("there is no display, so the viewer runs headless")
        options = replace(options, headless=True, screenshot=options.screenshot or _unused_name("grainless", ".png"))
        surface, memory = open_surface(options), Memory(options)
    with closing(surface), _explaining_gl_memory():
        # Only now is it known which API PyOpenGL must load.
        from .loop import Loop

        with closing(Loop(surface, options, first, memory)) as loop:
            yield loop


def launch(options: ViewOptions, tell: Callable[[str], None]) -> None:
    with opened(options) as loop, _quitting_on_signals(loop.state):
        from .session import Session

        options = loop.options
        # With no window to close, a run ends by itself, unless it is there to listen or to record.
        session = Session(loop, ends_by_itself=options.headless and options.listen is None and not options.record)
        if address := loop.state.images.listening_on:
            tell(f"Listening on {address}")
        while not (session.is_over or loop.is_closing):
            session.step()
        session.finish()
    if options.screenshot:
        tell(f"Saved a screenshot to {options.screenshot.absolute()}")
    if options.export:
        tell(f"Saved {options.export.absolute()}")
