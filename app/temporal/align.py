"""Finds where each pixel of a frame lies in the next, and back: by the renderer's vectors, or by optical flow.

It looks at those two frames alone, so the answer is the same in whichever run, shard or order they are met.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import Image
from . import optical_flow
from .vector_conventions import NOISE_FLOOR, Fit, Sample, Vectors, best_fit, scattered

FLOW, NO_MOTION = "flow", "none"

_ALIGNS = 0.85  # of the error without motion
_HARMLESS = 1.1
_CUT = 0.3  # of the error between unrelated pictures
_SAME_SURFACE = 8  # grey levels

Grey = NDArray[np.uint8]

# Uneven, so that two colours or directions seldom become one grey.
_ALBEDO_WEIGHTS = np.array([0.33, 0.5, 0.17], np.float32)
_NORMAL_WEIGHTS = np.array([0.36, 0.3, 0.18], np.float32)
_BLOCK_PX = 12
_FAINTEST_CHANGE = 2.0  # grey levels
_SMALLEST_SHIFT_PX = 0.3
# Noise along an edge now and then looks like a shift.
_FEWEST_BLOCKS, _SMALLEST_SHARE = 3, 0.004


@dataclass(frozen=True, eq=False)
class Features:
    planes: dict[str, Grey]

    @staticmethod
    def of(denoised: Image, albedo: Image | None, normal: Image | None) -> "Features":
        """`denoised` is linear. It stands in for guides that this frame or its neighbour lacks."""
        with np.errstate(all="ignore"):
            light = denoised @ _ALBEDO_WEIGHTS
            typical = float(np.mean(light[::4, ::4])) or 1.0
            planes = {"color": np.sqrt(light / (light + 2 * typical))}
            if albedo is not None:
                planes["albedo"] = np.sqrt(np.minimum(albedo, 1) @ _ALBEDO_WEIGHTS)
            if normal is not None:
                planes["normal"] = normal @ _NORMAL_WEIGHTS + 0.5
            return Features({name: _grey(plane) for name, plane in planes.items()})

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes["color"].shape

    def shared_with(self, other: "Features") -> list[Grey]:
        guides = [self.planes[name] for name in ("albedo", "normal") if name in self.planes and name in other.planes]
        return guides if len(guides) == 2 else [*guides, self.planes["color"]]

    def mixed(self, other: "Features") -> Grey:
        """One picture of all that the two frames have in common."""
        planes = self.shared_with(other)
        return np.asarray(sum(plane.astype(np.uint16) for plane in planes) // len(planes), np.uint8)

    def smoothed(self, other: "Features") -> Image:
        """(planes, H, W), each the mean of 3x3 pixels: a fetch between noisy pixels would look like a better match."""
        planes = np.pad(np.stack(self.shared_with(other)), ((0, 0), (1, 1), (1, 1)), "edge").astype(np.uint16)
        rows = planes[:, :-2] + planes[:, 1:-1] + planes[:, 2:]
        return np.asarray((rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) * np.float32(1 / 9), np.float32)


def _grey(plane: Image) -> Grey:
    return np.asarray(np.fmin(np.fmax(plane * 255 + 0.5, 0), 255)).astype(np.uint8)


def picture_moves(first: Image, second: Image) -> bool:
    """Whether a shift explains the change in some blocks of two smoothed pictures. It explains no noise, and no cut."""
    while min(first.shape[1:]) >= _BLOCK_PX + 2:
        shifted = _shifted_blocks(first, second)
        if shifted.sum() >= max(_FEWEST_BLOCKS, _SMALLEST_SHARE * shifted.size):
            return True
        first, second = _halved(first), _halved(second)
    return False


def _halved(planes: Image) -> Image:
    rows = planes[:, :-1:2] + planes[:, 1::2]
    return np.asarray((rows[..., :-1:2] + rows[..., 1::2]) / 4)


def _shifted_blocks(first: Image, second: Image) -> NDArray[np.bool_]:
    """One step of Lucas and Kanade's method in each block."""
    both, change = first + second, (second - first)[:, 1:-1, 1:-1]
    x, y = (
        np.asarray((both[:, 1:-1, 2:] - both[:, 1:-1, :-2]) / 4),
        np.asarray((both[:, 2:, 1:-1] - both[:, :-2, 1:-1]) / 4),
    )
    rows, columns = (side // _BLOCK_PX for side in change.shape[1:])
    dx, dy, dt = (
        values[:, : rows * _BLOCK_PX, : columns * _BLOCK_PX].reshape(-1, rows, _BLOCK_PX, columns, _BLOCK_PX)
        for values in (x, y, change)
    )
    xx, xy, yy, xt, yt, tt = (
        np.einsum("pricj,pricj->rc", a, b).astype(np.float64)
        for a, b in ((dx, dx), (dx, dy), (dy, dy), (dx, dt), (dy, dt), (dt, dt))
    )
    damping = 0.02 * (xx + yy) + 1  # along a straight edge, no shift can be seen
    xx, yy = np.asarray(xx + damping), np.asarray(yy + damping)
    u, v = (yy * xt - xy * yt) / (xx * yy - xy**2), (xx * yt - xy * xt) / (xx * yy - xy**2)
    explained = u * xt + v * yt > 0.7 * tt
    return np.asarray(explained & (tt > (_FAINTEST_CHANGE * _BLOCK_PX) ** 2) & (np.hypot(u, v) > _SMALLEST_SHIFT_PX))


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
