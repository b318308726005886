"""Streams a small NumPy renderer into grainless, with albedo and normal guides.

grainless --listen 14158
python examples/stream_to_grainless.py      # needs numpy and tevclient
"""

import argparse

import numpy as np
import tevclient

CHANNELS = ["R", "G", "B", "albedo.R", "albedo.G", "albedo.B", "normal.X", "normal.Y", "normal.Z"]
CENTRES = np.array([[0, -1001, 5], [-2.1, 0, 6], [0, 0, 5], [1.7, -0.4, 4.4]])
RADII = np.array([1000, 1, 1, 0.6])
ALBEDOS = np.array([[0.7, 0.7, 0.7], [0.8, 0.2, 0.15], [0.85, 0.8, 0.7], [0.15, 0.35, 0.8]])
SUN = np.array([0.6, 0.7, -0.39])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def sky(directions):
    return np.where((directions @ SUN > 0.9)[:, None], [4.5, 4.0, 3.2], [0.2, 0.3, 0.45])


def trace(origins, directions):
    """For each ray: whether it hits a sphere, and the point, normal and albedo there."""
    to_centres = CENTRES - origins[:, None]
    along = (to_centres * directions[:, None]).sum(axis=2)
    half_chord_squared = along**2 - (to_centres**2).sum(axis=2) + RADII**2
    distances = along - np.sqrt(np.abs(half_chord_squared))
    distances[(half_chord_squared < 0) | (distances < 1e-4)] = 1e9
    sphere, distance = distances.argmin(axis=1), distances.min(axis=1, keepdims=True)
    points = origins + distance * directions
    return distance < 1e9, points, unit(points - CENTRES[sphere]), ALBEDOS[sphere]


def render_sample(width, height, random):
    """One path a pixel, as (height, width, 9) in the order of CHANNELS."""
    y, x = np.mgrid[:height, :width] + random.random((2, height, width))
    directions = unit(np.stack([x - width / 2, height / 2 - y, np.full_like(x, 0.8 * width)], axis=2).reshape(-1, 3))
    origins, color, throughput = np.zeros_like(directions), np.zeros_like(directions), np.ones_like(directions)
    for bounce in range(4):
        hit, origins, normal, albedo = trace(origins, directions)
        if bounce == 0:
            guides = [np.where(hit, albedo, sky(directions).clip(max=1)), normal * hit]
        color += throughput * sky(directions) * ~hit
        throughput *= albedo * hit
        directions = unit(normal + unit(random.normal(size=normal.shape)))
    return np.hstack([color, *guides]).reshape(height, width, len(CHANNELS))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=14158)
    parser.add_argument("--size", type=int, nargs=2, default=(480, 270), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--samples", type=int, default=64)
    arguments = parser.parse_args()

    random, total = np.random.default_rng(0), 0
    try:
        with tevclient.Ipc("127.0.0.1", arguments.port) as viewer:
            viewer.create_image("spheres", *arguments.size, CHANNELS)
            for samples in range(1, arguments.samples + 1):
                total += render_sample(*arguments.size, random)
                viewer.update_image("spheres", total / samples, CHANNELS)
    except ConnectionError:
        raise SystemExit(f"no viewer on port {arguments.port}; run `grainless --listen {arguments.port}`") from None


if __name__ == "__main__":
    main()
