"""Renders the training scenes into a folder. A scene depends on the seed, its renderer and its index alone."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Image, auto_exposure
from ...weights.atomic import write_atomically
from .passes import Plan, plan_of_scene

Renderer = Callable[[Generator, Plan], Image]

_HALF_MAX = 60000.0


def with_target(passes: Image, plan: Plan) -> Image:
    """Appends a layer: OIDN's result on all the samples, beside the guides of all the samples."""
    import mitsuba_oidn as oidn

    passes = np.nan_to_num(passes, posinf=0, neginf=0)
    mean = np.average(passes, axis=0, weights=plan.pass_samples).astype(np.float32)
    color, albedo, normal = (np.ascontiguousarray(part) for part in np.split(mean, 3, axis=-1))
    mean[..., :3] = oidn.denoise(color, albedo.clip(0, 1), normal, hdr=True, quality=oidn.Quality.Balanced)
    layers = np.concatenate([passes, mean[None]])
    layers[..., :3] *= auto_exposure(color)
    return np.asarray(layers.clip(-_HALF_MAX, _HALF_MAX))


def render_scenes(folder: Path, name: str, render: Renderer, seed: int, count: int) -> Iterator[Path]:
    """Yields each scene's file, rendering those that are missing."""
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        path = folder / f"{name}-{seed}-{index:05}.npy"
        if not path.exists():
            plan = plan_of_scene(index)
            passes = render(np.random.default_rng([seed, index, *name.encode()]), plan)
            buffer = io.BytesIO()
            np.save(buffer, with_target(passes, plan).astype(np.float16))
            write_atomically(path, buffer.getvalue())
        yield path
