import csv
import inspect
import json
import os
import shutil
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from grainless.app import Camera, Viewer
from grainless.app.cli.main import run
from grainless.app.measure.records.reader import read_record
from grainless.app.tracer.camera_path import load_camera_path
from grainless.app.tracer.catalogue import load_scene
from grainless.gpu import Denoiser, GrainlessError
from tests.released.surface import find_command, parameters_of, printed_keys
from tests.support.oracle import FP32_TOLERANCE, relative_error

HERE = Path(__file__).parent
SURFACE = json.loads((HERE / "surface.json").read_text())
CHOICES = [
    (command, flag, value)
    for command, flags in SURFACE["choices"].items()
    for flag, values in flags.items()
    for value in values
]


@pytest.mark.parametrize("command", SURFACE["commands"])
def test_a_command_keeps_its_flags_and_asks_for_no_more(command):
    released, now = SURFACE["commands"][command], parameters_of(find_command(command))
    # What was required may now be left out.
    assert {name: now[name] | {"required": old["required"]} for name, old in released.items()} == released
    assert not [name for name in now if now[name]["required"] and not released.get(name, {}).get("required")]


def test_a_flag_keeps_its_choices():
    for command, flag, value in CHOICES:
        option = next(option for option in find_command(command).params if flag in option.opts)
        assert option.type.convert(value, option, None) == value


@pytest.mark.parametrize("command", SURFACE["json"])
def test_json_keeps_its_keys(command):
    assert set(SURFACE["json"][command]) - printed_keys(command) == set()


@pytest.mark.parametrize("name", SURFACE["python"])
def test_a_function_keeps_its_arguments_and_asks_for_no_more(name):
    function = attrgetter(name)(SimpleNamespace(Camera=Camera, Denoiser=Denoiser, Viewer=Viewer))
    released, now = SURFACE["python"][name], dict(inspect.signature(function).parameters)
    now.pop("self", None)
    positional = [key for key, each in now.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
    assert positional[: len(released["positional"])] == released["positional"]
    assert {key: repr(now[key].default) for key in released["defaults"]} == released["defaults"]
    required = {key for key, each in now.items() if each.default is each.empty and each.kind is not each.VAR_KEYWORD}
    assert required <= set(released["positional"])


def test_the_viewer_and_the_camera_keep_their_attributes():
    camera = Camera.look_at((0, 0, 2), (0, 0, 0), (0, 1, 0), fov_deg=20, lens_radius=0.1)
    assert Camera.from_matrix(camera.to_world(), 2, fov_deg=20, lens_radius=0.1) == camera
    assert camera.eye == pytest.approx((0, 0, 2))
    with Viewer(headless=True, backend="cpu") as viewer:
        viewer.camera = camera
        assert viewer.is_open and viewer.camera == camera
    assert not viewer.is_open


def test_the_denoiser_keeps_its_attributes_and_errors(render, tmp_path):
    with Denoiser(quality="fast", backend="cpu") as denoiser:
        denoiser(render.color[:16, :16])
        assert (denoiser.model, denoiser.backend, denoiser.notices) == ("rt_hdr_small", "cpu", [])
        assert denoiser.device_name
        denoiser.history().reset()
        assert denoiser.timings["enc_conv0"] > 0
        with pytest.raises(ValueError, match="kind"):
            denoiser(render.color, kind="depth")
        with pytest.raises(TypeError):
            denoiser("a picture")
    with pytest.raises(GrainlessError):
        Denoiser(weights=tmp_path / "absent.tza")


def test_stored_weights_give_the_stored_result(render):
    with Denoiser(quality="realtime", backend="cpu", weights=HERE / "trained.tza") as denoiser:
        result = denoiser(*render.crop(32, 48)[:3])
        assert denoiser.notices == []
    assert relative_error(result, np.load(HERE / "trained-result.npy")) <= FP32_TOLERANCE


def assert_holds(now, stored):
    """Later releases may add fields."""
    if isinstance(stored, dict):
        for key in stored:
            assert_holds(getattr(now, key), stored[key])
    elif isinstance(stored, list):
        for pair in zip(now, stored, strict=True):
            assert_holds(*pair)
    else:
        assert now == pytest.approx(stored)


def test_a_stored_scene_and_camera_path_are_read_as_they_were():
    stored = json.loads((HERE / "toml-as-read.json").read_text())
    path = load_camera_path(HERE / "flight.camera.toml", Camera())
    assert_holds(load_scene(HERE / "scene.toml"), stored["scene"])
    assert_holds([path.at(index) for index in range(path.frames)], stored["cameras"])


def test_a_stored_record_opens_whole():
    record = read_record(HERE / "record.csv")
    table = np.genfromtxt(HERE / "record.csv", delimiter=",", names=True)
    read = {f"{name}_ms": column for name, column in (record.stage_ms | record.layer_ms).items()}
    for name in table.dtype.names[4:]:
        np.testing.assert_array_equal(read[name], table[name])
    np.testing.assert_array_equal(record.time_s, table["time_s"])
    assert (record.sizes, record.warnings) == (((64, 48),), ())
    assert record.details == json.loads((HERE / "record.json").read_text())
    assert run(["stats", str(HERE / "record.csv")]) == 0


def test_a_stored_record_opens_with_its_side_file(tmp_path):
    record = read_record(HERE / "with-side-file.csv")
    with (HERE / "with-side-file.extra.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    read = {f"{name}_ms": column for name, column in record.stage_ms.items()}
    read |= {f"{name}_memory_mb": column for name, column in record.memory_mb.items()}
    read |= {f"{name}_start_s": column for name, column in record.start_s.items()}
    for name in list(rows[0])[2:]:
        if name.endswith(("_ms", "_mb", "_s")):
            np.testing.assert_array_equal(read[name], [float(row[name] or "nan") for row in rows])
    assert list(record.warm_up) == [row["warm_up"] for row in rows] and record.warm_up[0] == "start-up"
    assert record.warnings == () and len(record.layer_ms) == 17
    for suffix in ("csv", "json"):
        shutil.copy(HERE / f"with-side-file.{suffix}", tmp_path)
    assert "extra.tsv is missing" in read_record(tmp_path / "with-side-file.csv").warnings[0]


@pytest.mark.parametrize("suffix", ["exr", "hdr", "png", "tif", "jpg"])
@pytest.mark.parametrize("fault", [None, "cut", "older", "--quality balanced", "--albedo none"])
def test_a_stored_output_is_done_if_whole_and_of_that_model_and_newer_than_its_input(tmp_path, suffix, fault):
    source, output = (Path(shutil.copy(HERE / "outputs" / name, tmp_path)) for name in ("noisy.exr", f"clean.{suffix}"))
    stored = output.read_bytes()[: -20 if fault == "cut" else None]
    output.write_bytes(stored)
    os.utime(source, (0, output.stat().st_mtime + (10 if fault == "older" else -10)))
    flags = ["--quality", "fast", *(fault.split() if fault and fault.startswith("--") else ())]
    assert run(["denoise", str(source), "-o", str(output), "--skip-existing", "--backend", "cpu", *flags]) == 0
    assert (output.read_bytes() == stored) == (fault is None)
