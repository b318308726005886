"""Two noisy versions of one picture: from a scene's passes, or with made-up noise."""

import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Image
from .passes import samples_of_passes
from .patterns import log_uniform

PAIR = 2

_SAMPLE_COUNTS = {1: 0.25, 2: 0.09, 4: 0.35, 8: 0.09, 16: 0.14, 32: 0.08}
_DEEP_SAMPLE_COUNTS = {32: 0.1, 64: 0.3, 128: 0.6}
_TARGET_LEAD = 4  # a target has at least this many times its input's samples


def mixed_passes(rng: Generator, layers: Image) -> Image:
    """From a scene's layers, (2, H, W, 9). Both have the same number of samples, and share none."""
    available = samples_of_passes(len(layers) - 1)
    shares = _DEEP_SAMPLE_COUNTS if max(available) >= max(_DEEP_SAMPLE_COUNTS) else _SAMPLE_COUNTS
    wanted = min(int(rng.choice(list(shares), p=list(shares.values()))), sum(available) // _TARGET_LEAD)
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


def made_up_noise(rng: Generator, clean: Image) -> Image:
    """A pair, from (3, H, W) colour. Most paths miss the light, so most pixels are black. No noise comes twice."""
    shape, spread = (PAIR, 1, *clean.shape[1:]), log_uniform(rng, 0.7, 10)
    gain = rng.standard_gamma(spread, shape, np.float32) / np.float32(spread)
    if rng.random() < 0.75:
        gain *= _sparse_gain(rng, shape, log_uniform(rng, 0.04, 0.6))
    if rng.random() < 0.25:  # some of the light is easy to find
        gain += (1 - gain) * np.float32(log_uniform(rng, 0.02, 0.6))
    return np.asarray(clean * gain)


def thinned(rng: Generator, pair: Image) -> Image:
    """Russian roulette on the pixels of a rendered pair's colour, (2, 3, H, W)."""
    return pair * _sparse_gain(rng, (PAIR, 1, *pair.shape[2:]), rng.uniform(0.2, 0.8))
