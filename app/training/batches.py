"""Cuts training examples from the stored scenes, and varies them far beyond what was rendered."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Curve, Image, apply_curve
from .passes import samples_of_passes
from .patterns import log_uniform, texture

# Side and count. Small crops give variety; in large ones the coarsest layers see more than borders.
_CROPS = ((64, 8), (64, 8), (96, 4), (64, 8), (128, 2))
_SAMPLE_COUNTS = {1: 0.13, 2: 0.11, 4: 0.38, 8: 0.16, 16: 0.16, 32: 0.06}
_DEEP_SAMPLE_COUNTS = {4: 0.1, 32: 0.2, 64: 0.3, 128: 0.25, 256: 0.15}
_TEXTURE_PX = 128


class Batch(NamedTuple):
    inputs: Image  # (N, H, W, 9), encoded as the engines do it
    targets: Image  # (N, H, W, 3), on the PU curve
    whites: Image  # (N,): the exposed value that a display shows as white


def _mix_passes(rng: Generator, layers: Image) -> Image:
    available = samples_of_passes(len(layers) - 1)
    shares = _DEEP_SAMPLE_COUNTS if max(available) >= max(_DEEP_SAMPLE_COUNTS) else _SAMPLE_COUNTS
    wanted = missing = int(rng.choice(list(shares), p=list(shares.values())))
    mixture = np.zeros(layers.shape[1:], np.float32)
    for index in sorted(rng.permutation(len(available)), key=lambda index: -available[index]):
        if available[index] <= missing:
            missing -= available[index]
            mixture += layers[index].astype(np.float32) * np.float32(available[index] / wanted)
    return mixture


def _splat(image: Image, neighbour_weight: float) -> Image:
    """Shares each pixel's noise with its neighbours, as a splatting pixel filter does."""
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), "reflect")
    rows = padded[1:-1] + neighbour_weight * (padded[:-2] + padded[2:])
    both = rows[:, 1:-1] + neighbour_weight * (rows[:, :-2] + rows[:, 2:])
    return np.asarray(both / (1 + 2 * neighbour_weight) ** 2, np.float32)


def _normal_frame(rng: Generator) -> Image:
    """Normals come in world space with any axis up, or in camera space."""
    if rng.random() < 0.5:
        return np.asarray(np.eye(3)[rng.permutation(3)] * rng.choice([-1, 1], 3), np.float32)
    return np.asarray(np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.choice([-1, 1], 3), np.float32)


def _towards_real_renders(rng: Generator, noisy: Image, clean: Image) -> tuple[Image, Image]:
    """Random scenes are more garish than people's. Some more inputs are clean, and some stand against black."""
    if rng.random() < 0.025:
        noisy = clean
    if rng.random() < 0.04:
        y, x = np.ogrid[: len(clean), : len(clean)]
        center, radius = rng.random(2) * len(clean), rng.uniform(0.3, 0.9) * len(clean)
        coverage = (radius - np.hypot(y - center[0], x - center[1])).clip(0, 1).astype(np.float32)[..., None]
        noisy, clean = noisy * coverage, clean * coverage
    mixing = np.eye(9, dtype=np.float32)
    if rng.random() < 0.7:
        # Balancing the crop's white takes the tint out of its light; the rest fades its paint.
        means = clean[..., :3].clip(0, 1).mean((0, 1)) + 0.01
        saturation = rng.uniform(0.4, 1)
        fade = saturation * np.eye(3) + (1 - saturation) / 3
        mixing[:3, :3] = np.diag((means.mean() / means) ** rng.uniform(0, 0.7)) @ fade
        mixing[3:6, 3:6] = fade
    return noisy @ mixing, clean @ mixing


