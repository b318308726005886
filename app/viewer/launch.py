"""Opens a window, or goes without one, and runs the viewer in it."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...weights.errors import GrainlessError
from ..gl.surface import DEFAULT_WINDOW_PX, NoDisplayError, Surface
from ..state.viewer import ViewerState
from .options import ViewOptions
from .saving import save_screenshot

HEADLESS_TRACER_FRAMES = 8


def open_surface(options: ViewOptions) -> Surface:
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
    return WindowSurface(options.window, options.ui_scale)


def _unused_name(stem: str, suffix: str) -> Path:
    path, number = Path(stem + suffix), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}-{number}{suffix}")
    return path


def _with_an_end(options: ViewOptions) -> ViewOptions:
    """With no window to close, a run stops after a few frames, unless it is there to listen or to record."""
    if not options.headless or options.frames is not None or options.listen is not None or options.record:
        return options
    return replace(options, frames=1 if options.paths else HEADLESS_TRACER_FRAMES)


def _check_paths(options: ViewOptions) -> None:
    for path in options.paths:
        if not path.exists():
            raise GrainlessError(f"{path} does not exist")
    screenshot = options.screenshot
    if screenshot is None:
        return
    if not screenshot.absolute().parent.is_dir():
        raise GrainlessError(f"cannot write {screenshot}: there is no folder {screenshot.parent}")
    inputs = [path for path in (*options.paths, options.reference) if path and path.exists()]
    if screenshot.exists() and any(screenshot.samefile(path) for path in inputs):
        raise GrainlessError(f"{screenshot} is an input; give the screenshot another name")


@contextmanager
def _quitting_on_signals(state: ViewerState) -> Iterator[None]:
    """The first Ctrl-C or kill ends the loop in order, so that the record and the screenshot are written."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def ask_to_quit(_number: int, _frame: Any) -> None:
        if state.quit:
            raise KeyboardInterrupt
        state.quit = True

    previous = {number: signal.signal(number, ask_to_quit) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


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


def launch(options: ViewOptions, warn: Callable[[str], None], tell: Callable[[str], None]) -> None:
    _check_paths(options)
    try:
        surface = open_surface(options)
    except NoDisplayError:
        warn("there is no display, so the viewer runs headless")
        options = replace(options, headless=True, screenshot=options.screenshot or _unused_name("grainless", ".png"))
        surface = open_surface(options)
    options = _with_an_end(options)
    with closing(surface), _explaining_gl_memory():
        # Only now is it known which API PyOpenGL must load.
        from .loop import Viewer

        with closing(Viewer(surface, options, warn)) as viewer, _quitting_on_signals(viewer.state):
            if viewer.state.listening_on:
                tell(f"Listening on {viewer.state.listening_on}")
            viewer.run()
            if options.screenshot:
                save_screenshot(options.screenshot, viewer.screenshot())
                tell(f"Saved a screenshot to {options.screenshot.absolute()}")
