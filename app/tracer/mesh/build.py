"""Builds the one mesh that holds all of a scene's triangles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...camera import Camera
from ..loading import Loading
from ..mesh_files.contents import MAPS, Array, Contents, Lamp, MeshMaterial, in_picture_units
from ..tables import Mistake
from .atlas import build_atlas
from .bvh import IS_TRIANGLE, build_hierarchy
from .framing import file_camera, outline_of_triangles
from .lights import Lights, are_photometric, build_lights, lamp_rows
from .materials import lets_rays_pass, material_table, reflectance_table
from .triangles import Triangles, area_vectors, bake

_MAY_PASS = 1 << 30
_FARTHEST = 1e6  # as the shaders' FAR


@dataclass(frozen=True, eq=False)
class Mesh:
    """Its tables hold a point of the world as (point - origin) / unit, so that single precision serves any scale."""

    tables: dict[str, Array]  # by the names of the shaders' samplers
    pictures: dict[str, Array]  # the same, for those that are filtered
    features: dict[str, int]  # the shaders leave out what a scene does not use
    origin: Array
    unit: float
    outline: Array  # in the world
    file_camera: Camera | None
    up_axis: str
    triangles: int
    lamps: int
    lamps_chance: float  # of being the sampled light, against the glowing triangles

    @property
    def has_lights(self) -> bool:
        return "light_slots" in self.tables


def _sound(triangles: Triangles, loading: Loading) -> Triangles:
    is_finite = np.abs(triangles.corners).reshape(-1, 9).max(axis=1) < 1e30
    if not is_finite.all():
        loading.leave_out("triangles whose corners are not finite")
    triangles = triangles.where(is_finite & area_vectors(triangles.corners).any(axis=1))
    if not len(triangles.corners):
        raise Mistake("none of its triangles has an area")
    return triangles


def _in_watts(contents: Contents, corners: Array) -> list[Lamp]:
    lamps = [lamp for lamp in contents.lamps if any(lamp.intensity)]
    if unknown := [lamp for lamp in lamps if not lamp.has_known_unit]:
        unknown = in_picture_units(unknown, are_photometric=are_photometric(unknown, corners))
    return [lamp for lamp in lamps if lamp.has_known_unit] + unknown


def _light_slots(entries: Array, lights: Lights) -> Array:
    """A triangle is named by its entry in the hierarchy, and the lamps by -1."""
    places = np.flatnonzero(entries[:, 2, 3] & IS_TRIANGLE)
    counts = lights.triangle_counts[entries[places, 2, 3] & _MAY_PASS - 1]
    return np.repeat(np.append(places, -1), np.append(counts, lights.lamp_count)).astype(np.int32)


def _tables(triangles: Triangles, materials: Sequence[MeshMaterial], lights: Lights) -> tuple[dict[str, Array], int]:
    """Also the depth of the hierarchy."""
    flags = np.array([_MAY_PASS * lets_rays_pass(material) for material in materials])[triangles.materials]
    chances = (lights.triangle_counts / max(lights.slots, 1)).astype(np.float32).view(np.uint32)
    words = np.column_stack([triangles.materials, chances, flags | np.arange(len(flags))]).astype(np.uint32)
    hierarchy = build_hierarchy(triangles.corners, words)
    tables = {"tree": hierarchy.entries, "normals": triangles.normals, "uvs": triangles.uvs, "colors": triangles.colors}
    if lights.slots:
        tables["light_slots"] = _light_slots(hierarchy.entries, lights)[:, None]
    if len(lights.lamps):
        tables["lamps"] = lights.lamps
    return {name: table for name, table in tables.items() if table is not None}, hierarchy.depth


def _features(tables: dict[str, Array], materials: Sequence[MeshMaterial], depth: int) -> dict[str, int]:
    maps = {name for material in materials for name, _ in material.maps}
    return {
        "STACK_DEPTH": 8 * math.ceil(depth / 8),  # rounded, so that most saves need no other program
        "HAS_PASSAGES": any(map(lets_rays_pass, materials)),
        **{f"HAS_{name.upper()}": name in tables for name in ("uvs", "colors", "light_slots", "lamps")},
        **{f"HAS_{name.upper()}_MAP": name in maps for name in MAPS},
    }


@np.errstate(all="ignore")  # files hold NaN, and normals of no length
def build_mesh(contents: Contents, loading: Loading, *, is_alone: bool) -> Mesh:
    """A mesh that is not alone keeps the world's origin and unit, which the shapes beside it have."""
    loading.report("placing triangles", 0.25)
    triangles, materials = bake(contents.parts)
    triangles = _sound(triangles, loading)
    outline, lamps = outline_of_triangles(triangles.corners), _in_watts(contents, triangles.corners)
    try:
        camera = file_camera(contents.viewpoint, triangles.corners, outline) if contents.viewpoint else None
    except ValueError as error:
        raise Mistake(f"its camera cannot be used: {error}") from None
    origin, unit = np.zeros(3), 1.0
    if is_alone:
        origin, unit = outline.mean(axis=0), 2.0 ** round(math.log2(np.ptp(outline, axis=0).max()))
    corners = ((triangles.corners - origin) / unit).clip(-1e3 * _FARTHEST, 1e3 * _FARTHEST)
    triangles = replace(triangles, corners=corners.astype(np.float32))
    del corners

    atlas = build_atlas((texture.bitmap for material in materials for _, texture in material.maps), loading)
    lights = build_lights(triangles, materials, atlas, lamp_rows(lamps, origin, unit))
    loading.report(f"sorting {len(triangles.corners):,} triangles", 0.6)
    tables, depth = _tables(triangles, materials, lights)
    tables["mesh_materials"] = material_table(materials, atlas, unit)
    return Mesh(
        tables,
        pictures={"atlas": atlas.texels, "reflectances": reflectance_table()},
        features=_features(tables, materials, depth),
        origin=origin,
        unit=unit,
        outline=outline,
        file_camera=camera,
        up_axis=contents.up_axis,
        triangles=len(triangles.corners),
        lamps=len(lamps),
        lamps_chance=lights.lamp_count / max(lights.slots, 1),
    )