class Examples:
    def __init__(self, paths: Sequence[Path], seed: int) -> None:
        self._seed = seed
        self._paths = list(paths)
        self._sides_px = np.array([np.load(path, mmap_mode="r").shape[1] for path in paths])
        rng = np.random.default_rng(seed)
        textures = [_splat(texture(rng, _TEXTURE_PX), 0.15) for _ in range(96)]
        self._textures = [image / image.max() for image in textures]

    def batch(self, step: int, refining: bool = False) -> Batch:
        """Depends on the seed and the step alone, so a resumed run sees what an unbroken one would."""
        rng = np.random.default_rng([self._seed, step])
        side_px, count = _CROPS[step % len(_CROPS)]
        scenes = rng.choice(np.flatnonzero(self._sides_px >= side_px), count)
        examples = [self._example(rng, self._paths[scene], side_px, refining) for scene in scenes]
        return Batch(*(np.array(part, np.float32) for part in zip(*examples, strict=True)))

    def _crop(self, rng: Generator, path: Path, side_px: int) -> tuple[Image, Image]:
        layers = np.load(path, mmap_mode="r")
        top, left = rng.integers(layers.shape[1] - side_px + 1, size=2)
        layers = np.asarray(layers[:, top : top + side_px, left : left + side_px])
        noisy, clean = _mix_passes(rng, layers), layers[-1].astype(np.float32)
        choice = rng.random()
        if choice < 0.05:
            noisy = clean.copy()
        elif choice < 0.15:
            noisy = clean + (noisy - clean) * np.float32(log_uniform(rng, 0.05, 0.7))
        elif choice < 0.2:
            noisy[..., 3:] = clean[..., 3:]
        if rng.random() < 0.08:
            weight = rng.uniform(0.1, 0.22)
            noisy, clean = _splat(noisy, weight), _splat(clean, weight)
        return noisy, clean

    def _overlay(self, rng: Generator, side_px: int) -> Image:
        image = np.roll(self._textures[rng.integers(len(self._textures))], rng.integers(_TEXTURE_PX, size=2), (0, 1))
        return np.asarray(image[:side_px, :side_px] ** np.float32(rng.uniform(0.3, 1)))

    def _example(self, rng: Generator, path: Path, side_px: int, refining: bool) -> tuple[Image, Image, float]:
        noisy, clean = self._crop(rng, path, side_px)
        if refining:
            noisy, clean = _towards_real_renders(rng, noisy, clean)
        color, albedo, normal, target = (
            np.ascontiguousarray(part) for part in (noisy[..., :3], noisy[..., 3:6], noisy[..., 6:], clean[..., :3])
        )
        if rng.random() < 0.15:  # light that brings no noise of its own
            fill = np.float32(log_uniform(rng, 0.05, 0.6))
            color, target = color + fill * albedo, target + fill * clean[..., 3:6]
        if rng.random() < 0.2:  # fine texture, which the albedo usually shows
            overlay = self._overlay(rng, side_px)
            color, target = (part * overlay / overlay.mean() for part in (color, target))
            albedo = albedo * overlay if rng.random() < 0.8 else albedo
        if rng.random() < 0.25:  # some renderers give the background an albedo
            background = np.clip(1 - np.linalg.norm(normal, axis=-1, keepdims=True), 0, 1) ** 2
            albedo = albedo + background * (target.clip(0, 1) if rng.random() < 0.7 else 1)

        # Auto exposure looks at the whole picture, of which a crop may be a dark or a very bright part.
        exposure = np.exp(rng.normal(0, 0.6)) * (log_uniform(rng, 3, 60) if rng.random() < 0.06 else 1)
        gain = np.asarray(exposure * np.exp(rng.normal(0, 0.15, 3)), np.float32)
        white = exposure * log_uniform(rng, 0.8, 4)
        ceiling = white if rng.random() < 0.04 else 65504.0  # LDR input
        channels = rng.permutation(3)
        color, target = (apply_curve(Curve.PU, (part * gain).clip(0, np.float32(ceiling))) for part in (color, target))

        stacked = np.zeros((side_px, side_px, 12), np.float32)
        stacked[..., :3], stacked[..., 9:] = color[..., channels], target[..., channels]
        guides = rng.choice(3, p=[0.25, 0.08, 0.67])
        if guides >= 1:
            stacked[..., 3:6] = albedo[..., channels].clip(0, 1)
        if guides == 2:
            stacked[..., 6:9] = (normal @ _normal_frame(rng)).clip(-1, 1) / 2 + 0.5
        stacked = np.rot90(stacked[:: rng.choice([-1, 1])], int(rng.integers(4)))
        if rng.random() < 0.1:  # the engines pad with zeros, to a multiple of 16
            bottom, right = side_px - rng.integers(16, size=2)
            stacked[bottom:] = stacked[:, right:] = 0
        return stacked[..., :9], stacked[..., 9:], float(white)
