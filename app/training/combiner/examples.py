"""Runs the networks of `best` on random shots, and stores what the combiner sees and what it should reach."""

import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ....gpu.best.combiner import as_network_takes, features
from ....gpu.best.host import HostSteps
from ....gpu.best.passes import BestPicture
from ....gpu.cpu.engine import CpuEngine
from ....gpu.engine import Job
from ....gpu.models import BEST, Mode, Models
from ....gpu.transfer import Image, srgb_encode
from ....weights.atomic import write_atomically
from ..patterns import log_uniform
from .shots import Shot, random_shot

# An example is (H, W, channels). Colours are square roots, or sRGB values, in units of a display's white.
FEATURES, CANDIDATES, TARGET, WEIGHT = slice(0, 9), slice(9, 21), slice(21, 24), slice(24, 25)
IS_RENDERED = slice(25, 26)  # 1 where the target has noise

SLOPE_ABOVE_WHITE = 0.15  # there a display shows no more, but a compositor may darken the picture

_LEAST_ERROR = 0.004  # as displayed: nobody sees less


def _shown(root: Image) -> Image:
    return np.asarray(np.minimum(root, 1) + SLOPE_ABOVE_WHITE * np.log(np.maximum(root, 1)), np.float32)


def _shown_truth(shot: Shot, is_srgb: bool) -> tuple[Image, Image]:
    """The clean picture and the target. The curve is straightened at the first, or noise would darken the second."""
    clean = shot.clean.clip(0)
    root = srgb_encode(clean) if is_srgb else np.sqrt(clean)
    slope = np.where(clean > 1, SLOPE_ABOVE_WHITE, root + 0.03) / ((2.3 if is_srgb else 2) * (clean + 1e-3))
    return _shown(root), np.asarray(_shown(root) + (shot.target - shot.clean) * slope, np.float32)


class ExampleMaker:
    def __init__(self) -> None:
        self._models = Models(BEST, named=True, weights=None, download=True, fall_back=False)
        self._best = BestPicture(CpuEngine(thread_count=1), HostSteps(1))

    def example(self, rng: Generator, shot: Shot) -> Image:
        gain = np.float32(1 / log_uniform(rng, 0.7, 3))  # the scenes are exposed for middle grey
        color, albedo, normal = np.split(shot.noisy.copy(), 3, axis=2)
        color, shot = color * gain, shot._replace(clean=shot.clean * gain, target=shot.target * gain)
        # Clipping takes light from a noisy picture, which no mix can give back.
        is_srgb = bool(rng.random() < 0.12 and (color > 1).mean() < 0.03)
        if is_srgb:
            color = srgb_encode(color.clip(0, 1))
            shot = shot._replace(clean=shot.clean.clip(0, 1), target=shot.target.clip(0, 1))
        count = int(rng.choice(3, p=[0.16, 0.06, 0.78]))
        _, model, helpers = self._models.choose(Mode("color", not is_srgb, is_srgb, rng.random() < 0.03, count))
        assert helpers
        with self._best.steps.call(
            Job(*model, color, albedo if count else None, normal if count == 2 else None)
        ) as job:
            candidates, seen = self._best.candidates(job, helpers, itertools.repeat(None))
        roots = [image if is_srgb else np.sqrt(image) for image in candidates]
        clean, target = _shown_truth(shot, is_srgb)
        # So each example counts by its gain in decibels, however noisy it is.
        errors = [np.sqrt(np.mean((_shown(root) - clean) ** 2)) for root in roots]
        usual = np.hypot(np.sqrt(min(errors) * errors[0]), _LEAST_ERROR)
        doubt = (1 + np.mean((target - clean) ** 2) / (2 * usual) ** 2) ** 0.25  # a noisy target teaches less
        weight = np.full(color.shape[:2], shot.weight / (usual * doubt))
        planes = np.moveaxis(as_network_takes(features(candidates, seen, is_srgb)), 0, 2)
        planes[..., 6:] = planes[..., 6:] / 2 + 0.5  # as an engine maps a normal
        is_rendered = np.full_like(weight, doubt > 1)
        return np.asarray(np.dstack([planes, *roots, target, weight, is_rendered]).clip(-6e4, 6e4), np.float16)


def make_examples(folder: Path, scenes: Sequence[Path], seed: int, count: int) -> Iterator[Path]:
    """Yields each example's file, making those that are missing."""
    folder.mkdir(parents=True, exist_ok=True)
    maker = ExampleMaker()
    for index in range(count):
        if not (path := folder / f"{seed}-{index:05}.npy").exists():
            rng, buffer = np.random.default_rng([seed, index]), io.BytesIO()
            np.save(buffer, maker.example(rng, random_shot(rng, np.load(scenes[int(rng.integers(len(scenes)))]))))
            write_atomically(path, buffer.getvalue())
        yield path
