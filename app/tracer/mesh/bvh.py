"""Builds a bounding volume hierarchy with four children to a node, in the form that tracer_mesh.glsl reads.

Clusters that are near on a Morton curve merge in parallel when each is the other's best partner (Meister and Bittner's
PLOC). That needs only whole-array steps, and keeps a large floor or wall near the root.

A node and a triangle each take three texels of four words, and a node's children lie next to each other:

    node      corner xyz, steps in x and y | children's low xyz, step in z and count | their high xyz, first child
    triangle  vertex, word                 | vertex, word                            | vertex, IS_TRIANGLE and word

A child's bounds are a byte each, in steps from the corner. A step is the upper half of a float.
"""

from dataclasses import dataclass

import numpy as np

from ..mesh_files.contents import Array

IS_TRIANGLE = 1 << 31
_WIDTH = 4
_SEARCH = 8  # clusters to either side
_MARGIN = 1e-3  # in steps, against the shader's rounding


@dataclass(frozen=True)
class Hierarchy:
    entries: Array  # (n, 3, 4) words; the first is the root
    depth: int


def _morton_order(points: Array) -> Array:
    """Of (3, n) points."""
    offsets = points.astype(np.float64) - points.min(axis=1, keepdims=True)
    bits = (offsets * ((2**21 - 1) / (offsets.max() or 1))).astype(np.uint64)
    for shift, mask in (
        (32, 0x001F00000000FFFF),
        (16, 0x001F0000FF0000FF),
        (8, 0x100F00F00F00F00F),
        (4, 0x10C30C30C30C30C3),
        (2, 0x1249249249249249),
    ):
        bits = (bits | bits << np.uint64(shift)) & np.uint64(mask)
    return np.argsort(bits[0] | bits[1] << np.uint64(1) | bits[2] << np.uint64(2), kind="stable")


def _area(extent: Array) -> Array:
    return np.asarray(extent[0] * (extent[1] + extent[2]) + extent[1] * extent[2])


def _pairs(low: Array, high: Array) -> tuple[Array, Array]:
    """The clusters to merge."""
    count = low.shape[1]
    places, best = np.arange(count, dtype=np.uint32), np.full(count, 0xFFFFFFFF, np.uint32)
    for gap in range(1, min(_SEARCH + 1, count)):
        area = np.abs(_area(np.maximum(high[:, gap:], high[:, :-gap]) - np.minimum(low[:, gap:], low[:, :-gap])))
        # The low bits name the partner. They also settle a regular grid's ties in pairs, and not in a chain.
        keys = area.view(np.uint32) & np.uint32(0xFFFFF000) | np.uint32(gap << 2) | (places[:-gap] // gap & 1) << 1
        np.minimum(best[:-gap], keys, out=best[:-gap])
        np.minimum(best[gap:], keys | 1, out=best[gap:])
    partners = places + (best >> 2 & 0xFF).astype(np.int64) * np.where(best & 1, -1, 1)
    left = np.flatnonzero((partners > places) & (partners[partners] == places))
    if len(left) < count // 32:  # such as shells of growing size, which would make a tree as deep as a list
        return places[:-1:2].astype(np.int64), places[1::2].astype(np.int64)
    return left, partners[left]


def _binary_tree(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The children, and the (3, 2n - 1) bounds, of the triangles and then the nodes. The root is the last."""
    count = made = low.shape[1]
    lows, highs = (np.concatenate([each, np.empty((3, count - 1), np.float32)], axis=1) for each in (low, high))
    children, clusters = np.full((2 * count - 1, 2), -1, np.int32), _morton_order(low + high)
    low, high = low.take(clusters, axis=1), high.take(clusters, axis=1)
    while len(clusters) > 1:
        left, right = _pairs(low, high)
        new = slice(made, made := made + len(left))
        lows[:, new] = low[:, left] = np.minimum(low.take(left, axis=1), low.take(right, axis=1))
        highs[:, new] = high[:, left] = np.maximum(high.take(left, axis=1), high.take(right, axis=1))
        children[new], clusters[left] = np.column_stack([clusters[left], clusters[right]]), np.r_[new]
        kept = np.delete(np.arange(len(clusters)), right)
        clusters, low, high = clusters[kept], low.take(kept, axis=1), high.take(kept, axis=1)
    return children, lows, highs


def _widened(nodes: Array, children: Array, areas: Array) -> Array:
    """(n, 4) descendants of each node, found by opening the largest. Places left over are -1, and come last."""
    wide, rows = np.full((len(nodes), _WIDTH), -1, np.int32), np.arange(len(nodes))
    wide[:, 0] = nodes
    for place in range(1, _WIDTH):
        largest = np.where((wide >= 0) & (children[wide, 0] >= 0), areas[wide], -1).argmax(axis=1)
        opened = children[wide[rows, largest]]
        wide[rows, largest] = np.where(opened[:, 0] >= 0, opened[:, 0], wide[rows, largest])
        wide[:, place] = opened[:, 1]
    return wide


def _node_entries(nodes: Array, wide: Array, lows: Array, highs: Array, first_child: int) -> Array:
    corner, counts = lows[:, nodes], (wide >= 0).sum(axis=1).astype(np.uint32)
    halves = (np.maximum((highs[:, nodes] - corner) / np.float32(254), np.float32(1e-30)).view(np.uint32) >> 16) + 1
    steps = (halves << 16).view(np.float32)[..., None]
    entries = np.empty((len(nodes), 3, 4), np.uint32)
    entries[:, 0, :3] = corner.T.view(np.uint32)
    for row, bounds, side in ((1, lows, -1), (2, highs, 1)):
        offsets = np.where(wide >= 0, bounds[:, wide] - corner[..., None], 0) / steps
        rounded = np.clip(side * np.ceil(side * offsets + _MARGIN), 0, 255)
        entries[:, row, :3] = np.ascontiguousarray(rounded, np.uint8).view("<u4")[..., 0].T
    entries[:, 0, 3], entries[:, 1, 3] = halves[0] << 16 | halves[1], halves[2] << 16 | counts
    entries[:, 2, 3] = first_child + np.cumsum(counts) - counts
    return entries


def build_hierarchy(corners: Array, words: Array) -> Hierarchy:
    """From (n, 3, 3) float32 vertices, and three words for each triangle to carry."""
    first, second, third = np.ascontiguousarray(corners.transpose(1, 2, 0))
    children, lows, highs = _binary_tree(
        np.minimum(np.minimum(first, second), third), np.maximum(np.maximum(first, second), third)
    )
    areas, level = _area(highs - lows), np.array([len(children) - 1])
    levels: list[Array] = []
    while len(level):
        entries, is_node = np.empty((len(level), 3, 4), np.uint32), level >= len(corners)
        nodes, triangles = level[is_node], level[~is_node]
        wide = _widened(nodes, children, areas)
        entries[is_node] = _node_entries(nodes, wide, lows, highs, sum(map(len, levels)) + len(level))
        entries[~is_node, :, :3] = corners[triangles].view(np.uint32)
        entries[~is_node, :, 3] = words[triangles] | np.array([0, 0, IS_TRIANGLE], np.uint32)
        levels.append(entries)
        level = wide[wide >= 0]
    return Hierarchy(np.concatenate(levels), len(levels))
