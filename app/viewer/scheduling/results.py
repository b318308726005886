"""Makes the viewer's Result of what the recipe gives."""

import time
from typing import Any

from ....gpu import Denoiser
from ....gpu.arrays import is_on_device
from ....gpu.history import History
from ....gpu.notices import DenoiserNotice
from ...denoising.denoise import Denoised, denoise
from ...denoising.recipe import Recipe
from ...picture import picture_of
from ...state.results import Arrival, ModelInfo, Result, Settings


def recipe_of(settings: Settings) -> Recipe:
    return Recipe(prefilter=settings.prefilter)


def model_info(denoiser: Denoiser, done: Denoised) -> ModelInfo:
    assert done.network is not None
    # The notice of a fall-back outlives it, once Intel's weights have arrived.
    outdated = None if denoiser.missing_models else DenoiserNotice.MISSING_WEIGHTS
    return ModelInfo(
        model=done.model,
        quality=denoiser.quality,
        backend=denoiser.backend,
        device_name=denoiser.device_name,
        network=done.network,
        layer_kernels=done.layer_kernels,
        is_tuning=denoiser.engine.is_tuning,
        notices=tuple(notice.text for notice in denoiser.notices_with_kinds if notice.kind is not outdated),
        notes=done.notes,
        missing_models=denoiser.missing_models,
    )


def without_denoiser(arrival: Arrival, settings: Settings | None) -> Result | None:
    """The result, if it takes no work: the side is noisy, or the file came already denoised."""
    stored = arrival.frame.buffers.get("denoised")
    return Result(arrival, settings, stored) if settings is None or stored else None


def denoised(
    denoiser: Denoiser,
    arrival: Arrival,
    settings: Settings,
    history: History | None = None,
    *,
    layer_times: bool = True,
    **options: Any,
) -> Result:
    """Only a frame on the GPU goes without layer times: any other may stay in view for long, and gains little."""
    layer_times = layer_times or not is_on_device(arrival.frame.buffers["color"].data())
    started_s = time.perf_counter()
    if history and arrival.frame.live.is_cut:
        history.reset()
    done = denoise(denoiser, arrival.frame, recipe_of(settings), history=history, layer_times=layer_times, **options)
    return Result(
        arrival,
        settings,
        done.color,
        model_info(denoiser, done),
        started_s,
        done.denoise_ms,
        done.layer_ms,
        temporal_ms=history.blend_ms if history else None,
        rejected=picture_of(history.rejected) if history and history.rejected is not None else None,
    )
