"""What OBJ and PLY leave to their reader: triangles for polygons, and smooth normals."""

from dataclasses import replace

import mapbox_earcut
import numpy as np

from .contents import Array, Part

_CREASE_COSINE = np.cos(np.radians(30))  # between a face and the mean of the faces at its corner


def triangulated(outlines: Array) -> Array:
    """From (n, k, 3) points to (n, k - 2, 3) indices into the n * k of them. A polygon may be concave."""
    count, sides = outlines.shape[:2]
    steps = np.arange(1, sides - 1)
    corners = np.tile(np.column_stack([0 * steps, steps, steps + 1]), (count, 1, 1))
    if sides > 3:
        spokes = np.nan_to_num(outlines - outlines[:, :1], posinf=0, neginf=0).astype(np.float64)
        areas = np.cross(spokes[:, 1:-1], spokes[:, 2:])
        normals = areas.sum(axis=1)
        for index in np.flatnonzero((np.einsum("nkc,nc->nk", areas, normals) < 0).any(axis=1)):
            flat = np.ascontiguousarray(np.delete(spokes[index], np.abs(normals[index]).argmax(), axis=1))
            ears = mapbox_earcut.triangulate_float64(flat, np.array([sides], np.uint32)).reshape(-1, 3)
            # Corners that follow the outline keep its winding. Rows that are left over have no area.
            corners[index] = 0
            corners[index, : len(ears)] = np.sort(ears, axis=1)
    return np.asarray(corners + sides * np.arange(count)[:, None, None])


def smooth_normals(positions: Array, faces: Array) -> Array:
    """(n, 3, 3): for each corner, the mean normal of the faces that meet there, or its own face's at a crease."""
    corners = np.nan_to_num(positions[faces], posinf=0, neginf=0).astype(np.float64)
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    means = np.column_stack([np.bincount(faces.ravel(), np.repeat(axis, 3)) for axis in areas.T])
    own, shared = (each / np.maximum(np.linalg.norm(each, axis=1, keepdims=True), 1e-300) for each in (areas, means))
    is_smooth = np.einsum("nkc,nc->nk", shared[faces], own) > _CREASE_COSINE
    return np.asarray(np.where(is_smooth[..., None], shared[faces], own[:, None]), np.float32)


def unshared(part: Part) -> Part:
    """With three vertices of its own for each face."""

    def spread(values: Array | None) -> Array | None:
        return None if values is None else values[part.faces.ravel()]

    return replace(
        part,
        positions=part.positions[part.faces.ravel()],
        faces=np.arange(part.faces.size).reshape(-1, 3),
        normals=spread(part.normals),
        uvs=tuple(map(spread, part.uvs)),
        colors=spread(part.colors),
    )


def smoothed(part: Part) -> Part:
    return replace(unshared(part), normals=smooth_normals(part.positions, part.faces).reshape(-1, 3))
