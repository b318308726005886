"""Measures noise: how much a guide has, and whether neighbouring pixels share it, so that it passes for detail."""

from typing import Any

import numpy as np

from .arrays import host_copy, is_on_device, shape_of
from .transfer import Image

_PATCH_PX = 16
_REACH_PX = 3
_MOST_PATCHES_A_SIDE = 16
_FEWEST_NOISY_PATCHES = 8
_VISIBLE_NOISE = 0.05  # about a share of the brightness
# Roughness at 1 over 2 pixels, and at 2 over 3, on real renders: a box filter gives 0.85 to 1 for both, a Gaussian
# 0.6 and over 0.9, a converged or denoised picture 0.3 to 0.75 and under 0.85.
_SMOOTHER_BELOW = 0.72
_LEVEL_ABOVE = 0.85
_STILL_LEVEL_ABOVE = 0.8  # so that a stream near the limit does not go to and fro between two models
# A look takes milliseconds. Two streams that take turns never settle, and an odd period sees both.
_CALLS_TO_SETTLE, _CALLS_A_LOOK = 4, 31


def _color_patches(image: Image) -> Image:
    """(n, side, side, 3) samples spread over the image."""
    side = _PATCH_PX + _REACH_PX
    rows, columns = (
        np.linspace(0, size - side, min(size // _PATCH_PX, _MOST_PATCHES_A_SIDE)).astype(int)
        for size in image.shape[:2]
    )
    return np.asarray(np.nan_to_num([image[y : y + side, x : x + side] for y in rows for x in columns]), np.float32)


def _patches(image: Image) -> Image:
    return np.asarray(np.clip(_color_patches(image), 0, 1e30) @ np.full(3, 1 / 3, np.float32))


def _roughness(patches: Image, step: int) -> Image:
    """Each patch's median mixed difference between pixels `step` apart, which ignores ramps and most edges."""
    mixed = (
        patches[:, step:, step:] - patches[:, step:, :-step] - patches[:, :-step, step:] + patches[:, :-step, :-step]
    )
    sizes = np.abs(mixed[:, :_PATCH_PX, :_PATCH_PX]).reshape(len(patches), -1)
    return np.asarray(np.sort(sizes)[:, _PATCH_PX**2 // 2])


def _relative(patches: Image) -> Image:
    return np.asarray(np.log(patches + patches.mean(axis=(1, 2), keepdims=True) + 1e-12))


def noise_is_correlated(color: Image, albedo: Image | None, *, was_correlated: bool = False) -> bool:
    """Independent noise is as rough at one pixel as at two. Splatted noise is smoother at one, and level from two on.

    Detail in a clean picture keeps growing with distance, and is left out where the albedo shows it too.
    """
    if min(color.shape[:2]) < _PATCH_PX + _REACH_PX:
        return False
    patches = _relative(_patches(color))
    near, middle, far = (_roughness(patches, step) for step in (1, 2, _REACH_PX))
    noisy = (middle > _VISIBLE_NOISE) & (far > 0)
    if albedo is not None:
        noisy &= _roughness(_relative(_patches(albedo)), 2) < middle / 2
    if noisy.sum() < _FEWEST_NOISY_PATCHES:
        return False
    near_ratio, far_ratio = np.median(near[noisy] / middle[noisy]), np.median(middle[noisy] / far[noisy])
    return bool(near_ratio < _SMOOTHER_BELOW and far_ratio > (_STILL_LEVEL_ABOVE if was_correlated else _LEVEL_ABOVE))


def white_noise(guide: Image) -> Image:
    """Its strength in each of some patches. Detail, which is rougher at two pixels than at one, counts as none."""
    if min(guide.shape[:2]) < _PATCH_PX + _REACH_PX:
        return np.empty(0, np.float32)
    planes = np.moveaxis(np.clip(_color_patches(guide), -1, 1), 3, 0)
    near, far = (np.mean([_roughness(plane, step) for plane in planes], axis=0) for step in (1, 2))
    return np.asarray(near * (near > 0.75 * far))


class SharedNoise:
    """Watches a denoiser's live frames for it."""

    def __init__(self) -> None:
        self._verdict = False
        self._shape: tuple[int, ...] = ()
        self._calls_alike = 0

    def is_in(self, color: Any, albedo: Any, stream: Any) -> bool:
        """Frames on a GPU are judged by the first alone, since looking at one makes the host wait."""
        if is_on_device(color):
            if not self._shape:
                self._verdict = noise_is_correlated(host_copy(color, stream), host_copy(albedo, stream))
                self._shape = shape_of(color)
            return self._verdict
        if color.shape != self._shape or self._calls_alike < _CALLS_TO_SETTLE or not self._calls_alike % _CALLS_A_LOOK:
            verdict = noise_is_correlated(color, albedo, was_correlated=self._verdict)
            if (verdict, color.shape) != (self._verdict, self._shape):
                self._verdict, self._shape, self._calls_alike = verdict, color.shape, 0
        self._calls_alike += 1
        return self._verdict
