"""Keeps a stream's motion true when frames are dropped: it must reach back to the last frame that was handed out."""

from collections.abc import Sequence

import numpy as np

from ....gpu.history import chain_motion
from ...frame import Frame
from ...images.aovs.names import MOTION_NAMES
from ...images.from_arrays import motion_in
from .assembler import Channels
from .packets import layer_of

MOST_CHAINED_FRAMES = 16


def motion_channels(channels: Channels) -> Channels:
    """Those that may be motion, which is all that is kept of a dropped frame."""
    return {name: plane for name, plane in channels.items() if _label(name) in MOTION_NAMES}


def _label(channel: str) -> str:
    return layer_of(channel).rpartition(".")[2].casefold()


def reaching_back(frame: Frame, dropped: Sequence[Channels]) -> Frame:
    """`dropped` are the frames between the last one handed out and this, oldest first. An empty one is a cut."""
    motion = frame.array("motion")
    if motion is None or not dropped:
        return frame
    for channels in reversed(dropped):
        found = motion_in(channels, layer_of(frame.origin.roles["motion"]))
        if found is None or found[1].shape != motion.shape:
            # Everything comes from outside the picture, so no history is used.
            return frame.with_arrays(motion=np.full_like(motion, 2 * max(motion.shape)))
        motion = chain_motion(motion, found[1] if found[1].any() else None)
    return frame.with_arrays(motion=motion)


def at_rest(frame: Frame) -> Frame:
    """For a frame that is handed out a second time."""
    motion = frame.array("motion")
    return frame if motion is None else frame.with_arrays(motion=np.zeros_like(motion))
