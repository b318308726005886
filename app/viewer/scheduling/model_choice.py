"""Turns the user's choices into settings, falls back when they cannot be had, and fetches Intel's weights."""

import itertools
import logging
from dataclasses import replace

from ....gpu.backends import unused_gpu_hint
from ....gpu.models import REALTIME
from ....weights.errors import GrainlessError, WeightsUnavailableError
from ....weights.store import WeightStore, is_offline
from ...failures import describe
from ...jobs import Jobs
from ...state.messages import window_log
from ...state.results import DenoiserSettings, Result, Settings
from ...state.viewer import ViewerState

_log = logging.getLogger(__name__)


class ModelChoice:
    def __init__(self, state: ViewerState, first: DenoiserSettings, jobs: Jobs) -> None:
        self._state, self._base, self._jobs = state, first, jobs
        self._generations = itertools.count(1)
        self._last_good: Settings | None = None  # of side A
        self._last_good_b: str | None = None
        self._fetched: set[str] = set()
        self._told: set[str] = set()

    def settings(self, *, live: bool, temporal: bool, quality: str | None = None) -> Settings:
        """`quality` is side B's own."""
        chosen = self._state.denoising
        named = quality or chosen.quality
        denoiser = replace(self._base, backend=chosen.backend, quality=named, live=live and not named)
        return Settings(denoiser, chosen.prefilter or quality == "high", temporal)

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

    def note_success(self, result: Result) -> None:
        info, settings, state = result.info, result.settings, self._state
        if info is None or settings is None:
            return
        if self._last_good is None and info.backend != "cuda":
            state.denoising.gpu_hint = unused_gpu_hint()
        against = state.compare.against
        if against and against.quality == settings.denoiser.quality:
            self._last_good_b = against.quality
        if self._last_good is None or settings.denoiser.quality == state.denoising.quality:
            self._last_good = settings
        for level, texts in ((logging.WARNING, info.notices), (logging.INFO, info.notes)):
            for text in (text for text in texts if text not in self._told):
                self._told.add(text)
                _log.log(level, text)
        if info.missing_models:
            self._fetch(info.missing_models, info.model)

    def note_failure(self, error: Exception) -> str | None:
        """Goes back to the last choices that worked. If there are none to go back to, gives the problem."""
        good, chosen, against = self._last_good, self._state.denoising, self._state.compare.against
        if good is None and isinstance(error, GrainlessError):
            # What the command line asked for cannot be had, and nothing else may quietly take its place.
            raise error
        _log.error(problem := describe(error))
        if against and against.quality not in (None, self._last_good_b):
            against.quality = self._last_good_b
            return None
        now = chosen.backend, chosen.quality, chosen.prefilter, self._base.generation
        if good is None or now == (was := (*_choices(good), good.denoiser.generation)):
            return problem
        chosen.backend, chosen.quality, chosen.prefilter, generation = was
        self._base = replace(self._base, generation=generation)
        return None

    def _fetch(self, names: tuple[str, ...], in_use: str) -> None:
        if self._fetched.issuperset(names) or is_offline() or self._jobs.is_running("fetch"):
            return
        self._fetched.update(names)
        lesser, wanted = "the built-in model" if in_use == REALTIME else in_use, ", ".join(names)
        weights = self._base.weights
        store = WeightStore(weights if weights and weights.is_dir() else None)

        def download() -> str | None:
            try:
                for name in names:
                    store.fetch(name)
            except WeightsUnavailableError as error:
                return str(error)
            return None

        def switch(problem: str | None) -> None:
            window_log.info(f"Staying on {lesser}: {problem}" if problem else f"Downloaded Intel's {wanted}.")
            if problem is None:
                self._renew()

        window_log.info(f"Using {lesser} while downloading Intel's {wanted}.")
        self._jobs.start("fetch", download, switch, abandonable=True)


def _choices(settings: Settings) -> tuple[str, str | None, bool]:
    return settings.denoiser.backend, settings.denoiser.quality, settings.prefilter
