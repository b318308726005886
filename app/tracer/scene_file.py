"""Reads a scene from TOML. docs/tracer.md lists the keys."""

import math
from pathlib import Path

from ..camera import Camera
from .scene import MATERIAL_KINDS, PATTERNS, SHAPE_KINDS, Material, Motion, PlacedMesh, Scene, Shape, Sky
from .tables import CAMERA_KEYS, REMOTE_NAME, Mistake, Table, keys_of, read_camera, reading

MOST_SHAPES = 100
MOST_BOUNCES = 64
LARGEST_FILE_MB = 1
MESH_SUFFIXES = (".glb", ".gltf", ".obj", ".ply")
_KEYS = ("shapes", "camera", "sky", "bounces", "indirect_limit", "materials")
_MESH, _SHAPE_KEYS, _MESH_KEYS = "mesh", (*keys_of(Shape), "radius"), ("kind", *keys_of(PlacedMesh))
# The shaders work in single precision, and follow a ray for a million units.
_SMALLEST, _LARGEST, _BRIGHTEST = 1e-6, 1e6, 1e12


def _material(table: Table) -> Material:
    kind = table.choice("kind", Material.kind, MATERIAL_KINDS)
    return Material(
        kind,
        color=table.vector("color", Material.color, 0, _BRIGHTEST if kind == "light" else 1, or_one=True),
        roughness=table.number("roughness", Material.roughness, 0, 1),
        ior=table.number("ior", Material.ior, 1, 10),
        pattern=table.choice("pattern", Material.pattern, PATTERNS),
        second_color=table.vector("second_color", Material.second_color, 0, 1, or_one=True),
        frequency=table.number("frequency", Material.frequency, 0, _LARGEST),
        bump=table.number("bump", Material.bump, -10, 10),
    )


def _motion(table: Table) -> Motion:
    return Motion(
        period_s=table.number("period_s", None, _SMALLEST, _LARGEST),
        phase=table.number("phase", Motion.phase, -_LARGEST, _LARGEST),
        orbits=table.number("orbits", Motion.orbits, -_LARGEST, _LARGEST),
        spins=table.number("spins", Motion.spins, -_LARGEST, _LARGEST),
        hop=table.vector("hop", Motion.hop, -_LARGEST, _LARGEST),
    )


def _material_of(table: Table, materials: dict[str, Material]) -> Material:
    if isinstance(table.values.get("material", {}), dict):
        return _material(table.table("material", keys_of(Material)))
    return materials[table.choice("material", None, materials)]


def _placed_mesh(table: Table, materials: dict[str, Material], folder: Path) -> PlacedMesh:
    name = table.values.get("file")
    if not isinstance(name, str) or not name.lower().endswith(MESH_SUFFIXES) or "\0" in name:
        raise table.wrong("file", f"the name of a file that ends in {', '.join(MESH_SUFFIXES)}")
    if REMOTE_NAME.match(name):
        raise table.wrong("file", "on this machine, since a scene fetches nothing from the network")
    material = _material_of(table, materials) if "material" in table else None
    if material and (material.pattern != "plain" or material.bump):
        raise Mistake(f"{table.where} is a mesh, so its material can have no pattern or bump")
    return PlacedMesh(
        folder / name.replace("\\", "/"),
        material,
        position=table.vector("position", PlacedMesh.position, -_LARGEST, _LARGEST),
        scale=table.vector("scale", PlacedMesh.scale, -_LARGEST, _LARGEST, or_one=True),
        rotation_deg=table.vector("rotation_deg", PlacedMesh.rotation_deg, -_LARGEST, _LARGEST),
    )


def _shape(table: Table, materials: dict[str, Material]) -> Shape:
    kind, material = table.choice("kind", None, SHAPE_KINDS), _material_of(table, materials)
    if "radius" in table and "half_size" in table:
        raise Mistake(f"{table.where} has both radius and half_size; give one of them")
    radius = table.number("radius", 1, _SMALLEST, _LARGEST)
    x, y, z = table.vector("half_size", (radius, radius, radius), 0, _LARGEST, or_one=True)
    half_size = x, (y or 1.0) if kind == "panel" else y, z  # a panel has no thickness
    if min(half_size) < _SMALLEST:
        raise table.wrong("half_size", f"at least {_SMALLEST:g} each way")
    return Shape(
        kind,
        material,
        position=table.vector("position", Shape.position, -_LARGEST, _LARGEST),
        half_size=half_size,
        rotation_deg=table.vector("rotation_deg", Shape.rotation_deg, -_LARGEST, _LARGEST),
        slats=table.count("slats", Shape.slats, 0, 10_000),
        slat_share=table.number("slat_share", Shape.slat_share, 0, 1),
        motion=_motion(table.table("motion", keys_of(Motion))) if "motion" in table else None,
    )


def _sky(table: Table) -> Sky:
    sun_direction = table.vector("sun_direction", Sky.sun_direction, -_LARGEST, _LARGEST)
    if not any(sun_direction):
        raise table.wrong("sun_direction", "a direction")
    return Sky(
        zenith=table.vector("zenith", Sky.zenith, 0, _BRIGHTEST, or_one=True),
        horizon=table.vector("horizon", Sky.horizon, 0, _BRIGHTEST, or_one=True),
        sun_direction=sun_direction,
        sun_irradiance=table.vector("sun_irradiance", Sky.sun_irradiance, 0, _BRIGHTEST, or_one=True),
        sun_radius_deg=table.number("sun_radius_deg", Sky.sun_radius_deg, 0.01, 80),
    )


def read_scene(path: Path) -> Scene:
    """Its meshes are named, but not loaded."""
    with reading(path, LARGEST_FILE_MB) as values:
        if isinstance(values.get("camera"), list) and "shapes" not in values:
            raise Mistake("this is a camera path, not a scene; give it to --camera-path")
        table = Table(values, "", _KEYS)
        named = table.table("materials", None)
        materials = {name: _material(named.table(name, keys_of(Material))) for name in named.values}
        shapes, meshes = [], []
        for each in table.tables("shapes", dict.fromkeys((*_SHAPE_KEYS, *_MESH_KEYS)), MOST_SHAPES):
            if each.choice("kind", None, (*SHAPE_KINDS, _MESH)) == _MESH:
                meshes.append(_placed_mesh(Table(each.values, each.where, _MESH_KEYS), materials, path.parent))
            else:
                shapes.append(_shape(Table(each.values, each.where, _SHAPE_KEYS), materials))
        return Scene(
            tuple(shapes),
            read_camera(table.table("camera", CAMERA_KEYS), Camera()),
            _sky(table.table("sky", keys_of(Sky))),
            bounces=table.count("bounces", Scene.bounces, 0, MOST_BOUNCES),
            indirect_limit=table.number("indirect_limit", Scene.indirect_limit, 0, math.inf),
            placed_meshes=tuple(meshes),
            has_own_camera="camera" in table or not meshes,
        )
