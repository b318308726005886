"""Wraps the denoiser's output in a Result."""

import time
from typing import Any

from ....gpu import Denoiser
from ....gpu.arrays import is_on_device
from ....gpu.history import History
from ....gpu.notices import DenoiserNotice
from ...denoising.denoise import Denoised, denoise
from ...denoising.recipe import Recipe
from ...frame import Frame
from ...picture import picture_of
from ...state.results import Arrival, ModelInfo, Result, Settings


def recipe_of(settings: Settings) -> Recipe:
    return Recipe(prefilter=settings.prefilter)


def model_info(denoiser: Denoiser, done: Denoised) -> ModelInfo:
    assert done.network is not None
    notices = denoiser.noted()
    # The notice of a fall-back outlives it, once Intel's weights have arrived.
    missing = [each.text for each in notices if each.kind is DenoiserNotice.MISSING_WEIGHTS and denoiser.missing_models]
    return ModelInfo(
        model=done.model,
        quality=denoiser.quality,
        backend=denoiser.backend,
        device_name=denoiser.device_name,
        network=done.network,
        layer_kernels=done.layer_kernels,
        is_tuning=denoiser.engine.is_tuning,
        notices=tuple(notice.text for notice in notices if notice.kind is not DenoiserNotice.MISSING_WEIGHTS),
        notes=done.notes,
        missing_models=denoiser.missing_models,
        missing_notice=missing[-1] if missing else "",
    )


def as_it_came(arrival: Arrival, settings: Settings | None) -> Result:
    """For a side that is noisy, or a file that came already denoised."""
    return Result(arrival, settings, arrival.frame.buffers.get("denoised"))


def denoised(
    denoiser: Denoiser,
    arrival: Arrival,
    settings: Settings,
    history: History | None = None,
    frame: Frame | None = None,
    *,
    layer_times: bool = True,
    **options: Any,
) -> Result:
    """`frame` is the arrival's, as the denoiser should see it."""
    frame = frame or arrival.frame
    # Only a frame on the GPU goes without layer times: any other may stay in view for long, and gains little.
    layer_times = layer_times or not is_on_device(frame.buffers["color"].data())
    started_s = time.perf_counter()
    if history and frame.live.is_cut:
        history.reset()
    done = denoise(denoiser, frame, recipe_of(settings), history=history, layer_times=layer_times, **options)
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
