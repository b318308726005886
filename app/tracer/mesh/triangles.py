"""Bakes every instance of every part into one list of triangles in the world."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from ..mesh_files.contents import Array, MeshMaterial, Part

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


@dataclass(frozen=True)
class Triangles:
    """Each array has a row for each triangle, or is None if no triangle has such values."""

    corners: Array  # (n, 3, 3)
    materials: Array
    normals: Array  # (n, 3, 4) int16; zero where the triangle is flat
    uvs: Array | None  # (n, 3, 4), of both sets
    colors: Array | None  # (n, 3, 4)

    def where(self, kept: Array) -> "Triangles":
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return self if kept.all() else replace(self, **{name: a[kept] for name, a in arrays.items() if a is not None})


def area_vectors(corners: Array) -> Array:
    """Along each triangle's normal, as long as its area."""
    return np.asarray(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2)


def _is_closed(corners: Array) -> bool:
    """Every edge is also run the other way, so sums of a hash over both directions agree."""
    corners = np.nan_to_num(corners - corners[0, 0], posinf=0, neginf=0)
    cells = np.rint(corners * (99991 / (np.abs(corners).max() or 1))).astype(np.int64).view(np.uint64)
    keys = (cells * _MIXERS).sum(axis=2)
    keys ^= keys >> np.uint64(29)
    following, mixed = np.roll(keys, 1, axis=1), keys * _MIXERS[0] >> np.uint64(7)
    return bool((mixed * following).sum() == (np.roll(mixed, 1, axis=1) * keys).sum())


def _settled(parts: Sequence[Part]) -> list[MeshMaterial]:
    """Their materials, once it is known which glass is solid. Glass of several materials may close only as a whole."""
    glass = {part: part.positions[part.faces].astype(np.float64) for part in parts if part.material.transmission > 0}
    wholes = defaultdict(list)
    for part in glass:
        wholes[part.placements.tobytes()].append(part)
    solids = {part for part, corners in glass.items() if _is_closed(corners)}
    for whole in wholes.values():
        if len(whole) > 1 and _is_closed(np.concatenate([glass[part] for part in whole])):
            solids.update(whole)
    return [
        replace(part.material, is_solid=part in solids) if part.material.is_solid is None else part.material
        for part in parts
    ]


def _bake(part: Part, into: Triangles, rows: slice) -> None:
    linear, shape = part.placements[:, :3, :3], (len(part.placements), len(part.faces), 3, -1)
    # It takes normals where the inverse transpose does, and exists even where an axis is scaled to nothing.
    cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
    is_mirrored = (cofactors[:, 0] * linear[:, 0]).sum(axis=1) < 0
    order = part.faces.ravel()
    corners = part.positions[order] @ linear.transpose(0, 2, 1) + part.placements[:, None, :3, 3]
    into.corners[rows] = corners.reshape(-1, 3, 3)
    if part.normals is not None:
        normals = part.normals[order] @ (cofactors * np.where(is_mirrored, -1, 1)[:, None, None]).transpose(0, 2, 1)
        normals *= 32767 / np.sqrt(np.einsum("...c,...c", normals, normals))[..., None]
        into.normals[rows, :, :3] = np.rint(np.nan_to_num(normals, copy=False)).reshape(-1, 3, 3)
    for index, uvs in enumerate(part.uvs):
        if into.uvs is not None and uvs is not None:
            into.uvs[rows].reshape(shape)[..., 2 * index : 2 * index + 2] = np.nan_to_num(uvs[part.faces])
    if into.colors is not None and part.colors is not None:
        into.colors[rows].reshape(shape)[..., : part.colors.shape[1]] = np.nan_to_num(part.colors[part.faces]).clip(
            0, 1
        )
    for values in (into.corners, into.normals, into.uvs, into.colors) if is_mirrored.any() else ():
        if values is not None:
            values[rows].reshape(shape)[is_mirrored] = values[rows].reshape(shape)[is_mirrored][:, :, ::-1]


def bake(parts: Sequence[Part]) -> tuple[Triangles, list[MeshMaterial]]:
    """The corners are in double precision, and may not be finite."""
    parts = [part for part in parts if part.triangles]
    count, materials = sum(part.triangles for part in parts), _settled(parts)
    numbers = {material: index for index, material in enumerate(dict.fromkeys(materials))}
    triangles = Triangles(
        np.empty((count, 3, 3)),
        np.repeat([numbers[material] for material in materials], [part.triangles for part in parts]),
        np.zeros((count, 3, 4), np.int16),
        np.zeros((count, 3, 4), np.float32) if any(material.maps for material in numbers) else None,
        np.ones((count, 3, 4), np.float16) if any(part.colors is not None for part in parts) else None,
    )
    start = 0
    for part in parts:
        _bake(part, triangles, slice(start, start := start + part.triangles))
    return triangles, list(numbers)
