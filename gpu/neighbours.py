"""Blends a denoised frame of a sequence with those before and after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .arrays import checked_input
from .history import chain_motion
from .temporal_backends import host_temporal_backend
from .transfer import Image

REACH = 3


@dataclass(frozen=True)
class SequenceFrame:
    """`dataclasses.replace` may set the motion later, or take it away."""

    prepared: Any
    to_previous: Any = None
    to_next: Any = None


def prepare_frame(
    noisy: Any,
    denoised: Any,
    albedo: Any = None,
    normal: Any = None,
    to_previous: Any = None,
    to_next: Any = None,
    *,
    threads: int | None = None,
) -> SequenceFrame:
    given = {"noisy": noisy, "denoised": denoised, "albedo": albedo, "normal": normal}
    images = [None if image is None else checked_input(name, image, denoised) for name, image in given.items()]
    return SequenceFrame(host_temporal_backend(threads).prepare(*images), to_previous, to_next)


def blend_neighbours(
    frame: SequenceFrame, before: Sequence[SequenceFrame], after: Sequence[SequenceFrame], *, threads: int | None = None
) -> Image:
    """`before` and `after` run outward from the frame, with no gaps, and are of its size."""
    neighbours = []
    for others, direction in (before, "to_previous"), (after, "to_next"):
        motion, last = None, frame
        for other in others[:REACH]:
            motion, last = chain_motion(motion, getattr(last, direction), threads), other
            neighbours.append((other.prepared, motion))
    return host_temporal_backend(threads).with_neighbours(frame.prepared, neighbours)
