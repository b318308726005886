"""Cuts training examples from the stored scenes, and varies them far beyond what was rendered.

An example is a stack of pictures, (3, H, W, 9): a noisy pair and then the clean one, each with its guides.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Curve, Image, apply_curve
from .noisy_pairs import PAIR, made_up_noise, mixed_passes, thinned
from .patterns import log_uniform, texture

# Side and count. Small crops give variety; in large ones the coarsest layers see more than borders.
_CROPS = ((64, 4), (48, 7), (96, 2), (64, 4), (80, 3))
_TEXTURE_PX = 128


class Batch(NamedTuple):
    inputs: Image  # (N, TAKES, H, W, 9), encoded as the engines do it
    targets: Image  # (N, H, W, 3), on the PU curve
    whites: Image  # (N,): the exposed value that a display shows as white


def _splat(images: Image, neighbour_weight: float) -> Image:
    """Shares each pixel's noise with its neighbours, as a splatting pixel filter does."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)), "reflect")
    rows = padded[:, 1:-1] + neighbour_weight * (padded[:, :-2] + padded[:, 2:])
    both = rows[:, :, 1:-1] + neighbour_weight * (rows[:, :, :-2] + rows[:, :, 2:])
    return np.asarray(both / (1 + 2 * neighbour_weight) ** 2, np.float32)


def _normal_frame(rng: Generator) -> Image:
    """Normals come in world space with any axis up, or in camera space."""
    if rng.random() < 0.5:
        return np.asarray(np.eye(3)[rng.permutation(3)] * rng.choice([-1, 1], 3), np.float32)
    return np.asarray(np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.choice([-1, 1], 3), np.float32)


def _crop(rng: Generator, path: Path, side_px: int) -> Image:
    layers = np.load(path, mmap_mode="r")
    top, left = rng.integers(layers.shape[1] - side_px + 1, size=2)
    layers = np.asarray(layers[:, top : top + side_px, left : left + side_px])
    pair, clean = mixed_passes(rng, layers), layers[-1].astype(np.float32)
    choice = rng.random()
    if choice < 0.12:
        pair[:] = clean
    elif choice < 0.19:
        pair = clean + (pair - clean) * np.float32(log_uniform(rng, 0.05, 0.7))
    elif choice < 0.29:
        pair = made_up_noise(rng, pair, clean)
    elif choice < 0.31:
        pair = thinned(rng, pair)
    if rng.random() < 0.08:
        pair[..., 3:] = clean[..., 3:]
    stack = np.concatenate([pair, clean[None]])
    return _splat(stack, rng.uniform(0.1, 0.22)) if rng.random() < 0.07 else stack


def _towards_real_renders(rng: Generator, stack: Image) -> Image:
    """Random scenes are more garish than people's, and some of theirs stand against black."""
    side_px = stack.shape[1]
    if rng.random() < 0.04:
        y, x = np.ogrid[:side_px, :side_px]
        center, radius = rng.random(2) * side_px, rng.uniform(0.3, 0.9) * side_px
        stack = stack * (radius - np.hypot(y - center[0], x - center[1])).clip(0, 1).astype(np.float32)[..., None]
    mixing = np.eye(9, dtype=np.float32)
    if rng.random() < 0.7:
        # Balancing the crop's white takes the tint out of its light; the rest fades its paint.
        means = stack[-1, ..., :3].clip(0, 1).mean((0, 1)) + 0.01
        saturation = rng.uniform(0.4, 1)
        fade = saturation * np.eye(3) + (1 - saturation) / 3
        mixing[:3, :3] = np.diag((means.mean() / means) ** rng.uniform(0, 0.7)) @ fade
        mixing[3:6, 3:6] = fade
    return np.asarray(stack.reshape(-1, 9) @ mixing).reshape(stack.shape)


def _shading(rng: Generator, normal: Image) -> Image:
    """A gain that turns with the surface, so that a crease shows in the light just where it does in the normals."""
    gain = np.exp(normal @ rng.normal(0, 0.45, (3, 1)).astype(np.float32))
    return np.asarray(gain / gain.mean())


