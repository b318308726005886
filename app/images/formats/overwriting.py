"""The one rule for all that grainless writes.

Without --overwrite it replaces only a file that it wrote itself, and never an input or a render denoised in place.
"""

import logging
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ....weights.atomic import replacing
from ....weights.errors import GrainlessError
from .labels import Kind, read_labels, seal
from .precheck import is_image_name, is_stub

_log = logging.getLogger(__name__)


class OverwriteError(GrainlessError):
    """An output would replace a file that may not be replaced."""


def identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file: links, `..`, and another letter case where the disk ignores it."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


class Guard:
    def __init__(self, inputs: Iterable[Path] = (), *, overwrite: bool = False, only: Kind | None = None) -> None:
        """With `only`, files of grainless's own are replaced only if they are of that kind."""
        self._inputs = {found: path for path in inputs if (found := identity(path))}
        self._overwrite, self._only = overwrite, only

    def is_input(self, path: Path) -> bool:
        found = identity(path)
        # The system gives a deleted input's identity to new files.
        return found is not None and found in self._inputs and identity(self._inputs[found]) == found

    def check(self, *outputs: Path) -> None:
        """Call before any work. Raises OverwriteError for the first that may not be written."""
        refused = [] if self._overwrite else [(path, why) for path in outputs if (why := self._objection(path))]
        if refused:
            path, why = refused[0]
            more = f" ({len(refused) - 1} more would be lost too)" * (len(refused) > 1)
            raise OverwriteError(f"{path} {why}{more}; choose another output, or pass --overwrite")

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yields a hidden name, for a labelled file that takes the place of `path` if the block finishes."""
        self.check(path)
        _log.debug("writing %s", path)
        with replacing(path) as temporary:
            yield temporary
            seal(temporary)
            self.check(path)  # a renderer may have put a file there meanwhile

    def _objection(self, path: Path) -> str | None:
        try:
            status = path.stat()
        except (OSError, ValueError):
            return None
        if self.is_input(path):
            return "is one of the inputs"
        if not stat.S_ISREG(status.st_mode) or not status.st_size:  # the write refuses the one, and the other is empty
            return None
        if (labels := read_labels(path)) is None:
            # What was cut off before its labels holds no pixels.
            return None if is_stub(path) and _is_cut(path) else "exists, and is not labelled as written by grainless"
        if labels.kind == Kind.IN_PLACE:
            return "is a render that was denoised in place"
        if self._only and labels.kind != self._only:
            return "exists, and is not labelled as written by this option"
        lost_bytes = int(labels.size) - status.st_size if labels.size.isdecimal() else 0
        if lost_bytes < 0 or (lost_bytes and not _is_cut(path)):
            return "has been changed since grainless wrote it"
        return None


def _is_cut(path: Path) -> bool:
    from .image_file import is_cut_short  # OpenImageIO is slow to import

    return is_image_name(path.name) and is_cut_short(path)


CAREFUL = Guard()  # for a writer that knows of no input
CONFIRMED = Guard(overwrite=True)  # the user has been asked
