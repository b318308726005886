"""Keeps a process to one embedded viewer at a time, and closes the window of one that was dropped without a close."""

import gc
import threading
import weakref
from contextlib import ExitStack
from typing import ClassVar

from ...weights.errors import GrainlessError


class SoleWindow:
    _open: ClassVar["SoleWindow | None"] = None

    def __init__(self, viewer: object, owned: ExitStack) -> None:
        self._owned, self.thread, SoleWindow._open = owned, threading.current_thread(), self
        self._abandonment = weakref.finalize(viewer, self._close_if_on_its_thread)
        self._abandonment.atexit = False

    @classmethod
    def make_room(cls) -> None:
        if cls._open:
            gc.collect()
        if cls._open and cls._open._abandonment.alive:
            raise GrainlessError("another Viewer is open in this process; close it first")
        if cls._open:
            cls._open.close()

    def _close_if_on_its_thread(self) -> None:
        """Any thread may collect a Viewer, but OpenGL belongs to one. Otherwise the next Viewer closes it."""
        if threading.current_thread() is self.thread:
            self.close()

    def close(self) -> None:
        self._abandonment.detach()
        SoleWindow._open = None
        self._owned.close()
