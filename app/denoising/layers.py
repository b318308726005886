"""Denoises several layers of one file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...gpu import Denoiser
from ...gpu.transfer import Image
from ..frame import Frame
from .one_frame import denoise
from .recipe import Recipe


@dataclass(frozen=True)
class Result:
    colors: list[Image]  # one for each frame given
    alpha: Image | None
    model: str


def apply(recipe: Recipe, denoiser: Denoiser, frames: Sequence[Frame], scales: Sequence[float | None]) -> Result:
    """`frames` are the layers of one file, the beauty first; `scales` their locked exposures."""
    results = [
        denoise(denoiser, frame, replace(recipe, alpha=recipe.alpha and not index), scale=scale)
        for index, (frame, scale) in enumerate(zip(frames, scales, strict=True))
    ]
    alpha = results[0].alpha
    models = ", ".join(dict.fromkeys(result.model for result in results))
    return Result([result.color.array() for result in results], alpha.array() if alpha else None, models)
