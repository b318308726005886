"""Slow work for a source, kept off the thread that polls it."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from ...weights.errors import GrainlessError

Result = TypeVar("Result")
MOST_MESSAGES = 20


def start(work: Callable[[], Result]) -> Future[Result]:
    """Runs `work` on a thread of its own, so that an idle source holds no thread.

    The thread is no daemon: Python aborts if it exits while one is inside an image library.
    """
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="source", daemon=False).start()
    return future


def describe(error: BaseException, name: str) -> str:
    """Whatever goes wrong with one image becomes a message, and the window stays open."""
    if isinstance(error, GrainlessError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"{name} does not fit in memory"
    return f"cannot read {name}: {' '.join(str(error).split()) or type(error).__name__}"


class Messages:
    """One-line problems from any thread. Repeats are merged and only the newest are kept."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=MOST_MESSAGES)
        self._lock = threading.Lock()

    def add(self, line: str) -> None:
        with self._lock:
            if line not in self._lines:
                self._lines.append(line)

    def take(self) -> list[str]:
        with self._lock:
            lines = list(self._lines)
            self._lines.clear()
        return lines
