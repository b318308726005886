"""Finds where each pixel of a frame lies in the next, and back: by the renderer's vectors, or by optical flow.

It looks at those two frames alone, so the answer is the same in whichever run, shard or order they are met.
"""

from dataclasses import dataclass

import numpy as np

from ...gpu.transfer import Image
from . import optical_flow
from .features import Features, picture_moves
from .vector_conventions import NOISE_FLOOR, Fit, Sample, Vectors, best_fit, scattered

FLOW, NO_MOTION = "flow", "none"

_ALIGNS = 0.85  # of the error without motion
_HARMLESS = 1.1
_CUT = 0.3  # of the error between unrelated pictures
_SAME_SURFACE = 8  # grey levels


@dataclass(frozen=True, eq=False)
class Link:
    """Motion is (H, W, 2) pixels, x to the right and y down. None: it is not known."""

    forward: Image | None = None  # of the earlier frame's pixels
    backward: Image | None = None  # of the later frame's
    is_cut: bool = False
    warning: str = ""
    note: str = ""


@dataclass(frozen=True, eq=False)
class Side:
    features: Features
    vectors: Vectors | None = None


def align(
    earlier: Side, later: Side, motion: str | None = None, *, frames: int = 1, threads: int | None = None
) -> Link:
    """`motion` may be FLOW or NO_MOTION. The two are `frames` apart."""
    if earlier.features.shape != later.features.shape:
        return Link(is_cut=True)
    if motion == NO_MOTION:
        return Link()
    first, second = earlier.features.smoothed(later.features), later.features.smoothed(earlier.features)
    vectors, fault = later.vectors or earlier.vectors, ""
    if vectors and motion != FLOW:
        found = _by_vectors(earlier.vectors, later.vectors, first, second, frames)
        if isinstance(found, Link):
            return found
        fault = f"the motion vectors in {vectors.name} {found}"

    forward = backward = None
    if optical_flow.is_available():
        start, end = earlier.features.mixed(later.features), later.features.mixed(earlier.features)
        forward = optical_flow.optical_flow(start, end, threads)
        if _is_cut(first, second, forward):
            return Link(is_cut=True)
        backward, instead = optical_flow.optical_flow(end, start, threads), "optical flow is used"
    else:
        instead = f"only what stands still is blended; optical flow needs OpenCV: {optical_flow.INSTALL_HINT}"
    if fault:
        return Link(forward, backward, warning=f"{fault}, so they are left out and {instead}")
    said = "" if motion == FLOW else f"there are no motion vectors, so {instead}"
    return Link(warning=said) if forward is None else Link(forward, backward, note=said)


def _by_vectors(earlier: Vectors | None, later: Vectors | None, first: Image, second: Image, frames: int) -> Link | str:
    """The link, or what is wrong with the vectors."""
    ahead = best_fit(earlier, first, second, forward=True, frames=frames) if earlier else None
    back = best_fit(later, second, first, forward=False, frames=frames) if later else None
    fits = [fit for fit in (back, ahead) if fit]
    if not any(fit.error < _ALIGNS for fit in fits):
        if picture_moves(first, second):
            if not fits:
                return "are all zero while the picture moves, as Cycles' are with motion blur"
            return "fit the picture in no reading"
        if _is_cut(first, second, None):
            return Link(is_cut=True)
        if not fits:
            at_rest = np.zeros((*first.shape[1:], 2), np.float32)
            return Link(at_rest, at_rest)
        if not any(fit.error < _HARMLESS for fit in fits):
            return "fit the picture in no reading"

    best = min(fits, key=lambda fit: fit.error)

    def motion(vectors: Vectors | None, fit: Fit | None) -> Image | None:
        """A lone field leads one way. Reversed, it fits the other only while the motion is steady."""
        if not vectors or not fit or (fit is not best and (len(vectors.fields) < 2 or fit.error > _HARMLESS)):
            return None
        return fit.reading.pixels(vectors.fields[fit.reading.field])

    forward, backward = motion(earlier, ahead), motion(later, back)
    if forward is None and backward is not None:
        forward = _inverse(backward, second, first)
    if backward is None and forward is not None:
        backward = _inverse(forward, first, second)
    return Link(is_cut=True) if _is_cut(first, second, forward) else Link(forward, backward)


def _is_cut(first: Image, second: Image, forward: Image | None) -> bool:
    sample = Sample(first, second, *scattered(first.shape[1:]))
    error = sample.error_unmoved if forward is None else float(sample.errors(forward[sample.rows, sample.columns]))
    return error > _CUT * sample.error_unrelated + 100 * NOISE_FLOOR


def _inverse(motion: Image, start: Image, end: Image) -> Image:
    """The way back for each pixel of `end`. Where several surfaces land on one, the one that it shows counts."""
    height, width = motion.shape[:2]
    x = np.rint(motion[..., 0] + np.arange(width, dtype=np.float32))
    y = np.rint(motion[..., 1] + np.arange(height, dtype=np.float32)[:, None])
    sources = np.flatnonzero((x >= 0) & (x < width) & (y >= 0) & (y < height))
    targets = y.take(sources).astype(np.intp) * width + x.take(sources).astype(np.intp)
    unlike = sum(np.abs(a.take(sources) - b.take(targets)) for a, b in zip(start, end, strict=True))
    same = np.asarray(unlike < _SAME_SURFACE)
    origins = np.arange(height * width)  # where nothing lands, the motion at that place is the best guess
    origins[targets] = sources
    origins[targets[same]] = sources[same]
    return -motion.reshape(-1, 2).take(origins, axis=0).reshape(motion.shape)
