"""Turns a scene into the shaders' definitions and uniforms."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..camera import Camera
from .scene import MATERIAL_KINDS, PATTERNS, SHAPE_KINDS, Pose, Scene, Shape

_SUN = -1


def _turn(axis: int, degrees: float) -> NDArray[np.float64]:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[[first, first, second, second], [first, second, first, second]] = cosine, -sine, sine, cosine
    return matrix


def to_local(shape: Shape, time_s: float) -> NDArray[np.float64]:
    """The 3x4 map from the world to the unit shape."""
    x_deg, y_deg, z_deg = shape.rotation_deg
    position = np.array(shape.position, float)
    if motion := shape.motion:
        periods = time_s / motion.period_s + motion.phase
        position += np.multiply(motion.hop, 4 * (periods % 1) * (1 - periods % 1))
        position = _turn(1, 360 * motion.orbits * periods) @ position
        y_deg += 360 * (motion.orbits + motion.spins) * periods
    rows = (_turn(1, y_deg) @ _turn(2, z_deg) @ _turn(0, x_deg) / shape.half_size).T
    return np.column_stack([rows, -rows @ position])


def _is_sampled(shape: Shape) -> bool:
    """Other glowing shapes give light only to the paths that happen to meet them."""
    is_round = shape.kind == "sphere" and len(set(shape.half_size)) == 1
    return shape.material.kind == "light" and (is_round or shape.kind == "panel")


def _light_chances(scene: Scene) -> dict[int, float]:
    """By the root of the light that each brings from a typical distance: weak lamps still matter near themselves."""
    strengths = {_SUN: sum(scene.sky.sun_irradiance) * scene.camera.distance**2}
    for index, shape in enumerate(scene.shapes):
        if _is_sampled(shape):
            strengths[index] = sum(shape.material.color) * math.pi * shape.half_size[0] * shape.half_size[2]
    total = sum(map(math.sqrt, strengths.values()))
    return {index: math.sqrt(strength) / total for index, strength in strengths.items() if strength > 0}


def _light_slots(scene: Scene) -> int:
    return 1 + sum(map(_is_sampled, scene.shapes))


def _placement_text(shape: Shape, index: int, editable: bool) -> str:
    """The rows of its map, with a number for each entry that never changes, and its uniform for the rest."""
    x_deg, y_deg, z_deg = shape.rotation_deg
    # Any turn about y is a mix of these two, and a constant part.
    turn = sum(np.abs(_turn(1, y) @ _turn(2, z_deg) @ _turn(0, x_deg)) for y in ((0, 90) if shape.motion else (y_deg,)))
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
    values = {"SHAPE_COUNT": len(scene.shapes), "LIGHT_COUNT": _light_slots(scene), "TEST_SHAPES": tests}
    return "".join(f"#define {name} {value}\n" for name, value in values.items())


def camera_uniforms(camera: Camera, aspect: float) -> dict[str, Any]:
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
    return {"to_local": np.concatenate([to_local(shape, time_s) for shape in scene.shapes])}


def _shift_back(shape: Shape, time_s: float, earlier_s: float) -> NDArray[np.float64]:
    """The 3x4 map from a point on the shape to where it was, less where it is."""
    if shape.motion is None or time_s == earlier_s:
        return np.zeros((3, 4))
    now, earlier = (np.vstack([to_local(shape, when), (0, 0, 0, 1)]) for when in (time_s, earlier_s))
    return np.asarray(np.linalg.solve(earlier, now) - np.eye(4))[:3]


def motion_uniforms(scene: Scene, pose: Pose, earlier: Pose, aspect: float) -> dict[str, Any]:
    shifts = [_shift_back(shape, pose.time_s, earlier.time_s) for shape in scene.shapes]
    before = {f"earlier_{name}": value for name, value in camera_uniforms(earlier.camera, aspect).items()}
    return {"shift_back": np.concatenate(shifts), **camera_uniforms(pose.camera, aspect), **before}


def uniform_components(scene: Scene) -> int:
    """At most this many are needed by either program."""
    return 28 * len(scene.shapes) + 4 * _light_slots(scene) + 80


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

    sky = scene.sky
    spread = 1 - math.cos(math.radians(sky.sun_radius_deg))
    return {
        "details": details,
        "materials": materials,
        "lights": lights,
        "zenith": sky.zenith,
        "horizon": sky.horizon,
        "sun_axis": (*np.divide(sky.sun_direction, math.hypot(*sky.sun_direction)), spread),
        "sun_radiance": (*np.divide(sky.sun_irradiance, math.pi * spread * (2 - spread)), chances.get(_SUN, 0)),
        "bounces": scene.bounces,
        "indirect_limit": min(float(scene.indirect_limit), 1e20),
    }
