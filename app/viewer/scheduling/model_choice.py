"""Turns the user's choices into settings, and falls back when they cannot be had."""

import itertools
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ....gpu.backends import unused_gpu_hint
from ....weights.errors import GrainlessError, WeightsUnavailableError
from ...failures import describe
from ...state.denoising import AUTO
from ...state.messages import TERMINAL_ONLY
from ...state.results import DenoiserSettings, Result, Settings
from ...state.viewer import ViewerState
from .weight_supply import WeightSupply

_log = logging.getLogger(__name__)


class ModelChoice:
    def __init__(self, state: ViewerState, first: DenoiserSettings, supply: WeightSupply) -> None:
        self._state, self._base, self._supply = state, first, supply
        self._generations = itertools.count(1)
        self._last_good: tuple[Settings, bool] | None = None  # of side A, with the user's wish to prefilter
        self._last_good_b: str | None = None
        self._awaits_weights: Callable[[], None] | None = None  # makes again the choice that lacked them
        self._has_own_network = first.weights is not None and first.weights.is_file()
        self._told: set[str] = set()
        supply.on_arrival.append(self._use_new_weights)

    def settings(self, *, live: bool, temporal: bool, quality: str | None = None) -> Settings:
        """`quality` is side B's own."""
        chosen = self._state.denoising
        named = None if quality == AUTO else quality or chosen.quality
        denoiser = replace(self._base, backend=chosen.backend, quality=named, live=live and not named)
        # High's own network takes only clean guides.
        return Settings(denoiser, chosen.prefilter or (named == "high" and not self._has_own_network), temporal)

    @property
    def wants_layer_times(self) -> bool:
        """They are in view, or are being recorded."""
        window = self._state.window
        return (window.show_overlay and window.tab == "Denoise") or self._state.timing.recording_to is not None

    def use_device(self, device: int) -> None:
        if device != (self._base.device or 0):
            self._base = replace(self._base, device=device)

    def reload_weights(self) -> None:
        if self._base.weights is not None:
            self._renew()

    def _renew(self) -> None:
        self._base = replace(self._base, generation=next(self._generations))

    def _use_new_weights(self) -> None:
        self._renew()
        choose, self._awaits_weights = self._awaits_weights, None
        if choose:
            choose()

    def note_success(self, result: Result) -> None:
        info, settings, state = result.info, result.settings, self._state
        if info is None or settings is None:
            return
        if self._last_good is None and info.backend != "cuda":
            state.denoising.gpu_hint = unused_gpu_hint()
        against = state.compare.against
        if against and against.quality == settings.denoiser.quality:
            self._last_good_b = against.quality
        is_as_chosen = settings == self.settings(live=settings.denoiser.live, temporal=settings.temporal)
        if self._last_good is None or is_as_chosen:
            self._last_good = settings, state.denoising.prefilter
        for level, texts in ((logging.WARNING, info.notices), (logging.INFO, info.notes)):
            for text in (text for text in texts if text not in self._told):
                self._told.add(text)
                _log.log(level, text)
        if info.missing_models:
            if info.missing_notice not in self._told:
                self._told.add(info.missing_notice)
                _log.warning(info.missing_notice, extra=TERMINAL_ONLY)
            self._supply.note_missing(info)

    def note_failure(self, error: Exception) -> str | None:
        """Goes back to the last choices that worked. If there are none to go back to, gives the problem."""
        chosen, against = self._state.denoising, self._state.compare.against
        if self._last_good is None and isinstance(error, GrainlessError):
            # What the command line asked for cannot be had, and nothing else may quietly take its place.
            raise error
        lacks_weights, problem = isinstance(error, WeightsUnavailableError), describe(error)
        _log.error(problem, extra=TERMINAL_ONLY if lacks_weights else None)
        failed = against if against and against.quality not in (None, AUTO, self._last_good_b) else chosen
        if lacks_weights:
            self._awaits_weights = partial(setattr, failed, "quality", failed.quality)
            self._supply.offer()
        if failed is against:
            failed.quality = self._last_good_b
            return None
        if self._last_good is None:
            return problem
        good, prefilter = self._last_good
        was = good.denoiser.backend, good.denoiser.quality, prefilter, good.denoiser.generation
        if was == (chosen.backend, chosen.quality, chosen.prefilter, self._base.generation):
            return problem
        chosen.backend, chosen.quality, chosen.prefilter, generation = was
        self._base = replace(self._base, generation=generation)
        return None
