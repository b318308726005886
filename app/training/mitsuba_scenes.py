"""Random scenes rendered by Mitsuba: meshes, bump maps, thin rods, rough glass, and its own pixel filters."""

from typing import Any

import mitsuba as mi
import numpy as np
from numpy.random import Generator

from ...gpu.transfer import Image
from .passes import SamplePlan
from .patterns import fractal_noise, light_color, log_uniform, pattern, surface_color, texture

Plugin = dict[str, Any]

# In Mitsuba's scalar variant a sample costs five times as much with guides, so later passes borrow the first ones'.
_GUIDED_SAMPLES = 200_000


def _rgb(values: Any) -> Plugin:
    return {"type": "rgb", "value": [float(value) for value in values]}


def _place(position: Any, scale: Any = 1.0, axis: Any = (0, 1, 0), degrees: float = 0.0) -> Any:
    position, scale, axis = (np.broadcast_to(part, 3).astype(float).tolist() for part in (position, scale, axis))
    return mi.ScalarTransform4f().translate(position).rotate(axis, degrees).scale(scale)


def _direction(rng: Generator) -> Any:
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def _bitmap(rng: Generator, pixels: Image, repeats: float) -> Plugin:
    to_uv = mi.ScalarTransform3f().scale([repeats * log_uniform(rng, 0.4, 3)] * 2)
    return {"type": "bitmap", "bitmap": mi.Bitmap(np.ascontiguousarray(pixels)), "raw": True, "to_uv": to_uv}


def _material(rng: Generator, repeats: float = 1.0, is_wall: bool = False) -> Plugin:
    color = _bitmap(rng, texture(rng, 128), repeats) if rng.random() < 0.45 else _rgb(surface_color(rng))
    alpha = log_uniform(rng, 0.02, 0.5)
    metal = str(rng.choice(["Au", "Cu", "Al", "Ag", "Cr"]))
    kinds: list[Plugin] = [
        {"type": "diffuse", "reflectance": color},
        {"type": "principled", "base_color": color, "roughness": rng.uniform(0.08, 0.7)},
        {"type": "plastic", "diffuse_reflectance": color},
        {"type": "principled", "base_color": color, "roughness": alpha**0.5, "metallic": 1.0},
        {"type": "roughconductor", "material": metal, "alpha": alpha, "distribution": "ggx"},
        {"type": "conductor", "material": metal},
        {"type": "dielectric", "int_ior": rng.uniform(1.3, 1.8)},
        {"type": "roughdielectric", "alpha": alpha / 2, "distribution": "ggx"},
    ]
    shares = [58, 27, 6, 4, 4, 1, 0, 0] if is_wall else [26, 14, 6, 7, 15, 8, 19, 5]
    chosen = kinds[rng.choice(len(kinds), p=np.divide(shares, 100))]
    if "dielectric" in chosen["type"]:
        return chosen
    if rng.random() < 0.15:
        height = _bitmap(rng, pattern(rng, 128)[..., None], repeats)
        chosen = {"type": "bumpmap", "height": height, "bsdf": chosen, "scale": log_uniform(rng, 0.003, 0.04)}
    return {"type": "twosided", "bsdf": chosen}


def _blob(rng: Generator, to_world: Any, material: Plugin) -> Any:
    """A dented sphere or torus, smooth or faceted."""
    steps = int(rng.choice([7, 16, 40]))
    v, u = np.mgrid[: steps + 1, : steps + 1] / steps
    dents = np.pad(fractal_noise(rng, steps, 3.0), (0, 1), "wrap") * rng.uniform(0, 0.2)
    if rng.random() < 0.4:
        tube = rng.uniform(0.08, 0.4) * (1 + dents)
        ring, height = 0.8 + tube * np.sin(2 * np.pi * v), tube * np.cos(2 * np.pi * v)
    else:
        angle = np.pi * (0.002 + 0.996 * v)
        radius = 1 + dents * np.sin(angle)
        ring, height = radius * np.sin(angle), radius * np.cos(angle)
    points = np.stack([ring * np.cos(2 * np.pi * u), height, ring * np.sin(2 * np.pi * u), np.ones_like(u)], -1)
    corner = (np.arange(steps)[:, None] * (steps + 1) + np.arange(steps)).reshape(-1, 1)
    faces = corner + np.array([0, 1, steps + 1, 1, steps + 2, steps + 1])
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(material)
    mesh = mi.Mesh("blob", u.size, 2 * steps**2, properties, has_vertex_normals=steps > 7, has_vertex_texcoords=True)
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = (points @ np.array(to_world.matrix).T)[..., :3].astype(np.float32).ravel()
    buffers["vertex_texcoords"] = np.stack([u, v], -1).astype(np.float32).ravel()
    buffers["faces"] = faces.astype(np.uint32).ravel()
    buffers.update()
    return mesh


