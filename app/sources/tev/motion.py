"""Finds the motion among the channels of a streamed frame that was dropped."""

from collections.abc import Sequence

import numpy as np

from ....gpu.transfer import Image
from ...frame import Frame
from ...images.aovs.names import MOTION_NAMES
from ...images.from_arrays import motion_in
from ...temporal.dropped_frames import reaching_back
from .assembler import Channels
from .packets import layer_of


def motion_channels(channels: Channels) -> Channels:
    """Those that may be motion, which is all that is kept of a dropped frame."""
    labels = {name: layer_of(name).rpartition(".")[2].casefold() for name in channels}
    return {name: plane for name, plane in channels.items() if labels[name] in MOTION_NAMES}


def after_dropped(frame: Frame, dropped: Sequence[Channels]) -> Frame:
    """`dropped` are the frames between the last one handed out and this, oldest first."""

    def motion_of(channels: Channels) -> Image | None:
        found = motion_in(channels, layer_of(frame.origin.roles["motion"]))
        return found[1] if found else None

    return reaching_back(frame, dropped, motion_of) if "motion" in frame.buffers else frame


def at_rest(frame: Frame) -> Frame:
    """For a frame that is handed out a second time."""
    motion = frame.array("motion")
    return frame if motion is None else frame.with_arrays(motion=np.zeros_like(motion))
