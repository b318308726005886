"""The temporal blend, in NumPy. The C and CUDA kernels are tested against this.

Another frame's colour is fetched along the motion, brought to this frame's light, and trusted as far as its guides
match and its difference from this frame is within what the noise explains. Colours are blended as square roots, so
that a highlight cannot swamp its neighbours. docs/temporal.md has the formulas.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .transfer import Image

MOST_PAST_FRAMES = 3.0
DIFFERENCE_RADIUS_PX, CHANGE_RADIUS_PX = 3, 2
GENTLE_DISTRUST, STEEP_DISTRUST = 0.7, 0.12  # of a change, and of its cube
MOST_CHANGE = 1e6
# The light is compared in blocks, on every fourth row, over a tent of five blocks a side.
BLOCK_PX, LIGHT_ROW_STEP, LIGHT_RADIUS_BLOCKS = 8, 4, 2
MOST_RELIGHTING, LEAST_SUM = 3.0, 1e-20
BRIGHTEST = 1e24  # sums of its root's squares stay finite
LEAST_NOISE_SHARE, LEAST_NOISE = 1e-4, 1e-18  # the first is relative, so that exposure does not matter
GUIDE_BITS = 5  # the six guide values share one integer: the tolerances are far wider than a step
GUIDE_STEPS = 2**GUIDE_BITS - 1
# Albedo spans 1 and has a tolerance of 0.5; a normal spans 2 and has one of 1.
GUIDE_GAIN = (2 / GUIDE_STEPS) ** 2


@dataclass(frozen=True)
class Prepared:
    """A denoised frame, or the blend of past ones. Each is (height, width, channels)."""

    root: Image
    guides: NDArray[np.int32]
    noise: Image | None = None  # of a frame: the power of what the denoiser removed
    count: Image | None = None  # of a past: how many frames it is worth


def change_gain(height: int, width: int) -> float:
    """In a larger picture the denoiser errs less for the same noise, so less of a difference can be put down to it."""
    return float(12 * max(min(height, width) / 180, 1) ** 1.4)


def _box(image: Image, radius: int) -> Image:
    for _ in range(2):
        rows = np.pad(image, ((radius, radius), (0, 0), (0, 0)), "edge")
        image = np.mean([rows[i : i + len(image)] for i in range(2 * radius + 1)], axis=0).swapaxes(0, 1)
    return image


def _power(image: Image) -> Image:
    return np.asarray(np.mean(image**2, axis=2, keepdims=True))


def _clamped(image: Any, low: float, high: float) -> Image:
    """NaN and infinity count as 0."""
    return np.asarray(np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0).clip(low, high))


def _positions(motion: Any, shape: tuple[int, ...]) -> tuple[Image, NDArray[np.bool_]]:
    """Where each pixel's surface was, and whether that is in the picture. One that is not stays where it is."""
    here = np.indices(shape[:2], np.float32)[::-1].transpose(1, 2, 0)
    at = here if motion is None else here + motion.astype(np.float32)
    inside = np.all((at >= -0.5) & (at <= np.array(shape[1::-1]) - 0.5), axis=2, keepdims=True)
    return np.where(inside, at, here), inside


def _fetch(image: Any, at: Image, sharp: bool = False) -> Image:
    """Bilinear or, if sharp, Catmull-Rom. The edges repeat."""
    taps = []
    for x, size in (at[..., 0], image.shape[1]), (at[..., 1], image.shape[0]):
        whole, f = np.floor(x).astype(int), (x - np.floor(x))[..., None]
        g = 1 - f
        cubic = -f * g * g / 2, 1 + f * f * (1.5 * f - 2.5), 1 + g * g * (1.5 * g - 2.5), -f * f * g / 2
        taps.append([((whole + i).clip(0, size - 1), w) for i, w in enumerate(cubic if sharp else (g, f), -sharp)])
    return np.asarray(sum(wx * wy * image[y, x] for x, wx in taps[0] for y, wy in taps[1]), np.float32)


def chain(newer: Any, older: Any) -> Image:
    """The motion over two frames. What left the picture in the first step stays outside."""
    at, inside = _positions(newer, newer.shape)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(newer + np.where(inside, _fetch(older, at), 0), np.float32)


