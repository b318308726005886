"""An OpenGL context for a command that draws nothing for the user."""

import os
import sys
from contextlib import ExitStack, closing

from ...gpu.backends import has_nvidia_gpu


def open_gl(contexts: ExitStack) -> str:
    """Gives the names of its device and its version."""
    # A window may land on another GPU than a headless context does, and it is the window's that matters.
    has_desktop = has_nvidia_gpu() and any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    if sys.platform == "linux" and not has_desktop:
        from .egl import HeadlessContext

        contexts.enter_context(HeadlessContext())
    else:
        from .window import WindowSurface

        contexts.enter_context(closing(WindowSurface((320, 180))))
    from OpenGL import GL

    return ", ".join(GL.glGetString(name).decode() for name in (GL.GL_RENDERER, GL.GL_VERSION))
