"""Mesh scenes in the viewer: opening them, and their part of the Source panel."""

import threading

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.images.reader import read_picture
from grainless.app.tracer import placing
from tests.app.viewer.driver import flat, write_exr
from tests.support.gltf import Gltf, cube, material


def lone_cube(path, color=(1, 1, 1, 1), **node):
    return Gltf().add(cube(), material(color), **node).write(path)


def shows(app, name):
    return app.until(lambda: app.state.frame and app.state.frame.name == name)


def test_a_drop_loads_behind_the_last_scene_and_a_bad_one_leaves_it(start, tmp_path, monkeypatch):
    may_go_on, build = threading.Event(), placing.build_mesh
    monkeypatch.setattr(placing, "build_mesh", lambda *given, **named: may_go_on.wait(60) and build(*given, **named))
    app, scene = start(), Gltf().add(cube())
    scene.json["animations"] = [{}]
    (data := tmp_path / "box.bin").write_bytes(scene.data)
    app.drop(scene.write(tmp_path / "box %d.gltf", data.name), data)
    app.frames(2)
    assert app.state.frame.name == "studio" and "box %d.gltf: reading" in app.text
    may_go_on.set()
    shows(app, "box %d.gltf")
    assert app.reports == ["box %d.gltf is shown without animation"] and "reading" not in app.text

    (cut := tmp_path / "cut.glb").write_bytes(lone_cube(cut).read_bytes()[:-9])
    app.drop(cut)
    assert "cut.glb: it is cut short" in app.until(lambda: app.reports[1:])[0]
    app.frames(2)
    assert app.state.frame.name == "box %d.gltf" and len(app.state.images.open) == 1


def test_the_source_panel_sets_the_up_axis_and_the_sky(start, tmp_path):
    app = start(lone_cube(tmp_path / "box.glb"), window=(1280, 880))
    shows(app, "box.glb")
    source = app.state.images.selected.source
    app.click("Source")
    assert "automatic (built-in)" in app.text and "12 triangles" in app.text
    app.choose("up axis", "z")
    assert source.camera.up == (0, 0, 1) and source.scene.up_axis == "z"
    app.choose("sky", "Open a file…")
    app.enter_path(write_exr(tmp_path / "dusk.exr", flat(0.25, 8, 16)))
    app.until(lambda: source.scene.environment)
    app.click("sky strength", 0.7)
    app.click("sky rotation", 0.2)
    assert source.scene.sky_strength > 2 and source.scene.sky_rotation_deg < -45
    app.until(lambda: app.state.frame.color[0, 0, 0] == pytest.approx(0.25 * source.scene.sky_strength))
    # The sky outlives its scene, and the up axis does not.
    app.drop(lone_cube(tmp_path / "next.glb"))
    shows(app, "next.glb")
    scene = app.state.images.selected.source.scene
    assert (scene.environment.name, scene.up_axis) == ("dusk.exr", "y")


def test_a_run_of_a_mesh_repeats_and_is_recorded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sky = write_exr(tmp_path / "sky.exr", np.random.default_rng(0).random((8, 16, 3), np.float32))
    flags = [
        "--headless",
        "--sky",
        sky,
        "--size",
        "48x32",
        "--frames",
        "3",
        "--camera-path",
        "orbit",
        "--backend",
        "cpu",
    ]
    for name, how in (("a", []), ("b", ["--scene"])):
        outputs = ["--save-frames", f"{name}.#.exr", "--record", f"{name}.csv"]
        assert run([*how, *map(str, (lone_cube(tmp_path / "box.glb"), *flags, *outputs))]) == 0
    first, last, again = (read_picture(tmp_path / name).color for name in ("a.1.exr", "a.3.exr", "b.3.exr"))
    assert np.array_equal(last, again) and not np.array_equal(first, last)
    assert "box.glb" in (tmp_path / "a.json").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["cut.ply"], "cut short"), (["--scene", "gone.obj"], "missing"), (["--sky", "square.exr"], "twice as wide")],
)
def test_an_unattended_run_ends_with_the_cause(tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.ply").write_text("ply")
    write_exr(tmp_path / "square.exr", flat(1, 8, 8))
    assert run([*flags, "--headless"]) == 1
    assert message in capsys.readouterr().err
