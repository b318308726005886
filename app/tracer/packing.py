"""Turns a scene into the shaders' definitions and uniforms."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..camera import Camera
from .scene import MATERIAL_KINDS, PATTERNS, SHAPE_KINDS, Pose, Scene, Shape

_SUN, _MESH_LIGHTS, _ENVIRONMENT, _EYE_LAMP = -1, -2, -3, -4


def _turn(axis: int, degrees: float) -> NDArray[np.float64]:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[[first, first, second, second], [first, second, first, second]] = cosine, -sine, sine, cosine
    return matrix


def rotation(x_deg: float, y_deg: float, z_deg: float) -> NDArray[np.float64]:
    return _turn(1, y_deg) @ _turn(2, z_deg) @ _turn(0, x_deg)


def to_local(shape: Shape, time_s: float) -> NDArray[np.float64]:
    """The 3x4 map from the world to the unit shape."""
    x_deg, y_deg, z_deg = shape.rotation_deg
    position = np.array(shape.position, float)
    if motion := shape.motion:
        periods = time_s / motion.period_s + motion.phase
        position += np.multiply(motion.hop, 4 * (periods % 1) * (1 - periods % 1))
        position = _turn(1, 360 * motion.orbits * periods) @ position
        y_deg += 360 * (motion.orbits + motion.spins) * periods
    rows = (rotation(x_deg, y_deg, z_deg) / shape.half_size).T
    return np.column_stack([rows, -rows @ position])


def _is_sampled(shape: Shape) -> bool:
    """Other glowing shapes give light only to the paths that happen to meet them."""
    is_round = shape.kind == "sphere" and len(set(shape.half_size)) == 1
    return shape.material.kind == "light" and (is_round or shape.kind == "panel")


def _shape_chances(scene: Scene) -> dict[int, float]:
    """By the root of the light that each brings from a typical distance: weak lamps still matter near themselves."""
    strengths = {_SUN: sum(scene.sky.sun_irradiance) * scene.sky_strength * scene.camera.distance**2}
    for index, shape in enumerate(scene.shapes):
        if _is_sampled(shape):
            strengths[index] = sum(shape.material.color) * math.pi * shape.half_size[0] * shape.half_size[2]
    total = sum(map(math.sqrt, strengths.values()))
    return {index: math.sqrt(strength) / total for index, strength in strengths.items() if strength > 0}


def _light_chances(scene: Scene) -> dict[int, float]:
    """The shapes and the sun have one share between them, and each other kind of light has its own."""
    shares = _shape_chances(scene)
    for kind, share in (
        (
            _MESH_LIGHTS,
            scene.mesh and scene.mesh.has_lights and (0.15 if scene.looks_dark and scene.has_dark_rooms else 1),
        ),
        (_ENVIRONMENT, scene.environment and scene.sky_strength > 0),
        (_EYE_LAMP, 4 * (scene.eye_lamp > 0)),  # it is on only where the others give little
    ):
        if share:
            shares[kind] = float(share)
    total = sum(shares.values())
    return {kind: share / total for kind, share in shares.items()}


def _light_slots(scene: Scene) -> int:
    """An environment takes the sun's."""
    return 1 + sum(map(_is_sampled, scene.shapes)) + 2 * (scene.mesh is not None)


def _placement_text(shape: Shape, index: int, editable: bool) -> str:
    """The rows of its map, with a number for each entry that never changes, and its uniform for the rest."""
    x_deg, y_deg, z_deg = shape.rotation_deg
    # Any turn about y is a mix of these two, and a constant part.
    turn = sum(np.abs(rotation(x_deg, y, z_deg)) for y in ((0, 90) if shape.motion else (y_deg,)))
    is_zero = np.pad(np.transpose(turn) < 1e-12, ((0, 0), (0, 1)))

    fixed = to_local(shape, 0).astype(np.float32)

    def entry(row: int, column: int) -> str:
        if editable or (shape.motion and not is_zero[row, column]):
            return f"to_local[{3 * index + row}][{column}]"
        return "0.0" if is_zero[row, column] else f"{fixed[row, column]:.8e}"

    return f"mat3x4({', '.join(entry(row, column) for row in range(3) for column in range(4))})"


def definitions(scene: Scene, editable: bool) -> str:
    tests = " ".join(
        f"TEST(hit_{shape.kind}, {index}, {_placement_text(shape, index, editable)})"
        for index, shape in enumerate(scene.shapes)
    )
    counts = {
        "SHAPE_COUNT": len(scene.shapes),
        "SHAPE_SLOTS": max(len(scene.shapes), 1),  # GLSL has no empty arrays
        "LIGHT_COUNT": _light_slots(scene),
        "HAS_ENVIRONMENT": scene.environment is not None,
        "HAS_MESH": scene.mesh is not None,
        **(scene.mesh.features if scene.mesh else {}),
    }
    return "".join(f"#define {name} {count:d}\n" for name, count in counts.items()) + f"#define TEST_SHAPES {tests}\n"


