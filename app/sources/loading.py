"""One attempt to read a frame from files that a renderer may be writing at that moment."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..failures import describe
from ..frame import Frame
from ..images.aovs.missing_guides import with_what_it_has
from ..images.errors import IncompleteImageError
from ..images.options import ReadOptions
from ..images.reader import read_frame, read_picture
from ..images.sequences.frame_files import FrameFile
from ..images.sequences.watching import Stamp, stamp_of

# Some file systems keep times too coarsely to show a last write, so an unfinished file is also retried by the clock.
FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 30.0


@dataclass(frozen=True, eq=False)
class Attempt:
    """`frame` is None if the attempt failed."""

    stamp: Stamp
    frame: Frame | None = None
    problem: str | None = None
    pending: bool = False  # the file looks unfinished rather than wrong
    retry_wait_s: float = 0.0
    retry_at_s: float = math.inf

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.retry_at_s


def _with_its_result(frame: Frame, path: Path, options: ReadOptions) -> Frame:
    """A file that grainless wrote brings its own denoised picture, unless the user has asked for one layer of it.

    A file of mattes is shown as it is too.
    """
    if frame.is_data:
        return frame.with_arrays(denoised=frame.color)
    if "denoised" in frame.buffers:
        return frame
    if frame.origin.denoised_with is None or options.color is not None:
        return frame.with_origin(denoised_with=None)
    # Cycles keeps the noisy image beside the beauty, and the reader then prefers it.
    beauty = read_picture(path) if len(frame.origin.layers) > 1 else frame
    if beauty.origin.roles["color"] not in frame.origin.denoised_layers:  # another layer was denoised, by name
        return frame.with_origin(denoised_with=None)
    return frame.with_arrays(denoised=beauty.color)


def load(
    file: FrameFile, options: ReadOptions, inputs: Sequence[Path], last: Attempt | None, *, is_alone: bool
) -> Attempt:
    """Never raises. `last` is the attempt before. A frame that is not alone may lack a guide that the user named."""
    stamp, name = stamp_of(inputs), file.path.name
    try:
        read, options = partial(read_frame, file.path, companions=file.companions), file.options(options)
        frame = _with_its_result(read(options) if is_alone else with_what_it_has(read, options), file.path, options)
        if stamp_of(inputs) != stamp:
            raise IncompleteImageError(f"{name} is incomplete (still being written?)")
        return Attempt(stamp, frame)
    except IncompleteImageError as error:
        waited_s = last.retry_wait_s if last and last.stamp == stamp else 0.0
        wait_s = min(max(2 * waited_s, FIRST_RETRY_S), LONGEST_RETRY_S)
        return Attempt(stamp, None, str(error), True, wait_s, time.monotonic() + wait_s)
    except Exception as error:
        return Attempt(stamp, None, describe(error, name))
