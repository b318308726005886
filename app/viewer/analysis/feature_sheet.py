"""Lays a layer's feature maps out as one picture."""

import math

import numpy as np

from ....gpu.transfer import Image
from ...picture import picture_of
from ...state.inspection import FeatureSheet

MAX_SHEET_PX = 2048
SHEET_ASPECT = 1.45
GUTTER = -1.0  # drawn as the background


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
