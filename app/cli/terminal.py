"""Prints what the program logs, a line each, on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click

from .options import one_line

_PREFIXES = {logging.INFO: "note", logging.WARNING: "warning"}


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            click.echo(f"{_PREFIXES.get(record.levelno, 'error')}: {one_line(record.getMessage())}", err=True)
        except OSError:
            self.handleError(record)


@contextmanager
def logging_to_terminal() -> Iterator[None]:
    logger, handler = logging.getLogger("grainless"), _Terminal(logging.INFO)
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
