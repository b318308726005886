"""The one rule for live frames that are dropped: the next frame's motion reaches back over them, or it is a cut."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ...gpu.history import chain_motion
from ..frame import Frame

# Each link of a chain of motion costs time and accuracy.
MOST_CHAINED_FRAMES = 12

_Kept = TypeVar("_Kept")


def reaching_back(frame: Frame, dropped: Sequence[_Kept], motion_of: Callable[[_Kept], Any]) -> Frame:
    """`dropped` is what was kept of each frame, oldest first; those at rest may be left out.

    `motion_of` gives one's motion as an array, or None if that is not known or the frame was a cut.
    """
    if not dropped:
        return frame
    cut = frame.with_live(is_cut=True)
    if len(dropped) > MOST_CHAINED_FRAMES:
        return cut
    motion = frame.buffers["motion"].data() if "motion" in frame.buffers else None
    for older in map(motion_of, reversed(dropped)):
        if older is None or older.shape[:2] != (frame.height, frame.width):
            return cut
        motion = chain_motion(motion, older)
    return frame.with_arrays(motion=motion)
