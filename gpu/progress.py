"""Reports on a long call, and lets the caller cancel it."""

from collections.abc import Callable

import numpy as np

from ..weights.errors import GrainlessError

Report = Callable[[float], None]  # takes the fraction done, and raises to cancel


def reporter(progress: Callable[[float], object]) -> Report:
    """Only False cancels: a function that returns nothing lets the call go on."""
    if not callable(progress):
        raise TypeError(f"progress must be a function of the fraction done, not {type(progress).__name__}")

    def report(fraction: float) -> None:
        answer = progress(fraction)
        if answer is False or answer is np.False_:
            raise GrainlessError("the call was cancelled by its progress function")

    return report


def span_of(report: Report | None, start: float, share: float) -> Report | None:
    """For that share of the work."""
    return None if report is None else lambda fraction: report(start + share * fraction)


def part_of(report: Report | None, index: int, count: int) -> Report | None:
    """For one of several equal parts of the work."""
    return None if report is None else lambda fraction: report((index + fraction) / count)
