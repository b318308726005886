"""Changes to a clean picture that part it from its guides, each in a random region. Pictures are (H, W, 9)."""

import numpy as np
from numpy.random import Generator

from ....gpu.transfer import Image
from ..patterns import fractal_noise, light_color, log_uniform, pattern, surface_color

COLOR, ALBEDO, NORMAL = (np.s_[..., start : start + 3] for start in (0, 3, 6))


def region(rng: Generator, side_px: int) -> Image:
    """(H, W, 1), of 0 and 1: everything, half a plane, a rectangle or an ellipse."""
    y, x = np.indices((side_px, side_px)) / side_px - rng.uniform(0.25, 0.75, (2, 1, 1))
    tall, wide, angle = *rng.uniform(0.2, 0.6, 2), rng.uniform(0, 2 * np.pi)
    shapes = (
        np.ones_like(x),
        x * np.cos(angle) + y * np.sin(angle) > 0,
        (np.abs(y) < tall) & (np.abs(x) < wide),
        np.hypot(y / tall, x / wide) < 1,
    )
    return np.asarray(shapes[rng.integers(len(shapes))][..., None], np.float32)


def filtered(picture: Image, kernel: Image) -> Image:
    """By a square kernel of odd side, scaled to add up to 1."""
    reach, (height, width) = len(kernel) // 2, picture.shape[:2]
    padded = np.pad(picture, ((reach, reach), (reach, reach), (0, 0)), "reflect")
    taps = (weight * padded[y : y + height, x : x + width] for (y, x), weight in np.ndenumerate(kernel) if weight)
    return np.asarray(sum(taps) / kernel.sum(), np.float32)


def pixel_filter(side_weight: float) -> Image:
    taps = np.array([side_weight, 1, side_weight], np.float32)
    return np.outer(taps, taps)


def out_of_focus(rng: Generator, picture: Image) -> None:
    """By a lens or by motion, while the guides stay sharp."""
    radius = rng.uniform(2, 8)
    y, x = np.indices((17, 17)) - 8
    angle, kernel = rng.uniform(0, np.pi), np.hypot(y, x) <= radius
    if rng.random() < 0.25:
        kernel &= np.abs(x * np.cos(angle) + y * np.sin(angle)) < 0.6
    blurred = filtered(picture[COLOR], kernel.astype(np.float32))
    picture[COLOR] += region(rng, len(picture)) * (blurred - picture[COLOR])


def _flat_guides(rng: Generator, picture: Image, where: Image, albedo: Image) -> None:
    normal = rng.normal(size=3) if rng.random() < 0.7 else np.eye(3)[rng.integers(3)]
    picture[..., 3:] += where * (np.append(albedo, normal / np.linalg.norm(normal)) - picture[..., 3:])


def behind_a_pane(rng: Generator, picture: Image) -> None:
    """The guides stop at glass or a mirror."""
    albedo = np.ones(3, np.float32) if rng.random() < 0.6 else surface_color(rng)
    _flat_guides(rng, picture, region(rng, len(picture)), albedo)


def plain_wall(rng: Generator, picture: Image) -> None:
    where, albedo = region(rng, len(picture)), surface_color(rng)
    light = np.exp(rng.uniform(0, 0.3) * fractal_noise(rng, len(picture), 5))[..., None] * log_uniform(rng, 0.2, 1)
    picture[COLOR] += where * (albedo * light - picture[COLOR])
    _flat_guides(rng, picture, where, albedo)


def _standardised(detail: Image) -> Image:
    """(H, W, 1), of zero mean and unit variance."""
    return np.asarray((detail - np.mean(detail)) / (np.std(detail) + 1e-6), np.float32)[..., None]


def _fine_detail(rng: Generator, side_px: int) -> Image:
    """Cloth, strands or a pattern."""
    y, x = np.indices((side_px, side_px))
    kind = rng.random()
    if kind < 0.25:
        waves = [np.sin(rng.uniform(-2.8, 2.8) * x + rng.uniform(-2.8, 2.8) * y + rng.uniform(0, 7)) for _ in range(2)]
        detail = (waves[0], waves[0] + waves[1], waves[0] * waves[1])[rng.integers(3)]
    elif kind < 0.8:
        specks, angle = rng.normal(size=x.shape), rng.uniform(0, np.pi)
        step = np.array([np.sin(angle), np.cos(angle)]) / max(abs(np.sin(angle)), abs(np.cos(angle)))
        shifts = (np.floor(step * along + 0.5).astype(int) for along in range(int(log_uniform(rng, 3, 8))))
        detail = np.sum([np.roll(specks, shift, (0, 1)) for shift in shifts], axis=0)
    else:
        detail = pattern(rng, side_px)
    return _standardised(detail)


def textured(rng: Generator, picture: Image) -> None:
    """In the colour and the albedo alike."""
    side_px = len(picture)
    for _ in range(2):
        detail = _fine_detail(rng, side_px) if rng.random() < 0.25 else _standardised(pattern(rng, side_px))
        picture[..., :6] *= np.exp(rng.uniform(0.1, 0.6) * region(rng, side_px) * detail.clip(-2, 2))
    picture[ALBEDO] = picture[ALBEDO].clip(0, 1)


def hidden_detail(rng: Generator, side_px: int, noise: float) -> Image:
    """A gain on the light that no guide shows, about as strong as the noise, or stronger."""
    contrast = min(max(noise, 0.015) * log_uniform(rng, 0.6, 5), 0.35)
    return np.asarray((1 + contrast * region(rng, side_px) * _fine_detail(rng, side_px)).clip(0.05), np.float32)


def sky(rng: Generator, side_px: int) -> Image:
    """A background, with its guides as one renderer or another writes them. It has no noise."""
    clouds = np.exp(fractal_noise(rng, side_px, rng.uniform(1, 3)) * rng.choice([0, 0.1, 0.5]))[..., None]
    color = light_color(rng) * clouds * log_uniform(rng, 0.003, 0.6) * (rng.random() < 0.9)
    if rng.random() < 0.75:
        shape = side_px, side_px, 1
        stars = (rng.random(shape) < log_uniform(rng, 0.001, 0.03)) * np.exp(rng.normal(-1, 1.2, shape))
        color = color + filtered(stars * light_color(rng) ** 0.3, pixel_filter(rng.uniform(0, 0.2)))
    albedo = (color.clip(0, 1), np.zeros_like(color), np.ones_like(color))[rng.choice(3, p=[0.65, 0.25, 0.1])]
    return np.dstack([color, albedo, np.zeros_like(color)]).astype(np.float32)