def _in_mesh_space(scene: Scene, camera: Camera) -> Camera:
    if scene.mesh is None:
        return camera
    origin, unit = scene.mesh.origin, scene.mesh.unit
    return replace(
        camera,
        target=tuple((camera.target - origin) / unit),
        distance=camera.distance / unit,
        lens_radius=camera.lens_radius / unit,
    )


def camera_uniforms(scene: Scene, camera: Camera, aspect: float) -> dict[str, Any]:
    camera = _in_mesh_space(scene, camera)
    right, up, back, eye = camera.to_world()[:3].T
    half_height = math.tan(math.radians(camera.fov_deg) / 2)
    return {
        "eye": eye,
        "right": right * half_height * aspect,
        "up": up * half_height,
        "forward": -back,
        "lens": (camera.lens_radius, camera.distance),
    }


def placement_uniforms(scene: Scene, time_s: float) -> dict[str, Any]:
    return {"to_local": np.reshape([to_local(shape, time_s) for shape in scene.shapes], (-1, 4))}


def _shift_back(shape: Shape, time_s: float, earlier_s: float) -> NDArray[np.float64]:
    """The 3x4 map from a point on the shape to where it was, less where it is."""
    if shape.motion is None or time_s == earlier_s:
        return np.zeros((3, 4))
    now, earlier = (np.vstack([to_local(shape, when), (0, 0, 0, 1)]) for when in (time_s, earlier_s))
    return np.asarray(np.linalg.solve(earlier, now) - np.eye(4))[:3]


def motion_uniforms(scene: Scene, pose: Pose, earlier: Pose, aspect: float) -> dict[str, Any]:
    shifts = [_shift_back(shape, pose.time_s, earlier.time_s) for shape in scene.shapes]
    before = {f"earlier_{name}": value for name, value in camera_uniforms(scene, earlier.camera, aspect).items()}
    return {"shift_back": np.reshape(shifts, (-1, 4)), **camera_uniforms(scene, pose.camera, aspect), **before}


def uniform_components(scene: Scene) -> int:
    """At most this many are needed by either program."""
    return 28 * len(scene.shapes) + 4 * _light_slots(scene) + 120


def fixed_uniforms(scene: Scene) -> dict[str, Any]:
    chances = _light_chances(scene)
    details: list[tuple[float, ...]] = []
    materials: list[tuple[float, ...]] = []
    for index, shape in enumerate(scene.shapes):
        material = shape.material
        pattern = "plain" if material.kind == "light" else material.pattern
        details.append((SHAPE_KINDS.index(shape.kind), chances.get(index, 0), shape.slats, shape.slat_share))
        materials.append((*material.color, MATERIAL_KINDS.index(material.kind)))
        materials.append((*material.second_color, PATTERNS.index(pattern)))
        materials.append((material.roughness, material.frequency, material.bump, material.ior))

    lights = np.tile([_SUN, 2.0, 0.0, 0.0], (_light_slots(scene), 1))  # a share that starts at 2 is never picked
    start = 0.0
    for slot, (index, chance) in enumerate(chances.items()):
        lights[slot, :3] = index, start, chance
        start += chance

    sky, strength, unit = scene.sky, scene.sky_strength, scene.mesh.unit if scene.mesh else 1.0
    spread = 1 - math.cos(math.radians(sky.sun_radius_deg))
    to_sky = _turn(1, -scene.sky_rotation_deg) @ _turn(0, -90 * (scene.up_axis == "z"))
    sun_radiance = np.multiply(sky.sun_irradiance, strength / (math.pi * spread * (2 - spread)))
    return {
        "details": np.reshape(details, (-1, 4)),
        "materials": np.reshape(materials, (-1, 4)),
        "lights": lights,
        "sky_axes": to_sky,
        "zenith": np.multiply(sky.zenith, strength),
        "horizon": np.multiply(sky.horizon, strength),
        "sun_axis": (*np.divide(sky.sun_direction, math.hypot(*sky.sun_direction)) @ to_sky, spread),
        "sun_radiance": (*sun_radiance, chances.get(_SUN, 0)),
        "environment_strength": float(strength),
        "environment_chance": chances.get(_ENVIRONMENT, 0.0),
        "environment_cells": scene.environment.chances.shape[1::-1] if scene.environment else (0, 0),
        "mesh_chance": chances.get(_MESH_LIGHTS, 0.0),
        "lamps_chance": scene.mesh.lamps_chance if scene.mesh else 0.0,
        "eye_lamp": float(scene.eye_lamp),
        "world_unit": unit,
        "bounces": scene.bounces,
        "indirect_limit": min(float(scene.indirect_limit), 1e20),
    }
