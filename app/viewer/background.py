"""Slow jobs off the main thread, with their results delivered back on it."""

import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ...weights.errors import GrainlessError

_Value = TypeVar("_Value")


def describe(error: BaseException) -> str:
    """One line. An error that is not ours also gets its type, as its text alone may say little."""
    text = " ".join(str(error).split())
    return text if isinstance(error, GrainlessError) else f"{type(error).__name__}: {text}"


class Background:
    """Runs at most one job under each name."""

    def __init__(self, wake: Callable[[], None], report: Callable[[str], None]) -> None:
        self._wake, self._report = wake, report
        self._running: dict[str, threading.Thread] = {}
        self._finished: queue.SimpleQueue[tuple[str, Callable[[], None]]] = queue.SimpleQueue()

    def is_running(self, name: str) -> bool:
        return name in self._running

    @property
    def names(self) -> list[str]:
        return list(self._running)

    def start(self, name: str, work: Callable[[], _Value], deliver: Callable[[_Value], None]) -> None:
        """`deliver` is called from `collect`; if `work` raises, that is reported instead."""

        def run() -> None:
            try:
                outcome = partial(deliver, work())
            except Exception as error:
                outcome = partial(self._report, describe(error))
            self._finished.put((name, outcome))
            self._wake()

        assert name not in self._running
        self._running[name] = threading.Thread(target=run, name=f"grainless-{name}", daemon=True)
        self._running[name].start()

    def collect(self) -> bool:
        """True if any job ended."""
        ended = not self._finished.empty()
        while not self._finished.empty():
            name, outcome = self._finished.get()
            del self._running[name]
            outcome()
        return ended

    def finish(self, *, abandon: tuple[str, ...] = ()) -> None:
        for name, thread in list(self._running.items()):
            if name not in abandon:
                thread.join()
        self.collect()
