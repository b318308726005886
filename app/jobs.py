"""Slow work, kept off the thread that draws."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from .failures import describe

_log = logging.getLogger(__name__)
_Value = TypeVar("_Value")


def start(work: Callable[[], _Value], name: str = "job", *, abandonable: bool = False) -> Future[_Value]:
    """Runs `work` on a thread of its own, so that nothing idle holds a thread.

    Python waits for it at exit unless it is abandonable: exiting while a thread is inside an image library aborts.
    """
    future: Future[_Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=f"grainless-{name}", daemon=abandonable).start()
    return future


class Jobs:
    """At most one job under each name, with its result delivered on the thread that calls `collect`."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._running: dict[str, tuple[Future[Any], Callable[[Any], None], bool]] = {}

    def is_running(self, name: str) -> bool:
        return name in self._running

    def start(
        self, name: str, work: Callable[[], _Value], deliver: Callable[[_Value], None], *, abandonable: bool = False
    ) -> None:
        """If `work` raises, that is logged in place of a delivery."""
        assert name not in self._running
        future = start(work, name, abandonable=abandonable)
        self._running[name] = future, deliver, abandonable
        future.add_done_callback(lambda _: self._wake())

    def collect(self) -> bool:
        """True if any job ended."""
        ended = [name for name, (future, _, _) in self._running.items() if future.done()]
        for name in ended:
            future, deliver, _ = self._running.pop(name)
            if error := future.exception():
                _log.error(describe(error))
            else:
                deliver(future.result())
        return bool(ended)

    def finish(self) -> None:
        wait([future for future, _, abandonable in self._running.values() if not abandonable])
        self.collect()


class Spool:
    """Does jobs in order on one thread. A caller that gets too far ahead waits, so that memory stays bounded."""

    def __init__(self, name: str, most_waiting: int = 4) -> None:
        self._thread = ThreadPoolExecutor(1, f"grainless-{name}")
        self._waiting: deque[Future[Any]] = deque()
        self._most_waiting = most_waiting

    def put(self, work: Callable[[], _Value]) -> Future[_Value]:
        """Raises the error of an earlier job."""
        while self._waiting and (self._waiting[0].done() or len(self._waiting) >= self._most_waiting):
            self._waiting.popleft().result()
        self._waiting.append(future := self._thread.submit(work))
        return future

    def finish(self) -> None:
        """Waits for every job, and raises the first error not yet raised."""
        self._thread.shutdown()
        waiting, self._waiting = self._waiting, deque()
        for future in waiting:
            future.result()