def prepare(noisy: Any, denoised: Any, albedo: Any, normal: Any) -> Prepared:
    root = np.sqrt(_clamped(denoised, 0, BRIGHTEST))
    steps = np.zeros((*root.shape[:2], 6), np.int32)
    if albedo is not None:
        steps[..., :3] = _clamped(albedo, 0, 1) * GUIDE_STEPS
    if normal is not None:
        steps[..., 3:] = (_clamped(normal, -1, 1) + 1) * (GUIDE_STEPS / 2)
    guides = (steps << GUIDE_BITS * np.arange(6)).sum(axis=2, keepdims=True, dtype=np.int32)
    noise = _power(np.sqrt(_clamped(noisy, 0, BRIGHTEST)) - root) + LEAST_NOISE_SHARE * _power(root) + LEAST_NOISE
    return Prepared(root, guides, noise.astype(np.float32))


def _guide_steps(guides: NDArray[np.int32]) -> Image:
    return np.asarray((guides >> GUIDE_BITS * np.arange(6)) & GUIDE_STEPS, np.float32)


def light_gains(sums: Image) -> Image:
    """For each block, what brings the other frame's roots to this one's, as far as noise does not explain the gap.

    `sums` are each block's, weighted by the guides' match: of the roots, of the other frame's less those, and of noise.
    """
    reach = LIGHT_RADIUS_BLOCKS
    for _ in range(2):
        rows = np.pad(sums, ((reach, reach), (0, 0), (0, 0)))
        tent = (rows[i : i + len(sums)] * np.float32(1 - abs(i - reach) / (reach + 1)) for i in range(2 * reach + 1))
        sums = np.asarray(sum(tent)).swapaxes(0, 1)
    own, gap, noise = sums[..., :3], sums[..., 3:6], sums[..., 6:]
    with np.errstate(over="ignore"):
        share = 1 / (1 + np.square(noise / (_power(gap) + np.float32(LEAST_SUM))))
    gains = 1 - share * gap / np.maximum(own + gap, LEAST_SUM)
    return np.ascontiguousarray(gains.clip(1 / MOST_RELIGHTING, MOST_RELIGHTING), np.float32)


def _relit(now: Prepared, warped: Image, match: Image) -> Image:
    assert now.noise is not None
    sums = (match * np.dstack([now.root, warped - now.root, now.noise]))[::LIGHT_ROW_STEP]
    for axis, step in enumerate((BLOCK_PX // LIGHT_ROW_STEP, BLOCK_PX)):
        sums = np.add.reduceat(sums, np.arange(0, sums.shape[axis], step), axis)
    in_blocks = np.asarray((_positions(None, warped.shape)[0] + 0.5) / BLOCK_PX - 0.5, np.float32)
    return np.where(match > 0, np.multiply(warped, _fetch(light_gains(sums), in_blocks)), warped)


def _warped(now: Prepared, other: Prepared, motion: Any) -> tuple[Image, Image, Image]:
    """The other frame's colour at each pixel of this one, the trust in it, and where it was fetched."""
    assert now.noise is not None
    at, inside = _positions(motion, now.root.shape)
    warped = np.where(inside, np.maximum(_fetch(other.root, at, sharp=True), 0), now.root)
    mismatch = GUIDE_GAIN * 6 * _power(_fetch(_guide_steps(other.guides), at) - _guide_steps(now.guides))
    match = np.asarray(inside * np.exp(-mismatch), np.float32)
    warped = _relit(now, warped, match)
    with np.errstate(over="ignore"):
        change = _power(_box(warped - now.root, DIFFERENCE_RADIUS_PX)) / _box(now.noise, DIFFERENCE_RADIUS_PX)
        change = np.minimum(change_gain(*change.shape[:2]) * _box(change, CHANGE_RADIUS_PX), MOST_CHANGE)
    return warped, np.asarray(match / (1 + change * (GENTLE_DISTRUST + STEEP_DISTRUST * change**2)), np.float32), at


def with_past(now: Prepared, past: Prepared, motion: Any, most_frames: float) -> tuple[Prepared, Image]:
    """The new past, whose root squared is the result, and the trust in the old one."""
    warped, trust, at = _warped(now, past, motion)
    weight = trust * (1 if past.count is None else np.minimum(_fetch(past.count, at), most_frames))
    root = np.asarray((now.root + weight * warped) / (1 + weight), np.float32)
    return Prepared(root, now.guides, count=np.asarray(1 + weight, np.float32)), trust


def with_neighbours(now: Prepared, neighbours: list[tuple[Prepared, Any]]) -> Image:
    """Each neighbour comes with the motion that leads to it."""
    total, count = now.root, np.ones((*now.root.shape[:2], 1), np.float32)
    for other, motion in neighbours:
        warped, trust, _ = _warped(now, other, motion)
        total, count = total + trust * warped, count + trust
    return np.asarray(np.square(total / count), np.float32)
