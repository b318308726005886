"""Keeps a renderer's work and the tuner's timed runs from sharing the GPU, which would spoil the times."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_POLL_S = 0.05
# Whoever waits for the GPU holds the gate, so neither side can take it twice running while the other waits.
_gate, _gpu = threading.Lock(), threading.Lock()


class CancelledError(Exception):
    """Work in the background was told to stop."""


@contextmanager
def holding(lock: threading.Lock, cancelled: threading.Event | None) -> Iterator[None]:
    """Gives up once it is cancelled, because the lock's holder may be waiting for this thread to end."""
    while not lock.acquire(timeout=_POLL_S):
        if cancelled and cancelled.is_set():
            raise CancelledError
    try:
        yield
    finally:
        lock.release()


@contextmanager
def exclusive_gpu(cancelled: threading.Event | None = None) -> Iterator[None]:
    """On leaving, the work must have finished, or lie before what the CUDA engine's stream holds."""
    with ExitStack() as held:
        with holding(_gate, cancelled):
            held.enter_context(holding(_gpu, cancelled))
        yield
