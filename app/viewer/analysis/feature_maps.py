"""Fetches the feature maps of the layer that the user has clicked, and only while they are shown."""

import logging
import math
import time

from ...denoising.denoise import feature_maps
from ...jobs import describe
from ...state.inspection import FeatureSheet
from ...state.results import Result
from ...state.viewer import ViewerState
from ..scheduling.results import recipe_of
from ..scheduling.worker import DenoiserFor, DenoiseWorker, Task
from .feature_sheet import make_sheet

INTERVAL_S = 0.4

_log = logging.getLogger(__name__)


class Features:
    def __init__(self, state: ViewerState, worker: DenoiseWorker) -> None:
        self._state, self._worker = state, worker
        self._question: object = None
        self._asked_of: Result | None = None
        self._due_s = 0.0

    def update(self) -> None:
        state, inspection, result = self._state, self._state.inspection, self._state.result
        layer, channel = inspection.network_layer, inspection.network_channel
        if layer is None:
            inspection.features = self._question = self._asked_of = None
            return
        if result is None or result.info is None or (settings := result.settings) is None or state.denoising.is_busy:
            return
        if all(known.name != layer for known in result.info.network.layers):
            state.inspect(None)
            return
        question = state.images.selected, layer, channel, settings
        if question == self._question and (self._asked_of is result or time.monotonic() < self._due_s):
            return
        self._question, self._asked_of, self._due_s = question, result, math.inf
        frame = result.frame.detached()

        def work(denoiser_for: DenoiserFor) -> FeatureSheet:
            maps = feature_maps(denoiser_for(settings.denoiser), frame, recipe_of(settings), layer)
            return make_sheet(layer, maps, channel)

        self._worker.submit(self, Task(work, self._deliver, self._fail))

    def _deliver(self, sheet: FeatureSheet) -> None:
        inspection, self._due_s = self._state.inspection, time.monotonic() + INTERVAL_S
        inspection.features = sheet if sheet.layer == inspection.network_layer else None

    def _fail(self, error: Exception) -> None:
        _log.error(f"no feature maps: {describe(error)}")
        self._state.inspect(None)
