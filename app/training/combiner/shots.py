"""Noisy pictures with their truth, from a scene's passes.

A denoised target would favour the network that made it. So a rendered shot's target is the passes that its input leaves
out: their noise is unrelated to every candidate, and averages away in training. A made-up shot has an exact truth.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ....gpu.transfer import Image
from ..passes import SamplePlan
from ..patterns import log_uniform
from . import effects
from .effects import COLOR

PLAN = SamplePlan(128, (1, 1, 2, 4, 8, 16, 64))
_INPUTS = ((0,), (1,), (2,), (3,), (0, 1, 2), (4,), (5,), (0, 1, 2, 3, 4), (4, 5), (0, 1, 2, 3, 4, 5), (6,))
_LARGEST_NOISE, _DARK = 4.0, 0.01  # over the clean value; a firefly would outweigh a whole batch
_RENDERED_WEIGHT = 2.0  # real renders come first, though far less is to be gained on them
_EFFECT_WEIGHTS = 0.7, 2.2, 3.0, 0.6, 0.7  # none, out of focus, behind a pane, hidden detail, sky
_SPREAD = np.outer(*[np.hanning(13)[1:-1].astype(np.float32)] * 2)


class Shot(NamedTuple):
    noisy: Image  # (H, W, 9): colour, albedo and normal
    clean: Image  # (H, W, 3): the truth, or nearly
    target: Image  # (H, W, 3): the truth, with or without noise
    weight: float = 1.0  # of its errors

    def changed(self, change: Callable[[Image], Image]) -> "Shot":
        return Shot(change(self.noisy), change(self.clean), change(self.target), self.weight)


def _mean(passes: Image, chosen: list[int]) -> Image:
    weights = np.array(PLAN.pass_samples, np.float32)[chosen]
    return np.asarray(np.average(passes[chosen], axis=0, weights=weights), np.float32)


def _halved(picture: Image) -> Image:
    """Four times the samples, and finer detail."""
    return np.asarray((picture[::2, ::2] + picture[1::2, ::2] + picture[::2, 1::2] + picture[1::2, 1::2]) / 4)


def _target(clean: Image, others: Image, share: float) -> Image:
    """Fireflies are spread, not cut: without their light, the combiner learns to pick a caustic's darkest pixels."""
    most = _LARGEST_NOISE * (clean.clip(0) + _DARK)
    noise = np.minimum(others - clean, most)
    spread = np.minimum(effects.filtered(others - clean - noise, _SPREAD), most / 2)
    return np.asarray(clean + share * noise + spread, np.float32)


def _rendered(rng: Generator, layers: Image) -> Shot:
    chosen = list(_INPUTS[rng.integers(len(_INPUTS))])
    others = [index for index in range(len(PLAN.pass_samples)) if index not in chosen]
    # Beside an input of few samples the denoised mean is near enough to the truth, and far less noisy.
    clean, share = layers[-1][COLOR], min(sum(PLAN.pass_samples[index] for index in chosen) / 16, 1) ** 0.5
    shot = Shot(_mean(layers, chosen), clean, _target(clean, _mean(layers, others)[COLOR], share), _RENDERED_WEIGHT)
    return shot.changed(_halved) if rng.random() < 0.4 else shot


def _made_up(rng: Generator, layers: Image) -> Shot:
    clean, render = layers[-1].copy(), layers[rng.integers(3, len(PLAN.pass_samples))]
    side_px, noise = len(clean), log_uniform(rng, 0.01 if rng.random() < 0.4 else 0.08, 0.6)
    if keeps_real_noise := rng.random() < 0.3:
        gain = (render[COLOR] + 0.003) / (clean[COLOR] + 0.003)
        gain = np.minimum(1 + (gain - 1) * min(noise / (1.25 * np.abs(gain - 1).mean() + 1e-6), 1), 1 + _LARGEST_NOISE)
    else:
        shape = side_px, side_px, 1 if rng.random() < 0.75 else 3
        gain = rng.gamma(noise**-2, noise**2, shape)
    if rng.random() < 0.5:
        clean[..., 3:] = render[..., 3:]
    effect = rng.choice(5, p=[0.4, 0.05, 0.05, 0.3, 0.2] if keeps_real_noise else [0.06, 0.34, 0.24, 0.32, 0.04])
    if effect < 3 and rng.random() < 0.6:
        effects.textured(rng, clean)
    if effect == 1:
        effects.out_of_focus(rng, clean)
    elif effect == 2:
        effects.behind_a_pane(rng, clean)
    if rng.random() < (0.5 if effect == 3 else 0.1):
        effects.plain_wall(rng, clean)
    if effect == 3:
        clean[COLOR] *= effects.hidden_detail(rng, side_px, noise)
    noisy = clean.copy()
    noisy[COLOR] *= gain
    if effect == 4:
        sky, where = effects.sky(rng, side_px), effects.region(rng, side_px)
        noisy, clean = (picture + where * (sky - picture) for picture in (noisy, clean))
    return Shot(noisy, clean[COLOR], clean[COLOR], _EFFECT_WEIGHTS[effect])


def random_shot(rng: Generator, layers: Image) -> Shot:
    """`layers` are a scene's passes, as PLAN has them, and then its denoised mean."""
    is_rendered = rng.random() < 0.62
    shot = (_rendered if is_rendered else _made_up)(rng, layers.astype(np.float32))
    if is_rendered and rng.random() < 0.08:  # the noise is shared, as a splatting filter leaves it
        kernel = effects.pixel_filter(rng.uniform(0.1, 0.3))
        shot = shot.changed(lambda picture: effects.filtered(picture, kernel))
    turns, order = int(rng.integers(4)), rng.permutation(3)
    noisy, clean, target = (np.rot90(picture, turns) for picture in shot[:3])
    noisy = noisy[..., [*order, *(order + 3), *(rng.permutation(3) + 6)]]
    return Shot(noisy, clean[..., order], target[..., order], shot.weight)
