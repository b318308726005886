"""Lets a denoised mean of frames converge to the truth, in NumPy. The C and CUDA kernels are tested against this.

A network blurs a little however clean its input is. Whatever it removed beyond the mean's known noise was detail, and
is given back.
"""

from typing import Any

import numpy as np

from .transfer import Image, auto_exposure

FEWEST_FRAMES = 16  # the variance of fewer lets fireflies back in
DARK = 0.05  # of an exposed picture: below this, differences stop being relative
POWER_SIGMA_PX, SHARE_SIGMA_PX, RADIUS_SIGMAS = 2, 1, 2
EXPOSURE_STEP_PX = 4  # a rough exposure will do
LEAST_POWER = 1e-12
# Of a noise of 2% in each channel. The network lets so faint a noise through, and would only add its own error to it.
FAINT_POWER = 3 * 0.02**2
HALFWAY_FRAMES = 4096  # at which half of what was removed comes back, whatever the variance


def caution(frames: int) -> float:
    """A variance from few frames is often too low."""
    return float(1 + 4 / frames**0.5)


def most_kept(frames: int) -> float:
    """Of the network's work. A glint that few samples hit looks like a firefly for very long, and must not stay out."""
    return 1 / (1 + (frames / HALFWAY_FRAMES) ** 2)


def dark_level(mean: Any) -> float:
    with np.errstate(over="ignore"):
        return DARK / auto_exposure(mean[::EXPOSURE_STEP_PX, ::EXPOSURE_STEP_PX])


def gaussian(sigma_px: int) -> Image:
    reach = RADIUS_SIGMAS * sigma_px
    weights = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / sigma_px))
    return np.asarray(weights / weights.sum(), np.float32)


def _blurred(plane: Image, sigma_px: int) -> Image:
    """The edges repeat."""
    weights, (height, width) = gaussian(sigma_px), plane.shape
    padded = np.pad(plane, len(weights) // 2, "edge")
    across: Any = sum(weight * padded[:, at : at + width] for at, weight in enumerate(weights))
    return np.asarray(sum(weight * across[at : at + height] for at, weight in enumerate(weights)))


def restore_detail(clean: Image, mean: Any, variance: Any, frames: int) -> None:
    """Moves `clean` towards the mean that it was made from. `variance` is that of the mean, not of one frame."""
    with np.errstate(all="ignore"):
        removed, weight = mean - clean, np.square(1 / (np.maximum(clean, 0) + np.float32(dark_level(mean))))
        noise = _blurred(np.einsum("yxc,yxc->yx", variance, weight), POWER_SIGMA_PX)
        power = _blurred(np.einsum("yxc,yxc,yxc->yx", removed, removed, weight), POWER_SIGMA_PX)
        kept: Any = np.fmin(caution(frames) * noise / (power + LEAST_POWER), 1) / (1 + FAINT_POWER / noise)
        removed *= (1 - most_kept(frames) * _blurred(kept, SHARE_SIGMA_PX))[..., None]
        clean += removed
