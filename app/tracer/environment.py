"""A picture of the whole sky, with the tables by which tracer_environment.glsl samples it by its brightness."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image as Pillow

from ...gpu.transfer import Image, srgb_decode
from ...weights.errors import GrainlessError
from ..images.reader import read_picture
from .mesh.lights import slot_counts
from .mesh_files.contents import Array

WIDEST = 4096
_ROW_BITS = 8  # of the grid of cells, which is twice as wide
_SLOTS = 1 << 20
_BRIGHTEST = 1e12


@dataclass(frozen=True, eq=False)
class Environment:
    name: str
    radiance: Image  # by latitude and longitude
    chances: Array  # of each cell
    slots: Array  # cells, each as often as its chance says


def _resized(plane: Array, size: tuple[int, int]) -> Array:
    return np.asarray(Pillow.fromarray(np.ascontiguousarray(plane)).resize(size, Pillow.Resampling.BILINEAR))


def environment_of(name: str, radiance: Image) -> Environment:
    radiance = np.nan_to_num(radiance.astype(np.float32), copy=False, posinf=0).clip(0, _BRIGHTEST)
    if radiance.shape[1] > WIDEST:
        radiance = np.dstack([_resized(radiance[..., channel], (WIDEST, WIDEST // 2)) for channel in range(3)])
    rows = 1 << _ROW_BITS
    latitudes = np.sin(np.pi * (np.arange(rows) + 0.5) / rows)[:, None]
    weights = _resized(radiance @ np.ones(3, np.float32), (2 * rows, rows)) * latitudes
    # Filtering spreads a sun into the cells around it.
    for axis in (0, 1):
        weights = 6 * weights + np.roll(weights, 1, axis) + np.roll(weights, -1, axis)
    # Along a Z curve, so that evenly spread numbers pick evenly spread cells.
    bits = [_ROW_BITS, *(axis for bit in range(_ROW_BITS) for axis in (bit, _ROW_BITS + 1 + bit))]
    order = np.arange(weights.size, dtype=np.int32).reshape([2] * len(bits)).transpose(bits).ravel()
    slots = np.repeat(order, slot_counts((weights if weights.any() else weights + latitudes).ravel()[order], _SLOTS))
    chances = (np.bincount(slots, minlength=weights.size) / len(slots)).astype(np.float32)
    return Environment(name, radiance, chances.reshape(*weights.shape, 1), slots[:, None])


def read_environment(path: Path) -> Environment:
    frame = read_picture(path)
    if abs(frame.width - 2 * frame.height) > 0.05 * frame.width:
        raise GrainlessError(
            f"{path} is {frame.width}x{frame.height}, but a sky is a panorama that is twice as wide as it is high"
        )
    return environment_of(path.name, srgb_decode(frame.color) if frame.encoding.srgb else frame.color)
