"""Lets a denoised mean of frames converge to the truth, in NumPy. The CUDA kernels are tested against this.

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
HALFWAY_FRAMES = 4096  # at which half of what was removed comes back, whatever the variance


def caution(frames: int) -> float:
    """A variance from few frames is often too low."""
    return float(1 + 4 / frames**0.5)


def least_share(frames: int) -> float:
    """A glint that few samples hit looks like a firefly for very long, and must not be missing for good."""
    return frames**2 / (frames**2 + HALFWAY_FRAMES**2)


def _blurred(plane: Image, sigma_px: int) -> Image:
    """By a Gaussian. The edges repeat."""
    reach, (height, width) = RADIUS_SIGMAS * sigma_px, plane.shape
    weights = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1, dtype=np.float32) / sigma_px))
    padded, weights = np.pad(plane, reach, "edge"), weights / weights.sum()
    across: Any = sum(weight * padded[:, at : at + width] for at, weight in enumerate(weights))
    return np.asarray(sum(weight * across[at : at + height] for at, weight in enumerate(weights)))


def restore_detail(clean: Image, mean: Any, variance: Any, frames: int) -> None:
    """Moves `clean` towards the mean that it was made from. `variance` is that of the mean, not of one frame."""
    with np.errstate(over="ignore", invalid="ignore"):
        exposure = auto_exposure(mean[::EXPOSURE_STEP_PX, ::EXPOSURE_STEP_PX])
        removed, weight = mean - clean, np.square(1 / (np.maximum(clean, 0) + np.float32(DARK / exposure)))
        noise = _blurred(np.einsum("yxc,yxc->yx", variance, weight), POWER_SIGMA_PX)
        power = _blurred(np.einsum("yxc,yxc,yxc->yx", removed, removed, weight), POWER_SIGMA_PX)
        share = _blurred(np.fmax(1 - caution(frames) * noise / (power + LEAST_POWER), 0), SHARE_SIGMA_PX)
        removed *= (share + least_share(frames) * (1 - share))[..., None]
        clean += removed
