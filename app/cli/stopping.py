"""Ends a batch in order, whichever way it is told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def stopping_like_ctrl_c() -> Iterator[None]:
    """A farm stops its tasks with SIGTERM, and a closed terminal sends SIGHUP. Either would leave a temporary file.

    A second signal is ignored, since all that is left by then is to finish one file.
    """
    is_stopping = False

    def stop(*_: object) -> None:
        nonlocal is_stopping
        if not is_stopping:
            is_stopping = True
            raise KeyboardInterrupt

    # What nohup, or a shell's background job, ignores stays ignored.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, stop) for number in heeded if is_main}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
