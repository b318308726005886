"""Prints what the program logs, a line each, on standard error. GRAINLESS_DEBUG=1 adds a debug log and tracebacks."""

import logging
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from .failures import is_debugging

_PREFIXES = {logging.DEBUG: "debug", logging.INFO: "note", logging.WARNING: "warning"}


def one_line(text: str) -> str:
    """Escapes line breaks and terminal controls, which a file or layer name may hold."""
    return "".join(letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text)


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno == logging.DEBUG:
            text = f"{record.relativeCreated / 1000:.3f} s, {record.threadName}: {text}"
        lines = [f"{_PREFIXES.get(record.levelno, 'error')}: {text}"]
        lines += logging.Formatter().formatException(record.exc_info).split("\n") if record.exc_info else []
        try:
            click.echo("\n".join(map(one_line, lines)), err=True)
        except OSError:
            self.handleError(record)


@contextmanager
def logging_to_terminal() -> Iterator[None]:
    logger, handler = logging.getLogger("grainless"), _Terminal()
    level = logger.level
    logger.setLevel(logging.DEBUG if is_debugging() else logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def log_versions() -> None:
    if is_debugging():
        from importlib.metadata import version  # slow to import

        versions = f"grainless {version('grainless')}, Python {platform.python_version()}, {platform.platform()}"
        logging.getLogger(__name__).debug("%s; run as %s", versions, sys.argv)
