"""Fly through a Mitsuba scene, denoised live. Needs `pip install mitsuba`. The status bar shows the controls."""

import argparse
import itertools

import drjit
import mitsuba as mi
import numpy as np

from grainless.app import Camera, Viewer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scene", nargs="?", help="a Mitsuba .xml file; without one, the Cornell box")
parser.add_argument("--variant", default="scalar_rgb", help="such as cuda_ad_rgb or llvm_ad_rgb")
parser.add_argument("--height", type=int, help="fixes the picture's height in pixels; by default it fills the window")
arguments = parser.parse_args()
# An older LLVM aborts the process at the first render.
if arguments.variant.startswith("llvm") and (drjit.detail.llvm_version() or (0,))[0] < 19:
    print(f"{arguments.variant} needs LLVM 19 or later, so scalar_rgb is used.")
    arguments.variant = "scalar_rgb"
try:
    mi.set_variant(arguments.variant)
    scene = mi.load_file(arguments.scene) if arguments.scene else mi.load_dict(mi.cornell_box())
except (AttributeError, ImportError, RuntimeError) as error:
    parser.exit(1, f"Mitsuba cannot load the scene with the variant {arguments.variant}: {error}\n")
# Mitsuba's cameras look along +z with x to the left; grainless's look along -z with x to the right.
HALF_TURN, own, seeds = np.diag([-1.0, 1.0, -1.0, 1.0]), scene.sensors()[0], itertools.count()
to_world = np.array(own.world_transform().matrix).reshape(4, 4) @ HALF_TURN
half_height = np.tan(np.radians(np.ravel(mi.traverse(own)["x_fov"])[0]) / 2) / np.divide(*own.film().size())
distance = np.linalg.norm(np.array(scene.bbox().center()).ravel() - to_world[:3, 3])
start = Camera.from_matrix(to_world, distance or 1, fov_deg=np.degrees(2 * np.arctan(half_height)))


def render(camera: Camera) -> dict[str, object]:
    width, height = (round(side * (arguments.height or viewer.size[1]) / viewer.size[1]) for side in viewer.size)
    # A wider pixel filter would smear the noise, and less of it could be removed.
    film = {"type": "hdrfilm", "width": width, "height": height, "rfilter": {"type": "box"}}
    lens = {"type": "perspective", "fov": camera.fov_deg, "fov_axis": "y", "film": film}
    lens |= {"near_clip": camera.distance / 1e4, "far_clip": camera.distance * 1e4}  # its depth starts at the first
    sensor = mi.load_dict(lens | {"to_world": mi.ScalarTransform4f((camera.to_world() @ HALF_TURN).tolist())})
    path = {"type": "path", "max_depth": bounces.value + 1, "hide_emitters": not lamps.value}
    aovs = mi.load_dict({"type": "aov", "aovs": "a:albedo,n:sh_normal,p:position,d:depth", "color": path})
    image = mi.render(scene, sensor=sensor, integrator=aovs, spp=1, seed=next(seeds))
    guides = {"albedo": image[..., -10:-7], "normal": image[..., -7:-4], "depth": image[..., -1]}
    return {"color": image[..., :3], **guides, "layers": {"position": image[..., -4:-1]}}


with Viewer(start, name="Mitsuba") as viewer:
    bounces, lamps = viewer.slider("Bounces", 6, low=1, high=12), viewer.checkbox("Show lamps", True)
    viewer.run(render, still=True)
