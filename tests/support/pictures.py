"""Made-up noise and pixel filters, and the PSNR of a picture."""

import numpy as np

from grainless.gpu.transfer import srgb_encode


def sampled(clean, samples, seed=0):
    return (clean * np.random.default_rng(seed).gamma(samples, 1 / samples, (*clean.shape[:2], 1))).astype(np.float32)


def through_a_gaussian(image):
    for _ in range(2):
        rows = np.pad(image, ((1, 1), (0, 0), (0, 0)), "reflect")
        image = (0.14 * (rows[:-2] + rows[2:]) + 0.72 * rows[1:-1]).swapaxes(0, 1)
    return image


def psnr(image, truth):
    return -10 * np.log10(np.mean((srgb_encode(image.clip(0, 1)) - srgb_encode(truth.clip(0, 1))) ** 2))
