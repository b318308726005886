"""Random procedural images: surface textures, skies and masks."""

import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Image


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def surface_color(rng: Generator) -> Image:
    """Mostly muted, as real paint is; sometimes saturated, white or nearly black."""
    hue = rng.random(3) ** rng.choice([0.15, 0.6, 1.5, 3.0])
    level = rng.uniform(0.02, 0.2) if rng.random() < 0.15 else rng.uniform(0.3, 0.92)
    return np.asarray(hue / hue.max() * level, np.float32)


def light_color(rng: Generator) -> Image:
    hue = rng.uniform(0.02, 1, 3) ** rng.choice([0.05, 0.2, 0.5, 1.8], p=[0.32, 0.35, 0.23, 0.1])
    return np.asarray(hue / hue.max(), np.float32)


def fractal_noise(rng: Generator, size_px: int, slope: float) -> Image:
    """Tiles seamlessly; zero mean and unit variance. A steeper slope is smoother."""
    stretch = log_uniform(rng, 1, 8) if rng.random() < 0.3 else 1.0
    frequency = np.hypot(np.fft.fftfreq(size_px)[:, None] * stretch, np.fft.rfftfreq(size_px))
    spectrum = np.fft.rfft2(rng.normal(size=(size_px, size_px))) / (frequency + log_uniform(rng, 0.005, 0.1)) ** slope
    noise = np.fft.irfft2(spectrum, (size_px, size_px))
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


def pattern(rng: Generator, size_px: int) -> Image:
    """(size, size) in [0, 1]: clouds, blots, veins, checks, stripes, bricks, dots or cells."""
    y, x = np.mgrid[:size_px, :size_px] / size_px
    noise = fractal_noise(rng, size_px, rng.uniform(1, 2.6))
    across, down = rng.integers(2, 12, 2)
    kind = rng.integers(9)
    if kind <= 1:
        values = 0.5 + noise * rng.uniform(0.15, 0.4)
    elif kind == 2:
        values = 0.5 + (noise - rng.uniform(-1, 1)) * log_uniform(rng, 1, 20)
    elif kind == 3:
        values = 0.5 + 0.5 * np.sin(2 * np.pi * x * across + noise * rng.uniform(0, 3))
    elif kind == 4:
        values = (np.floor(x * across * 2) + np.floor(y * across * 2)) % 2
    elif kind == 5:
        values = (x * across) % 1 < rng.uniform(0.1, 0.6)
    elif kind == 6:
        row = np.floor(y * down * 2)
        column = x * across + row * rng.choice([0, 0.5])
        joint = rng.uniform(0.05, 0.2)
        shade = rng.uniform(0.5, 1, (32, 32))[row.astype(int), column.astype(int) % across]
        values = shade * ((y * down * 2) % 1 > joint) * (column % 1 > joint * across / down / 2)
    elif kind == 7:
        values = np.hypot((x * across) % 1 - 0.5, (y * across) % 1 - 0.5) < rng.uniform(0.1, 0.45)
    else:
        sites = rng.random((across * 5, 2, 1, 1))
        nearest = np.hypot((x - sites[:, 0] + 0.5) % 1 - 0.5, (y - sites[:, 1] + 0.5) % 1 - 0.5).argmin(axis=0)
        values = rng.random(len(sites))[nearest]
    return np.clip(np.asarray(values, np.float32), 0, 1)


def texture(rng: Generator, size_px: int) -> Image:
    """(size, size, 3) reflectance."""
    first = surface_color(rng)
    second = first * np.float32(rng.uniform(0.1, 0.8)) if rng.random() < 0.5 else surface_color(rng)
    image = second + (first - second) * pattern(rng, size_px)[..., None]
    if rng.random() < 0.3:
        image *= 1 - np.float32(rng.uniform(0.1, 0.6)) * pattern(rng, size_px)[..., None]
    return image
