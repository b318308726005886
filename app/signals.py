"""The signals that ask a run to stop: Ctrl-C, a farm's SIGTERM, and the SIGHUP of a closed terminal."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def on_stop_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Calls `stop` for each. What nohup, or a shell's background job, ignores stays ignored."""
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, lambda *_: stop()) for number in heeded if is_main}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def stopping_like_ctrl_c() -> AbstractContextManager[None]:
    """Any other way would leave a temporary file.

    A second signal is ignored, since all that is left by then is to finish one file.
    """
    is_stopping = False

    def stop() -> None:
        nonlocal is_stopping
        if not is_stopping:
            is_stopping = True
            raise KeyboardInterrupt

    return on_stop_signals(stop)
