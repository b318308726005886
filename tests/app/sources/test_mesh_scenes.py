"""A mesh scene as a source: its automatic light, and its reloading."""

import time
from dataclasses import replace

import numpy as np
import pytest

from grainless.app.tracer.lighting import BUILT_IN_SKY, Lighting
from grainless.app.tracer.scene import Sky
from tests.app.sources.test_tracer import open_scene
from tests.support.gltf import Gltf, cube, flipped, glow, level_quad, material, png

pytestmark = pytest.mark.usefixtures("gl_context")


def brightness(source):
    source.samples_per_frame = 8
    return float(np.median(source.poll().array("color")))


def follow_until(source, condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        source.reload()
        source.follow_viewport()
        time.sleep(0.01)


@pytest.mark.parametrize("scale", [0.01, 1e4])
def test_a_closed_room_is_lit_from_the_eye_once_the_eye_is_inside(tmp_path, scale):
    with open_scene(Gltf().add(cube(), scale=[scale] * 3).write(tmp_path / "room.glb")) as source:
        assert brightness(source) > 0.1 and source.scene.eye_lamp == 0
        source.camera = replace(source.camera, distance=0.5 * scale)
        assert 0.2 < brightness(source) < 1
        source.set_lighting(Lighting(has_eye_lamp=False))
        assert brightness(source) == 0


@pytest.mark.parametrize(("half", "sky"), [(0.5, Sky()), (0.01, BUILT_IN_SKY)], ids=["lamp", "pilot light"])
def test_the_built_in_sky_serves_unless_the_file_lights_itself(tmp_path, half, sky):
    scene = Gltf().add(level_quad(1, cuts=4)).add(flipped(level_quad(half, 1)), glow(5))
    with open_scene(scene.write(tmp_path / "a.glb")) as source:
        assert source.scene.sky == sky


def test_a_save_of_any_of_its_files_reloads_a_scene_and_keeps_the_view(tmp_path):
    def save(scale):
        scene = Gltf()
        look = material(pbr={"baseColorTexture": scene.texture("paint.png")})
        return scene.add(level_quad(scale), look).write(tmp_path / "a.glb")

    def albedo():
        return source.poll().array("albedo").max(axis=(0, 1)).round().tolist()

    (paint := tmp_path / "paint.png").write_bytes(png([[(255, 0, 0)]]))
    with open_scene(save(1)) as source:
        source.camera = camera = source.camera.orbited(0.3, 0.1)
        paint.unlink()
        follow_until(source, lambda: source.problem)
        assert "paint.png is missing" in source.problem and albedo() == [1, 0, 0]
        paint.write_bytes(png([[(0, 255, 0)]]))
        follow_until(source, lambda: not source.problem)
        assert albedo() == [0, 1, 0]
        save(3)
        follow_until(source, lambda: source.outline().max() == 3)
        assert source.camera == camera and source.home_camera.distance > 2 * camera.distance


def test_a_save_of_a_toml_scene_builds_its_mesh_again_only_if_that_moved(tmp_path):
    Gltf().add(cube()).write(tmp_path / "box.glb")
    text = 'bounces = {}\nshapes = [{{ kind = "mesh", file = "box.glb", position = [0, {}, 0] }}]'
    (path := tmp_path / "a.toml").write_text(text.format(1, 0))
    with open_scene(path) as source:
        mesh = source.scene.mesh
        path.write_text(text.format(12, 0))
        follow_until(source, lambda: source.scene.bounces == 12)
        assert source.scene.mesh is mesh
        path.write_text(text.format(12, 5.5))
        follow_until(source, lambda: source.outline().max() == 6.5)
        Gltf().add(cube(), scale=[2, 2, 2]).write(tmp_path / "box.glb")
        follow_until(source, lambda: source.outline().max() == 7.5)


@pytest.mark.parametrize(("kind", "sky", "is_lamp_on"), [("point", BUILT_IN_SKY, False), ("directional", Sky(), True)])
def test_a_house_gets_light_only_on_the_side_that_its_own_lamp_misses(tmp_path, kind, sky, is_lamp_on):
    with open_scene(Gltf().add(cube()).lamp(kind, 1, [0, 0.7, 0]).write(tmp_path / "house.glb")) as source:
        source.camera = replace(source.camera, distance=0.5)
        assert brightness(source) > 0.1
        assert (source.scene.sky, source.scene.eye_lamp > 0) == (sky, is_lamp_on)
