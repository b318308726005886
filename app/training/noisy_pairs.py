"""Two noisy versions of one picture: from a scene's passes, or with made-up noise. Arrays are (2, H, W, 9)."""

import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Image
from .passes import samples_of_passes
from .patterns import log_uniform

PAIR = 2

_SAMPLE_COUNTS = {1: 0.21, 2: 0.11, 4: 0.42, 8: 0.14, 16: 0.12}
_DEEP_SAMPLE_COUNTS = {4: 0.1, 32: 0.3, 64: 0.3, 128: 0.3}


def mixed_passes(rng: Generator, layers: Image) -> Image:
    """Both have the same number of samples, and share as few as they can."""
    available = samples_of_passes(len(layers) - 1)
    shares = _DEEP_SAMPLE_COUNTS if max(available) >= max(_DEEP_SAMPLE_COUNTS) else _SAMPLE_COUNTS
    wanted = min(int(rng.choice(list(shares), p=list(shares.values()))), sum(available) // PAIR)
    unused = sorted(rng.permutation(len(available)), key=lambda index: -available[index])
    pair = np.zeros((PAIR, *layers.shape[1:]), np.float32)
    for noisy in pair:
        samples = 0
        for index in list(unused):
            if samples + available[index] <= wanted:
                samples += available[index]
                noisy += layers[index].astype(np.float32) * np.float32(available[index])
                unused.remove(index)
        noisy /= samples
    return pair


def _sparse_gain(rng: Generator, shape: tuple[int, ...], lit_share: float) -> Image:
    return np.asarray((rng.random(shape, np.float32) < lit_share) / np.float32(lit_share), np.float32)


def made_up_noise(rng: Generator, pair: Image, clean: Image) -> Image:
    """Most paths miss the light, so most pixels are black. No two steps see the same noise, as rendered ones do."""
    shape, spread = (*pair.shape[:3], 1), log_uniform(rng, 0.7, 10)
    gain = rng.standard_gamma(spread, shape, np.float32) / np.float32(spread)
    if rng.random() < 0.75:
        gain *= _sparse_gain(rng, shape, log_uniform(rng, 0.04, 0.6))
    if rng.random() < 0.25:  # some of the light is easy to find
        gain += (1 - gain) * np.float32(log_uniform(rng, 0.02, 0.6))
    pair = pair.copy()
    pair[..., :3] = clean[..., :3] * gain
    return pair


def thinned(rng: Generator, pair: Image) -> Image:
    """Russian roulette on a rendered picture's pixels."""
    pair = pair.copy()
    pair[..., :3] *= _sparse_gain(rng, (*pair.shape[:3], 1), rng.uniform(0.2, 0.8))
    return pair
