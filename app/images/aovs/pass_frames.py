"""Gives a pass the guides that suit it. The batch and the viewer both come here."""

from dataclasses import replace

import numpy as np

from ...frame import Frame
from .passes import PassKind

WHITE = "white"


def guided_as(frame: Frame, kind: PassKind) -> Frame:
    """`frame` has the pass as its colour, and the beauty's guides."""
    if kind in (PassKind.UNTEXTURED, PassKind.CATCHER) and "normal" in frame.buffers:
        white = np.broadcast_to(np.float32(1), frame.color.shape)
        origins, useless = frame.origins | {"albedo": WHITE}, tuple(set(frame.useless_guides) - {"albedo"})
        return replace(frame.with_arrays(albedo=white), origins=origins, useless_guides=useless, is_untextured=True)
    if kind in (PassKind.UNTEXTURED, PassKind.CATCHER, PassKind.COLOR, PassKind.EMISSION):
        origins = {role: origin for role, origin in frame.origins.items() if role not in ("albedo", "normal")}
        return replace(frame.with_arrays(albedo=None, normal=None), origins=origins, is_albedo=kind is PassKind.COLOR)
    return frame
