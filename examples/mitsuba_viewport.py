"""Fly through a Mitsuba scene, denoised live. Needs `pip install mitsuba`. Right-drag orbits; ? lists the keys."""

import argparse
import itertools

import mitsuba as mi
import numpy as np

from grainless.app import Camera, Viewer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scene", nargs="?", help="a Mitsuba .xml file; without one, the Cornell box")
parser.add_argument("--variant", default="scalar_rgb", help="such as cuda_ad_rgb or llvm_ad_rgb")
parser.add_argument("--height", type=int, default=256, help="of the picture, in pixels")
arguments = parser.parse_args()
mi.set_variant(arguments.variant)

scene = mi.load_file(arguments.scene) if arguments.scene else mi.load_dict(mi.cornell_box())
integrator = mi.load_dict({"type": "aov", "aovs": "albedo:albedo,normal:sh_normal", "color": {"type": "path"}})
own_sensor, seeds = scene.sensors()[0], itertools.count()
aspect = own_sensor.film().size().x / own_sensor.film().size().y
# A wider pixel filter would smear the noise, and less of it could be removed.
film = {"type": "hdrfilm", "width": round(arguments.height * aspect), "height": arguments.height}
film["rfilter"] = {"type": "box"}
# Mitsuba's cameras look along +z with x to the left; grainless's look along -z with x to the right.
HALF_TURN = np.diag([-1.0, 1.0, -1.0, 1.0])


def starting_camera() -> Camera:
    to_world = np.array(own_sensor.world_transform().matrix).reshape(4, 4) @ HALF_TURN
    distance = np.linalg.norm(np.array(scene.bbox().center()).ravel() - to_world[:3, 3])
    across = np.radians(np.ravel(mi.traverse(own_sensor)["x_fov"])[0])
    fov_deg = np.degrees(2 * np.arctan(np.tan(across / 2) / aspect))
    return Camera.from_matrix(to_world, distance or 1, fov_deg=fov_deg)


def render(camera: Camera) -> tuple[mi.TensorXf, ...]:
    to_world = mi.ScalarTransform4f((camera.to_world() @ HALF_TURN).tolist())
    lens = {"type": "perspective", "fov": camera.fov_deg, "fov_axis": "y", "to_world": to_world}
    sensor = mi.load_dict(lens | {"film": film})
    image = mi.render(scene, sensor=sensor, integrator=integrator, spp=1, seed=next(seeds))
    return image[..., :3], image[..., -6:-3], image[..., -3:]


with Viewer(starting_camera(), name="Mitsuba") as viewer:
    viewer.run(render, still=True)
