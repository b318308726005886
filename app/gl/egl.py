"""An OpenGL 3.3 core context with no display. Import this before anything else imports OpenGL."""

import ctypes
import os
import sys
from typing import Any, Self

from ...weights.errors import GrainlessError
from .context import note_closing, note_current

_PLATFORM_DEVICE = 0x313F
_MAX_DEVICES = 16


class NoOpenGLError(GrainlessError):
    pass


def _how_to_get_egl() -> str:
    if sys.platform != "linux":
        return "Windows and macOS have none, so there the viewer needs a desktop; `grainless denoise` does not"
    return "install your GPU's driver, or Mesa (Debian: libegl1 libgl1 libgl1-mesa-dri)"


def _load_egl() -> Any:
    # PyOpenGL picks its platform once, at import.
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    try:
        from OpenGL import EGL
    except (ImportError, AttributeError, OSError):
        raise NoOpenGLError(f"EGL is not available: {_how_to_get_egl()}") from None
    return EGL


def _displays(egl: Any) -> list[Any]:
    """GPUs come before Mesa's software device in EGL's list; the default display is the last resort."""
    from OpenGL.EGL.EXT.device_enumeration import eglQueryDevicesEXT
    from OpenGL.EGL.EXT.platform_base import eglGetPlatformDisplayEXT
    from OpenGL.error import Error

    devices, count = (egl.EGLDeviceEXT * _MAX_DEVICES)(), egl.EGLint()
    try:
        eglQueryDevicesEXT(_MAX_DEVICES, devices, ctypes.byref(count))
        found = [eglGetPlatformDisplayEXT(_PLATFORM_DEVICE, device, None) for device in devices[: count.value]]
    except Error:
        found = []
    return [*found, egl.eglGetDisplay(egl.EGL_DEFAULT_DISPLAY)]


def _make_current(egl: Any, display: Any) -> Any:
    def attributes(*values: int) -> Any:
        return (egl.EGLint * (len(values) + 1))(*values, egl.EGL_NONE)

    egl.eglInitialize(display, None, None)
    egl.eglBindAPI(egl.EGL_OPENGL_API)
    config, count = egl.EGLConfig(), egl.EGLint()
    wanted = attributes(egl.EGL_SURFACE_TYPE, egl.EGL_PBUFFER_BIT, egl.EGL_RENDERABLE_TYPE, egl.EGL_OPENGL_BIT)
    egl.eglChooseConfig(display, wanted, ctypes.byref(config), 1, ctypes.byref(count))
    version = (egl.EGL_CONTEXT_MAJOR_VERSION, 3, egl.EGL_CONTEXT_MINOR_VERSION, 3)
    profile = (egl.EGL_CONTEXT_OPENGL_PROFILE_MASK, egl.EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT)
    context = egl.eglCreateContext(display, config, egl.EGL_NO_CONTEXT, attributes(*version, *profile))
    egl.eglMakeCurrent(display, egl.EGL_NO_SURFACE, egl.EGL_NO_SURFACE, context)
    note_current()
    return context


class HeadlessContext:
    """Current on the creating thread until closed. It has no default framebuffer."""

    def __init__(self) -> None:
        self._egl = _load_egl()
        from OpenGL.error import Error

        for self._display in _displays(self._egl):  # noqa: B020
            try:
                self._context = _make_current(self._egl, self._display)
            except Error:
                continue
            return
        raise NoOpenGLError(f"no EGL device gives OpenGL 3.3: {_how_to_get_egl()}")

    def close(self) -> None:
        egl = self._egl
        if self._context is not None:
            note_closing()
            egl.eglMakeCurrent(self._display, egl.EGL_NO_SURFACE, egl.EGL_NO_SURFACE, egl.EGL_NO_CONTEXT)
            egl.eglDestroyContext(self._display, self._context)
            self._context = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
