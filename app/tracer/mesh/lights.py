"""The tables by which tracer_mesh_lights.glsl picks a glowing triangle or one of the file's lamps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....gpu.transfer import srgb_decode
from ..mesh_files.contents import Array, Lamp, MeshMaterial
from .atlas import Atlas
from .triangles import Triangles, area_vectors

_PHOTOMETRIC_LUX = 200  # on a typical surface
_FEWEST_SLOTS, _MOST_SLOTS = 1 << 14, 1 << 20
_SPOTS = np.array([[2, 2, 2], [4, 1, 1], [1, 4, 1], [1, 1, 4]]) / 6  # where a triangle's texture is looked at


@dataclass(frozen=True)
class Lights:
    triangle_counts: Array  # of each one's slots in a table that is picked from evenly
    lamp_count: int  # of the slots of all the lamps
    lamps: Array  # (n, 3, 4)

    @property
    def slots(self) -> int:
        return int(self.triangle_counts.sum()) + self.lamp_count


def slot_counts(weights: Array, slots: int) -> Array:
    """Whole numbers in proportion. A light that gets none is still found by scattered rays."""
    return np.diff(
        np.rint(np.cumsum(weights, dtype=np.float64) * (slots / (weights.sum(dtype=np.float64) or 1))), prepend=0
    ).astype(np.int64)


def _irradiances(lamps: Array, points: Array) -> Array:
    """(lamps, points), with nothing in the way."""
    squares = ((lamps[:, None, 0, :3] - points) ** 2).sum(axis=2)
    return np.asarray(lamps[:, 2, :3].mean(axis=1)[:, None] / np.where(lamps[:, 0, 3:], 1, np.maximum(squares, 1e-12)))


def _surface_points(corners: Array) -> Array:
    """A few, by the root of the area: neither a finely cut bulb nor a vast floor should stand for the whole scene."""
    sizes = np.cumsum(np.linalg.norm(area_vectors(corners), axis=1) ** 0.5, dtype=np.float64)
    return np.asarray(corners[np.searchsorted(sizes, sizes[-1] * (np.arange(64) + 0.5) / 64)].mean(axis=1))


def lamp_rows(lamps: Sequence[Lamp], origin: Array, unit: float) -> Array:
    rows = np.zeros((len(lamps), 3, 4))
    for row, lamp in zip(rows, lamps, strict=True):
        (inner, outer), axis = lamp.cone_cosines, -lamp.placement[:3, 2]
        row[0] = *(lamp.placement[:3, 3] - origin) / unit, lamp.is_sun
        row[1] = *axis / (np.linalg.norm(axis) or 1), outer
        row[2] = *np.divide(lamp.intensity, 1 if lamp.is_sun else unit**2), 1 / max(inner - outer, 1e-3)
    return rows


def are_photometric(lamps: Sequence[Lamp], corners: Array) -> bool:
    """glTF asks for lux and candela, but many files hold plain numbers near 1."""
    irradiances = _irradiances(lamp_rows(lamps, np.zeros(3), 1), _surface_points(corners))
    return bool(np.median(irradiances.sum(axis=0)) > _PHOTOMETRIC_LUX)


def _texture_glow(material: MeshMaterial, uvs: Array, atlas: Atlas) -> Array:
    texture = dict(material.maps)["emission"]
    x, y, width, height = atlas.places[texture.bitmap]
    texels, rows = atlas.texels[y : y + height, x : x + width, :3], np.reshape(texture.transform, (2, 3))
    spots = _SPOTS @ uvs[..., 2 * texture.uv_set : 2 * texture.uv_set + 2] @ rows[:, :2].T + rows[:, 2]
    across, down = np.moveaxis((np.nan_to_num(spots % 1) * (width, height)).astype(int) % (width, height), -1, 0)
    glow = srgb_decode(np.linspace(0, 1, 256, dtype=np.float32))
    # The spots can miss a small glowing patch.
    return np.asarray(glow[texels[down, across]].mean(axis=(1, 2)) + 0.2 * glow[texels[::4, ::4]].mean())


def build_lights(triangles: Triangles, materials: Sequence[MeshMaterial], atlas: Atlas, lamps: Array) -> Lights:
    """The lamps, and each glowing material, go by the root of their light, so that a weak one is not forgotten."""
    points, weights = _surface_points(triangles.corners), np.zeros(len(triangles.corners))
    for index, material in enumerate(materials):
        if max(material.emission) > 0 and len(members := np.flatnonzero(triangles.materials == index)):
            corners = triangles.corners[members].astype(np.float64)
            intensities = np.linalg.norm(area_vectors(corners), axis=1) * np.mean(material.emission) / 2
            if "emission" in dict(material.maps) and triangles.uvs is not None:
                intensities *= _texture_glow(material, triangles.uvs[members], atlas)
            square = np.median(((_surface_points(corners)[:, None] - points) ** 2).sum(axis=2))
            weights[members] = intensities / np.sqrt(max(intensities.sum() * square, 1e-30))
    lamp_weight = np.sqrt(np.median(_irradiances(lamps, points).sum(axis=0)))
    slots = int(np.clip(4 * np.count_nonzero(weights), _FEWEST_SLOTS, _MOST_SLOTS))
    # No ray ever meets a lamp, so they keep a fair share however weak.
    counts = slot_counts(np.append(weights, max(lamp_weight, weights.sum() / 4, 1e-30) * bool(len(lamps))), slots)
    return Lights(counts[:-1], int(counts[-1]), lamps.astype(np.float32))
