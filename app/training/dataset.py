"""Renders the training scenes into a folder. A scene depends on the seed, its renderer and its index alone."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ...gpu import Denoiser
from ...gpu.transfer import Image, auto_exposure
from ...weights.atomic import write_atomically
from .passes import SamplePlan, plan_of_scene

PlanOf = Callable[[int], SamplePlan]
Renderer = Callable[[Generator, SamplePlan], Image]

_HALF_MAX = 60000.0


def with_target(passes: Image, plan: SamplePlan, teacher: Denoiser) -> Image:
    """Appends a layer: the teacher's result on all the samples, beside the guides of all the samples."""
    passes = np.nan_to_num(passes, posinf=0, neginf=0)
    mean = np.average(passes, axis=0, weights=plan.pass_samples).astype(np.float32)
    color, albedo, normal = np.split(mean.copy(), 3, axis=-1)
    # On a turned picture the teacher makes other errors, and the two partly cancel.
    turned = teacher(*(np.rot90(image) for image in (color, albedo, normal)))
    mean[..., :3] = (teacher(color, albedo, normal) + np.rot90(turned, -1)) / 2
    layers = np.concatenate([passes, mean[None]])
    layers[..., :3] *= auto_exposure(color)
    return np.asarray(layers.clip(-_HALF_MAX, _HALF_MAX))


def render_scenes(
    folder: Path,
    name: str,
    render: Renderer,
    seed: int,
    count: int,
    plan_of: PlanOf = plan_of_scene,
    quality: str = "best",
) -> Iterator[Path]:
    """Yields each scene's file, rendering those that are missing. `quality` is the teacher's."""
    folder.mkdir(parents=True, exist_ok=True)
    with Denoiser(quality=quality, backend="cpu", threads=1) as teacher:
        for index in range(count):
            path = folder / f"{name}-{seed}-{index:05}.npy"
            if not path.exists():
                plan = plan_of(index)
                passes = render(np.random.default_rng([seed, index, *name.encode()]), plan)
                buffer = io.BytesIO()
                np.save(buffer, with_target(passes, plan, teacher).astype(np.float16))
                write_atomically(path, buffer.getvalue())
            yield path
