"""Threads on which kernels have their trial. They use no CUDA themselves, so they can outlive their engine.

A single picture is finished long before the trial is. Unless the process waited for it, no later one would gain.
"""

import atexit
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

EXIT_LIMIT_S = 30.0  # the verdicts so far are kept, and the next run goes on from there

_started: list["TrialThread"] = []


class TrialThread(threading.Thread):
    """`is_kept` says that its verdicts reach the disk."""

    def __init__(self, work: Callable[[threading.Event], None], is_kept: bool) -> None:
        self.cancelled, self.is_kept = threading.Event(), is_kept
        super().__init__(target=work, args=(self.cancelled,), name="grainless-trial", daemon=True)
        self.start()
        _started.append(self)


def are_worth_waiting_for() -> bool:
    return any(thread.is_kept and thread.is_alive() for thread in _started)


def finish(wait: bool) -> None:
    """Ends every trial, so that no child process is left. Ctrl-C cuts the wait short."""
    end_s = time.monotonic() + EXIT_LIMIT_S
    with suppress(KeyboardInterrupt):
        while wait and are_worth_waiting_for() and time.monotonic() < end_s:
            time.sleep(0.05)
    for thread in _started:
        thread.cancelled.set()
    while _started:
        _started.pop().join()


# `last_value` is the exception that ended the program, such as a Ctrl-C.
atexit.register(lambda: finish(wait=not hasattr(sys, "last_value")))
