"""Fetches the feature maps of the layer that the user has clicked, and lays them out as one picture."""

import logging
import math
import time

import numpy as np

from ....gpu.transfer import Image
from ...denoising.denoise import feature_maps
from ...failures import describe
from ...picture import picture_of
from ...state.inspection import FeatureSheet
from ...state.results import Result
from ...state.viewer import ViewerState
from ..scheduling.results import recipe_of
from ..scheduling.worker import DenoiserFor, DenoiseWorker, Task

INTERVAL_S = 0.4

_log = logging.getLogger(__name__)

MAX_SHEET_PX = 2048
SHEET_ASPECT = 1.45
GUTTER = -1.0  # drawn as the background


class FeatureMaps:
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


def _stretched(maps: Image) -> Image:
    """Each channel over its own range: their scales differ too much to share one."""
    maps = np.nan_to_num(maps, posinf=0, neginf=0)
    low, high = np.percentile(maps[::2, ::2], (0.5, 99.5), axis=(0, 1)).astype(np.float32)
    is_sparse = high <= low
    low, high = np.where(is_sparse, maps.min(axis=(0, 1)), low), np.where(is_sparse, maps.max(axis=(0, 1)), high)
    return np.asarray(np.clip((maps - low) / np.maximum(high - low, 1e-12), 0, 1), np.float32)


def make_sheet(layer: str, maps: Image, channel: int | None) -> FeatureSheet:
    """All channels in reading order, or one at full size."""
    height, width, count = maps.shape
    if channel is not None:
        channel = min(channel, count - 1)
        return FeatureSheet(
            layer, maps.shape, channel, picture_of(_stretched(maps[..., channel : channel + 1])[..., 0])
        )
    columns = min(range(1, count + 1), key=lambda n: max(n * width / SHEET_ASPECT, math.ceil(count / n) * height))
    rows = math.ceil(count / columns)
    stride = math.ceil(max(columns * width, rows * height) / MAX_SHEET_PX)
    cells = _stretched(maps[::stride, ::stride])
    height, width = cells.shape[:2]
    gutter_px = max(width // 36, 1)
    down, across = height + gutter_px, width + gutter_px
    sheet = np.full((rows * down - gutter_px, columns * across - gutter_px), GUTTER, np.float32)
    for index in range(count):
        top, left = index // columns * down, index % columns * across
        sheet[top : top + height, left : left + width] = cells[..., index]
    return FeatureSheet(layer, maps.shape, None, picture_of(sheet))
