"""Tells PyOpenGL 4 which context is current. Otherwise it raises GL errors only in the first of a process."""

from contextlib import suppress


def note_current() -> None:
    """Call once a context has been made current."""
    with suppress(ImportError):  # PyOpenGL 3
        from OpenGL import dispatch, platform

        dispatch.make_current(platform.PLATFORM.GetCurrentContext())


def note_closing() -> None:
    """Call before the current context is destroyed."""
    with suppress(ImportError):
        from OpenGL import dispatch, platform

        dispatch.forget_context(platform.PLATFORM.GetCurrentContext())
