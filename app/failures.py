"""Turns any exception into the one line that the user sees, and tells our bugs from their problems."""

import logging
import os

from ..weights.errors import GrainlessError

_log = logging.getLogger(__name__)


def is_debugging() -> bool:
    return os.environ.get("GRAINLESS_DEBUG", "") not in ("", "0")


def log_traceback(error: BaseException) -> None:
    if error.__traceback__:
        _log.debug("where it failed", exc_info=error)


def describe(error: BaseException, reading: str | None = None) -> str:
    """`reading` names the image that was being read. The traceback goes to the debug log."""
    log_traceback(error)
    text = " ".join(str(error).split())
    if isinstance(error, GrainlessError):
        return text
    if isinstance(error, MemoryError):
        return f"{reading} does not fit in memory" if reading else "out of memory"
    if not isinstance(error, OSError):
        trace = "the traceback is on standard error" if is_debugging() else "GRAINLESS_DEBUG=1 shows the traceback"
        text = f"{type(error).__name__}{': ' * bool(text)}{text} (this is a bug in grainless; {trace})"
    elif error.filename:
        text = f"{error.filename}: {error.strerror}"
    return f"cannot read {reading}: {text}" if reading else text
