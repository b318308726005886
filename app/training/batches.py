"""Cuts training examples from the stored scenes, and varies them far beyond what was rendered.

An example is a stack of pictures, (3, 9, H, W): a noisy pair and then the clean one, each with its guides. Channels
come before rows because NumPy is slow along a short last axis.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ...gpu.transfer import Curve, Image, apply_curve
from .noisy_pairs import PAIR, made_up_noise, mixed_passes, thinned
from .patterns import log_uniform, texture
from .stored import StoredArrays

# Side and count. Small crops give variety; in large ones the coarsest layers see more than borders.
_CROPS = ((64, 6), (48, 11), (96, 3), (64, 6), (80, 4))
_TEXTURE_PX = 128
_HALVED_SHARE = 0.3  # of the crops that are small enough
_CLEAN, _NEARLY_CLEAN, _MADE_UP, _THINNED = np.cumsum([0.09, 0.06, 0.08, 0.02])
_GUIDE_SHARES = (0.26, 0.04, 0.7)  # none, the albedo, both


class Batch(NamedTuple):
    inputs: Image  # (N, PAIR, 9, H, W), encoded as the engines do it
    targets: Image  # (N, 3, H, W), on the PU curve
    whites: Image  # (N,): the exposed value that a display shows as white


def _splat(images: Image, neighbour_weight: float) -> Image:
    """Shares each pixel's noise with its neighbours, as a splatting pixel filter does."""
    padded = np.pad(images, ((0, 0), (0, 0), (1, 1), (1, 1)), "reflect")
    rows = padded[:, :, 1:-1] + neighbour_weight * (padded[:, :, :-2] + padded[:, :, 2:])
    both = rows[..., 1:-1] + neighbour_weight * (rows[..., :-2] + rows[..., 2:])
    return np.asarray(both / (1 + 2 * neighbour_weight) ** 2, np.float32)


def _halved(images: Image) -> Image:
    """Four times the samples, and a target with finer detail than its teacher leaves."""
    rows = images[:, :, ::2] + images[:, :, 1::2]
    return np.asarray((rows[..., ::2] + rows[..., 1::2]) / 4)


def _mixed(matrix: ArrayLike, images: Image) -> Image:
    """Each row of the matrix makes a channel."""
    flat = np.asarray(matrix, np.float32) @ images.reshape(*images.shape[:2], -1)
    return np.asarray(flat.reshape(len(images), -1, *images.shape[2:]))


def _normal_frame(rng: Generator) -> Image:
    """Normals come in world space with any axis up, or in camera space."""
    if rng.random() < 0.5:
        return np.asarray(np.eye(3)[rng.permutation(3)] * rng.choice([-1, 1], 3), np.float32)
    return np.asarray(np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.choice([-1, 1], 3), np.float32)


def _crop(rng: Generator, layers: Image, side_px: int) -> Image:
    is_halved = 2 * side_px <= layers.shape[1] and rng.random() < _HALVED_SHARE
    cut_px = side_px * (1 + is_halved)
    top, left = rng.integers(layers.shape[1] - cut_px + 1, size=2)
    layers = layers[:, top : top + cut_px, left : left + cut_px]
    stack = np.array([*mixed_passes(rng, layers), layers[-1]], np.float32).transpose(0, 3, 1, 2)
    return np.ascontiguousarray(_halved(stack) if is_halved else stack)


def _with_other_noise(rng: Generator, stack: Image) -> Image:
    pair, clean, choice = stack[:PAIR], stack[-1], rng.random()
    if choice < _CLEAN:
        pair[:] = clean
    elif choice < _NEARLY_CLEAN:
        pair[:] = clean + (pair - clean) * np.float32(log_uniform(rng, 0.05, 0.7))
    elif choice < _MADE_UP:
        pair[:, :3] = made_up_noise(rng, clean[:3])
    elif choice < _THINNED:
        pair[:, :3] = thinned(rng, pair[:, :3])
    if rng.random() < 0.08:
        pair[:, 3:] = clean[3:]
    return _splat(stack, rng.uniform(0.1, 0.22)) if rng.random() < 0.07 else stack


def _coverage(rng: Generator, side_px: int) -> Image:
    """(3, 1, H, W): how much of each pixel is not black. The pair's edge is sampled, so it has noise."""
    y, x = np.ogrid[:side_px, :side_px]
    center, radius = rng.uniform(-0.3, 1.3, 2) * side_px, rng.uniform(0.2, 1) * side_px
    inside_px = (radius - np.hypot(y - center[0], x - center[1])) * rng.choice([1, -1], p=[0.75, 0.25])
    clean, samples = (0.5 + inside_px / rng.uniform(1, 1.6)).clip(0, 1), rng.choice([4, 16, 256])
    return np.array([*rng.binomial(samples, clean, (PAIR, *clean.shape)) / samples, clean], np.float32)[:, None]