def _object(rng: Generator) -> list[Any]:
    size = log_uniform(rng, 0.2, 0.8)
    position = rng.uniform(-1.8, 1.8, 3)
    position[1] = size if rng.random() < 0.65 else rng.uniform(0.2, 2.2)
    axis = (0, 1, 0) if rng.random() < 0.6 else _direction(rng)
    degrees, material, kind = rng.uniform(0, 360), _material(rng), rng.random()
    if kind < 0.22:
        return [{"type": "sphere", "to_world": _place(position, size), "bsdf": material}]
    if kind < 0.45:
        extent = size * np.array([log_uniform(rng, 0.1, 1.8), 1, log_uniform(rng, 0.5, 1.8)])
        return [{"type": "cube", "to_world": _place(position, extent, axis, degrees), "bsdf": material}]
    if kind < 0.72:
        return [_blob(rng, _place(position, size, axis, degrees), material)]
    shared = mi.load_dict(material)
    if kind < 0.9:
        along = (np.array([0, 1, 0]) if rng.random() < 0.5 else _direction(rng)) * rng.uniform(0.5, 2)
        step, scatter = _direction(rng) * rng.uniform(0.08, 0.4), rng.choice([0, 0, 0.3])
        rod = {"type": "cylinder", "radius": log_uniform(rng, 0.005, 0.08), "bsdf": shared}
        centers = [position + step * (index - 5) for index in range(rng.integers(2, 16))]
        return [
            {**rod, "p0": (center - along).tolist(), "p1": (center + along + rng.normal(0, scatter, 3)).tolist()}
            for center in centers
        ]
    shape, grain = str(rng.choice(["cube", "sphere", "disk"])), size * rng.uniform(0.08, 0.25)
    places = [_place(position + rng.normal(0, size, 3), grain, _direction(rng), degrees) for _ in range(20)]
    return [{"type": shape, "to_world": place, "bsdf": shared} for place in places]


def _lamp(rng: Generator, power: float, is_low: bool) -> Plugin:
    position = [rng.uniform(-3, 3), rng.uniform(0.2, 2.2) if is_low else rng.uniform(2.4, 3.4), rng.uniform(-3, 3)]
    color, kind = light_color(rng) * power, rng.random()
    if kind < 0.1:
        return {"type": "point", "position": position, "intensity": _rgb(color)}
    if kind < 0.5 or is_low:
        radius = log_uniform(rng, 0.03, 0.35)
        emitter = {"type": "area", "radiance": _rgb(color / (np.pi * radius**2))}
        return {"type": "sphere", "to_world": _place(position, radius), "emitter": emitter}
    half = [log_uniform(rng, 0.08, 1.1), log_uniform(rng, 0.15, 1.1), 1.0]
    target = (position + _direction(rng)).tolist() if rng.random() < 0.2 else rng.normal(0, 0.7, 3).tolist()
    to_world = mi.ScalarTransform4f().look_at(position, target, [0.1, 0.2, 1]).scale(half)
    emitter = {"type": "area", "radiance": _rgb(color / (2 * half[0] * half[1]))}
    return {"type": "rectangle", "to_world": to_world, "emitter": emitter}


def _sky(rng: Generator) -> Plugin:
    level = log_uniform(rng, 0.03, 1.5)
    if rng.random() < 0.45:
        return {"type": "constant", "radiance": _rgb(light_color(rng) * level)}
    blend = np.linspace(0, 1, 64)[:, None, None]
    clouds = np.exp(fractal_noise(rng, 64, 2.2) * rng.uniform(0, 1))[..., None]
    pixels = (light_color(rng) * (1 - blend) + light_color(rng) * blend) * clouds * level
    if rng.random() < 0.6:
        pixels[rng.integers(6, 28), rng.integers(64)] += light_color(rng) * log_uniform(rng, 50, 1200)
    return {"type": "envmap", "bitmap": mi.Bitmap(pixels.astype(np.float32))}


