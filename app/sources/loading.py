"""One attempt to read a frame from files that a renderer may be writing at that moment."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..frame import Frame
from ..images.errors import IncompleteImageError, MissingLayerError
from ..images.reader import ReadOptions
from ..images.sidecars import sidecar_files
from . import background

Stamp = tuple[tuple[str, int, int, int], ...]

# Some file systems keep times too coarsely to show a last write, so an unfinished file is also retried by the clock.
FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 30.0


def stamp_of(paths: Iterable[Path]) -> Stamp:
    """Differs whenever one of the files has been written, replaced, added or removed."""
    stamps = []
    for path in paths:
        try:
            status = path.stat()
        except (OSError, ValueError):
            continue
        stamps.append((path.name, status.st_ino, status.st_size, status.st_mtime_ns))
    return tuple(stamps)


def inputs_of(paths: Sequence[Path], options: ReadOptions) -> dict[Path, list[Path]]:
    """Every file that reading each path could depend on."""
    named = [Path(choice) for choice in (options.albedo, options.normal) if choice]
    return {path: [path, *named, *guides] for path, guides in sidecar_files(paths).items()}


@dataclass(frozen=True, eq=False)
class Attempt:
    """`frame` is None if the attempt failed."""

    stamp: Stamp
    frame: Frame | None = None
    problem: str = ""
    pending: bool = False  # the file looks unfinished rather than wrong
    retry_wait_s: float = 0.0
    retry_at_s: float = math.inf

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.retry_at_s


def with_what_it_has(read: Callable[[ReadOptions], Frame], options: ReadOptions) -> Frame:
    """One frame among many is flagged, not refused, when it lacks a guide that was asked for by name."""
    try:
        return read(options)
    except MissingLayerError as error:
        if error.role not in ("albedo", "normal"):
            raise
        without = replace(options, albedo="none") if error.role == "albedo" else replace(options, normal="none")
        frame = with_what_it_has(read, without)
        warning = f"{frame.name} has no {error.role} {getattr(options, error.role)!r}, and is denoised without it"
        return replace(frame, warnings=(*frame.warnings, warning))


def load(path: Path, read: Callable[[], Frame], inputs: Sequence[Path], last: Attempt | None) -> Attempt:
    """Never raises. `last` is the attempt before."""
    stamp = stamp_of(inputs)
    try:
        frame = read()
        if stamp_of(inputs) != stamp:
            raise IncompleteImageError(f"{path.name} is incomplete (still being written?)")
        return Attempt(stamp, frame)
    except IncompleteImageError as error:
        waited_s = last.retry_wait_s if last and last.stamp == stamp else 0.0
        wait_s = min(max(2 * waited_s, FIRST_RETRY_S), LONGEST_RETRY_S)
        return Attempt(stamp, None, str(error), True, wait_s, time.monotonic() + wait_s)
    except Exception as error:
        return Attempt(stamp, None, background.describe(error, path.name))