def _towards_real_renders(rng: Generator, stack: Image) -> Image:
    """Random scenes are more garish than people's, and some of theirs stand against black."""
    if rng.random() < 0.07:
        # The guides still show a holdout, and what a light pass leaves out.
        hidden = stack[:, :3] if rng.random() < 0.65 else stack
        hidden *= _coverage(rng, stack.shape[-1])
    if rng.random() < 0.7:
        # Balancing the crop's white takes the tint out of its light; the rest fades its paint.
        means = stack[-1, :3].clip(0, 1).mean((1, 2)) + 0.01
        saturation = rng.uniform(0.4, 1)
        fade = saturation * np.eye(3) + (1 - saturation) / 3
        stack[:, :3] = _mixed(fade * (means.mean() / means) ** rng.uniform(0, 0.7), stack[:, :3])
        stack[:, 3:6] = _mixed(fade, stack[:, 3:6])
    return stack


def _shading(rng: Generator, normal: Image) -> Image:
    """A gain that turns with the surface, so that a crease shows in the light just where it does in the normals."""
    gain = np.exp(_mixed(rng.normal(0, 0.45, (1, 3)), normal))
    return np.asarray(gain / gain.mean())


class Examples:
    def __init__(self, paths: Sequence[Path], seed: int) -> None:
        self._seed = seed
        self._scenes = StoredArrays(paths)
        rng = np.random.default_rng(seed)
        textures = _splat(np.array([texture(rng, _TEXTURE_PX).T for _ in range(96)]), 0.15)
        self._textures = [image / image.max() for image in textures]

    def batch(self, step: int, part: int = 0, refining: bool = False) -> Batch:
        """Depends on the seed and its arguments alone, so a resumed run sees what an unbroken one would."""
        rng = np.random.default_rng([self._seed, step, part])
        side_px, count = _CROPS[step % len(_CROPS)]
        examples = [self._example(rng, scene, side_px, refining) for scene in self._scenes.choose(rng, count, side_px)]
        return Batch(*(np.array(each, np.float32) for each in zip(*examples, strict=True)))

    def _overlay(self, rng: Generator, side_px: int) -> Image:
        image = np.roll(self._textures[rng.integers(len(self._textures))], rng.integers(_TEXTURE_PX, size=2), (1, 2))
        return np.asarray(image[:, :side_px, :side_px] ** np.float32(rng.uniform(0.3, 1)))

    def _restyled(self, rng: Generator, stack: Image) -> tuple[Image, Image, Image]:
        color, albedo, normal = np.split(stack, 3, axis=1)
        if rng.random() < 0.12:  # light that brings no noise of its own
            color = color + np.float32(log_uniform(rng, 0.05, 0.6)) * albedo
        if rng.random() < 0.25:
            color = color * _shading(rng, normal)
        if rng.random() < 0.25:  # fine texture, which the albedo usually shows
            overlay = self._overlay(rng, stack.shape[-1])
            color = color * (overlay / overlay.mean())
            albedo = albedo * overlay if rng.random() < 0.85 else albedo
        if rng.random() < 0.2:  # some renderers give the background an albedo
            background = np.clip(1 - np.linalg.norm(normal, axis=1, keepdims=True), 0, 1) ** 2
            albedo = albedo + background * (color[-1].clip(0, 1) if rng.random() < 0.7 else 1)
        return color, albedo, normal

    def _example(self, rng: Generator, layers: Image, side_px: int, refining: bool) -> tuple[Image, Image, float]:
        stack = _with_other_noise(rng, _crop(rng, layers, side_px))
        color, albedo, normal = self._restyled(rng, _towards_real_renders(rng, stack) if refining else stack)

        # Auto exposure looks at the whole picture, of which a crop may be a dark or a very bright part.
        exposure = np.exp(rng.normal(0, 0.5)) * (log_uniform(rng, 3, 60) if rng.random() < 0.05 else 1)
        gain = np.asarray(exposure * np.exp(rng.normal(0, 0.15, (3, 1, 1))), np.float32)
        white = exposure * log_uniform(rng, 0.5, 3)
        # Clipping would take most of a sparse picture's light.
        is_ldr = rng.random() < 0.05 and (color[0] == 0).mean() <= 0.3
        channels = rng.permutation(3)

        stack = np.zeros_like(stack)
        stack[:, channels] = apply_curve(Curve.PU, (color * gain).clip(0, np.float32(white if is_ldr else 65504)))
        guides = rng.choice(3, p=_GUIDE_SHARES)
        if guides >= 1:
            stack[:PAIR, 3 + channels] = albedo[:PAIR].clip(0, 1)
        if guides == 2:
            stack[:PAIR, 6:] = _mixed(_normal_frame(rng), normal[:PAIR]).clip(-1, 1) / 2 + 0.5
        stack = np.rot90(stack[:, :, :: rng.choice([-1, 1])], int(rng.integers(4)), (2, 3))
        if rng.random() < 0.1:  # the engines pad with zeros, to a multiple of 16
            bottom, right = side_px - rng.integers(16, size=2)
            stack[:, :, bottom:] = stack[..., right:] = 0
        return stack[:PAIR], stack[-1, :3], float(white)
