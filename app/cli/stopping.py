"""Ends a batch in order, whichever way it is told to stop."""

from contextlib import AbstractContextManager

from ..signals import on_stop_signals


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