class Examples:
    def __init__(self, paths: Sequence[Path], seed: int) -> None:
        self._seed = seed
        self._paths = list(paths)
        self._sides_px = np.array([np.load(path, mmap_mode="r").shape[1] for path in paths])
        rng = np.random.default_rng(seed)
        textures = _splat(np.array([texture(rng, _TEXTURE_PX) for _ in range(96)]), 0.15)
        self._textures = [image / image.max() for image in textures]

    def batch(self, step: int, refining: bool = False) -> Batch:
        """Depends on the seed and the step alone, so a resumed run sees what an unbroken one would."""
        rng = np.random.default_rng([self._seed, step])
        side_px, count = _CROPS[step % len(_CROPS)]
        scenes = rng.choice(np.flatnonzero(self._sides_px >= side_px), count)
        examples = [self._example(rng, self._paths[scene], side_px, refining) for scene in scenes]
        return Batch(*(np.array(part, np.float32) for part in zip(*examples, strict=True)))

    def _overlay(self, rng: Generator, side_px: int) -> Image:
        image = np.roll(self._textures[rng.integers(len(self._textures))], rng.integers(_TEXTURE_PX, size=2), (0, 1))
        return np.asarray(image[:side_px, :side_px] ** np.float32(rng.uniform(0.3, 1)))

    def _restyled(self, rng: Generator, stack: Image) -> tuple[Image, Image, Image]:
        color, albedo, normal = map(np.ascontiguousarray, np.split(stack, 3, axis=-1))
        if rng.random() < 0.12:  # light that brings no noise of its own
            color = color + np.float32(log_uniform(rng, 0.05, 0.6)) * albedo
        if rng.random() < 0.25:
            color = color * _shading(rng, normal)
        if rng.random() < 0.25:  # fine texture, which the albedo usually shows
            overlay = self._overlay(rng, stack.shape[1])
            color = color * (overlay / overlay.mean())
            albedo = albedo * overlay if rng.random() < 0.85 else albedo
        if rng.random() < 0.2:  # some renderers give the background an albedo
            background = np.clip(1 - np.linalg.norm(normal, axis=-1, keepdims=True), 0, 1) ** 2
            albedo = albedo + background * (color[-1].clip(0, 1) if rng.random() < 0.7 else 1)
        return color, albedo, normal

    def _example(self, rng: Generator, path: Path, side_px: int, refining: bool) -> tuple[Image, Image, float]:
        stack = _crop(rng, path, side_px)
        color, albedo, normal = self._restyled(rng, _towards_real_renders(rng, stack) if refining else stack)

        # Auto exposure looks at the whole picture, of which a crop may be a dark or a very bright part.
        exposure = np.exp(rng.normal(0, 0.6)) * (log_uniform(rng, 3, 60) if rng.random() < 0.06 else 1)
        gain = np.asarray(exposure * np.exp(rng.normal(0, 0.15, 3)), np.float32)
        white = exposure * log_uniform(rng, 0.8, 4)
        is_sparse = (color[0] == 0).mean() > 0.3  # clipping would take most of its light
        ceiling = white if rng.random() < 0.05 and not is_sparse else 65504.0  # LDR input
        channels = rng.permutation(3)

        stack = np.zeros_like(stack)
        stack[..., :3] = apply_curve(Curve.PU, (color * gain).clip(0, np.float32(ceiling)))[..., channels]
        guides = rng.choice(3, p=[0.3, 0.04, 0.66])
        if guides >= 1:
            stack[..., 3:6] = albedo[..., channels].clip(0, 1)
        if guides == 2:
            stack[..., 6:] = (normal @ _normal_frame(rng)).clip(-1, 1) / 2 + 0.5
        stack = np.rot90(stack[:, :: rng.choice([-1, 1])], int(rng.integers(4)), (1, 2))
        if rng.random() < 0.1:  # the engines pad with zeros, to a multiple of 16
            bottom, right = side_px - rng.integers(16, size=2)
            stack[:, bottom:] = stack[:, :, right:] = 0
        return stack[:PAIR], stack[-1, ..., :3], float(white)
