"""The temporal blend, in NumPy. The C and CUDA kernels are tested against this."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .transfer import Image

MOST_PAST_FRAMES = 3


def box(image: Image, radius: int) -> Image:
    for _ in range(2):
        rows = np.pad(image, ((radius, radius), (0, 0), (0, 0)), "edge")
        image = np.mean([rows[i : i + len(image)] for i in range(2 * radius + 1)], axis=0).swapaxes(0, 1)
    return image


def fetch(image: Image, at: Image, sharp: bool = False) -> Image:
    taps = []
    for x, size in (at[..., 0], image.shape[1]), (at[..., 1], image.shape[0]):
        x = np.fmin(np.fmax(x, -1), size)
        whole, f = np.floor(x).astype(int), (x - np.floor(x))[..., None]
        g = 1 - f
        cubic = -f * g * g / 2, 1 + f * f * (1.5 * f - 2.5), 1 + g * g * (1.5 * g - 2.5), -f * f * g / 2
        taps.append([((whole + i).clip(0, size - 1), w) for i, w in enumerate(cubic if sharp else (g, f), -sharp)])
    return np.asarray(sum(wx * wy * image[y, x] for x, wx in taps[0] for y, wy in taps[1]), np.float32)


def grid(shape: tuple[int, ...]) -> Image:
    return np.indices(shape[:2], np.float32)[::-1].transpose(1, 2, 0)


def _power(image: Image) -> Image:
    return np.asarray(np.mean(image**2, axis=2, keepdims=True))


def _clean(image: Any, low: float, high: float) -> Image:
    return np.asarray(np.nan_to_num(image.astype(np.float32), posinf=0).clip(low, high))


@dataclass(frozen=True)
class Prepared:
    root: Image
    noise: Image
    guides: Image


def prepare(noisy: Any, denoised: Any, albedo: Any, normal: Any) -> Prepared:
    root = np.sqrt(_clean(denoised, 0, 1e24))
    guides = np.zeros((*root.shape[:2], 6), np.float32)
    guides[..., :3] = 0 if albedo is None else 2 * _clean(albedo, 0, 1)
    guides[..., 3:] = 0 if normal is None else _clean(normal, -1, 1)
    return Prepared(root, box(_power(np.sqrt(_clean(noisy, 0, 1e24)) - root), 3) + 1e-5, guides)


def trust(now: Prepared, guides: Image, at: Image, warped: Image) -> Image:
    inside = np.all((at >= -0.5) & (at <= np.array(at.shape[1::-1]) - 0.5), axis=2, keepdims=True)
    change = 12 * _power(box(warped - now.root, 3)) / now.noise
    return np.asarray(inside * np.exp(-6 * _power(fetch(guides, at) - now.guides)) / (1 + box(change, 2)))