def _surroundings(rng: Generator) -> list[Plugin]:
    is_room = rng.random() < 0.5
    extent = 4.5 if is_room else log_uniform(rng, 3, 30)
    walls = [_place((0, 0, 0), extent, (1, 0, 0), -90)]
    if is_room:
        walls += [_place((0, 3.6, 0), 4.5, (1, 0, 0), 90)]
        walls += [_place((0, 0, 0), degrees=90 * side) @ _place((0, 0, -4.5), 4.5) for side in range(4)]
    is_open = not is_room or rng.random() < 0.5
    if is_room and is_open:
        del walls[rng.integers(1, 6)]
    parts = [{"type": "rectangle", "to_world": wall, "bsdf": _material(rng, extent / 2, True)} for wall in walls]
    has_sky = is_open and rng.random() < 0.7
    parts += [_sky(rng)] * has_sky
    parts += [_lamp(rng, log_uniform(rng, 3, 25), False) for _ in range(rng.integers(not has_sky, 3))]
    if rng.random() < 0.4:
        parts += [_lamp(rng, log_uniform(rng, 0.1, 3), True) for _ in range(rng.integers(1, 10))]
    return parts


def _sensor(rng: Generator, size_px: int, pixel_filter: str) -> Plugin:
    yaw, distance = rng.uniform(0, 2 * np.pi), rng.uniform(3.6, 4.4)
    origin = [distance * np.sin(yaw), rng.uniform(0.4, 2.8), distance * np.cos(yaw)]
    target = [rng.normal(0, 0.7), rng.uniform(0.2, 1.4), rng.normal(0, 0.7)]
    sensor = {
        "type": "perspective",
        "fov": rng.uniform(28, 70) * (size_px / 128) ** 0.5,
        "to_world": mi.ScalarTransform4f().look_at(origin, target, [0, 1, 0]),
        "film": {"type": "hdrfilm", "width": size_px, "height": size_px, "rfilter": {"type": pixel_filter}},
        "sampler": {"type": "independent" if rng.random() < 0.8 else "multijitter"},
    }
    if rng.random() < 0.3:
        lens = {"aperture_radius": log_uniform(rng, 0.02, 0.15), "focus_distance": distance * rng.uniform(0.6, 1.1)}
        sensor |= {"type": "thinlens", **lens}
    return sensor


def render_passes(rng: Generator, plan: SamplePlan) -> Image:
    """(passes, H, W, 9): colour, albedo and normal."""
    mi.set_variant("scalar_rgb")
    mi.set_log_level(mi.LogLevel.Error)
    parts = _surroundings(rng) + [part for _ in range(rng.integers(6, 18)) for part in _object(rng)]
    path = {"type": "path", "max_depth": int(rng.integers(4, 9)), "rr_depth": 4}
    pixel_filter = str(rng.choice(["box", "gaussian", "tent"], p=[0.7, 0.27, 0.03]))
    description = {
        "type": "scene",
        "sensor": _sensor(rng, plan.size_px, pixel_filter),
        **{f"part{index}": part for index, part in enumerate(parts)},
    }
    scene = mi.load_dict(description, parallel=False)
    plain = mi.load_dict(path)
    guided = mi.load_dict({"type": "aov", "aovs": "albedo:albedo,normal:sh_normal", "path": path})
    guided_passes = int((np.cumsum(plan.pass_samples) * plan.size_px**2 <= _GUIDED_SAMPLES).sum())
    passes = np.zeros((len(plan.pass_samples), plan.size_px, plan.size_px, 9), np.float32)
    for index, samples in enumerate(plan.pass_samples):
        integrator = guided if index < guided_passes else plain
        mi.render(scene, integrator=integrator, spp=samples, seed=int(rng.integers(1 << 20)))
        layers = dict(scene.sensors()[0].film().bitmap().split())
        passes[index, ..., :3] = np.array(layers["<root>"])[..., :3]
        if integrator is guided:
            passes[index, ..., 3:] = np.dstack([np.array(layers[name]) for name in ("albedo", "normal")])
    guides = np.average(passes[:guided_passes, ..., 3:], axis=0, weights=plan.pass_samples[:guided_passes])
    passes[guided_passes:, ..., 3:] = guides
    return passes
