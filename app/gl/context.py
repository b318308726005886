"""Tells PyOpenGL 4 which context is current. Otherwise it raises GL errors only in the first of a process."""

from importlib.util import find_spec


def note_current() -> None:
    """Call once a context has been made current."""
    if find_spec("OpenGL.dispatch"):
        from OpenGL import dispatch, platform

        dispatch.make_current(platform.PLATFORM.GetCurrentContext())


def note_closing() -> None:
    """Call before the current context is destroyed."""
    if find_spec("OpenGL.dispatch"):
        from OpenGL import dispatch, platform

        dispatch.forget_context(platform.PLATFORM.GetCurrentContext())
