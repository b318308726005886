"""The combiner's inputs and the mix that it steers, in NumPy. The CUDA kernels are tested against this.

The combiner is a U-Net of OIDN's shape, so every engine runs it. It sees only contrasts, so exposure does
not matter to it. It puts out three shares, so each result lies between its candidates and it can invent nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from ..transfer import Curve, Encoding, Image

FEATURES = 9
ENCODING = Encoding(Curve.LINEAR, hdr=False)  # it clamps the shares to [0, 1]
GREY = np.array([0.25, 0.5, 0.25], np.float32)  # powers of two, so that the largest floats cannot overflow
SLANT = np.array([0.24, 0.3, 0.32], np.float32)  # along no axis, so that most creases show in one number
FAINT_CONTRAST = 0.002  # the stretch is linear below this
TINY = 1e-30


class Candidates(NamedTuple):
    """Each is (height, width, 3), finite and not negative."""

    main: Any  # Intel's largest network for the guides at hand
    unguided: Any
    built_in: Any
    noisy: Any


class Guides(NamedTuple):
    albedo: Any = None
    clean_albedo: Any = None
    normal: Any = None


def _root(light: Image, is_srgb: bool) -> Image:
    """Near enough to what a display shows, and a firefly counts for far less in it."""
    return light if is_srgb else np.sqrt(light)


def _stretched(difference: Any) -> Image:
    """A converged frame's differences are a hundredth of a noisy one's, and must show as well."""
    return np.asarray(difference / np.sqrt(np.abs(difference) + np.float32(FAINT_CONTRAST)))


def _contrast(a: Image, b: Image) -> Image:
    return _stretched((a - b) / (a + b + np.float32(TINY)))


def _around(plane: Image) -> Image:
    padded = np.pad(plane, 1, "edge")
    return np.asarray((padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]) / 4)


def _clamped(guide: Any, low: float) -> Image:
    """NaN becomes the lowest value."""
    return np.asarray(np.fmin(np.fmax(guide, low, dtype=np.float32), 1))


def features(candidates: Candidates, guides: Guides, is_srgb: bool) -> Image:
    """(FEATURES, height, width), each in [-1, 1]. A row depends on the rows beside it, and on no others."""
    greys = Candidates(*(image @ GREY for image in candidates))
    main, unguided, built_in, noisy = (_root(grey, is_srgb) for grey in greys)
    planes = np.zeros((FEATURES, *main.shape), np.float32)
    for plane, other in zip(planes, (_around(main), noisy, unguided, built_in), strict=False):
        plane[...] = _contrast(other, main)
    noisy_hue, main_hue = (
        (image[..., 0] - image[..., 2]) / (grey + np.float32(TINY))
        for image, grey in ((candidates.noisy, greys.noisy), (candidates.main, greys.main))
    )
    planes[4] = _stretched((noisy_hue - main_hue) / 8)
    if guides.albedo is not None:
        albedo, clean_albedo = (np.sqrt(_clamped(guide, 0) @ GREY) for guide in guides[:2])
        planes[5], planes[6] = _contrast(_around(clean_albedo), clean_albedo), _contrast(albedo, clean_albedo)
    if guides.normal is None:
        planes[8] = -1
    else:
        normal = _clamped(guides.normal, -1)
        slant = normal @ SLANT
        planes[7] = _stretched((_around(slant) - slant) / 2)
        planes[8] = np.minimum(np.square(normal) @ np.ones(3, np.float32), 1)  # 0 where the ray hit nothing
    return planes


def as_network_takes(planes: Image) -> Image:
    """In place. An engine wants its first six channels in [0, 1], and maps the three of a normal itself."""
    planes[:6] += 1
    planes[:6] /= 2
    return planes


def mix(candidates: Candidates, shares: Image, is_srgb: bool) -> Image:
    """From the main result, goes its share of the way to each other candidate in turn."""
    root = _root(candidates.main, is_srgb)
    for index, other in enumerate(candidates[1:]):
        share = shares[..., index, None]
        root = root * (1 - share) + _root(other, is_srgb) * share
    return root if is_srgb else np.square(root)
