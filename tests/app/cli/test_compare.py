import json

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.images.reader import read_picture
from grainless.app.images.writer import write_pixels
from grainless.app.measure.quality.flip import flip_missing
from grainless.gpu.transfer import srgb_encode
from tests.app.images.files import named, part, write_parts
from tests.app.sources.helpers import write_flat

needs_flip = pytest.mark.skipif(bool(flip_missing()), reason="FLIP has no wheel here")


def compare(capsys, *paths):
    assert run(["compare", *map(str, paths), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@needs_flip
def test_linear_and_encoded_files_meet_as_display_values(tmp_path, capsys):
    write_pixels(tmp_path / "grey.png", np.full((16, 24, 3), 153, np.uint8))
    result = compare(capsys, write_flat(tmp_path / "bright.exr", 7), tmp_path / "grey.png")
    assert result["psnr"] == pytest.approx(-20 * np.log10(1 - 0.6)) and 0.1 < result["flip"] < 1
    assert run(["compare", str(tmp_path / "bright.exr"), str(tmp_path / "grey.png")]) == 0
    assert capsys.readouterr().out.startswith(f"PSNR  7.96 dB\nFLIP  {result['flip']:.4f}\n")


def test_one_colour_in_two_sets_of_primaries_is_no_error(tmp_path, capsys):
    green, green_in_ap1 = (0.05, 0.5, 0.1), (0.2051, 0.4631, 0.1428)
    for name, color, space in (("a.exr", green, "lin_rec709_scene"), ("b.exr", green_in_ap1, "lin_ap1_scene")):
        spec, pixels = part(named("", np.full((16, 24, 3), color, np.float32)))
        spec.attribute("colorInteropID", space)
        write_parts(tmp_path / name, (spec, pixels))
    assert compare(capsys, tmp_path / "a.exr", tmp_path / "b.exr")["psnr"] > 55


@needs_flip
def test_identical_images(tmp_path, capsys):
    path = write_flat(tmp_path / "a.exr", 0.5)
    assert {"psnr": None, "flip": 0}.items() <= compare(capsys, path, path).items()


def test_nan_is_counted_and_never_reaches_the_figures(tmp_path, capsys):
    assert run(["compare", str(write_flat(tmp_path / "a.exr", np.nan)), str(write_flat(tmp_path / "b.exr", 1))]) == 0
    out, err = capsys.readouterr()
    assert "0.00 dB" in out and "nan" not in out and "384 of its pixels" in err


def test_different_sizes_are_refused(tmp_path, capsys):
    paths = write_flat(tmp_path / "a.exr", 1), write_flat(tmp_path / "b.exr", 1, size=(8, 8))
    assert run(["compare", *map(str, paths)]) == 1
    (line,) = (line for line in capsys.readouterr().err.splitlines() if "FLIP is left out" not in line)
    assert "24x16" in line and "8x8" in line


@pytest.mark.parametrize(
    ("scene", "psnr"), [("cycles_room", 17.35), ("cycles_bridge", 20.62), ("mitsuba_glass", 18.66)]
)
def test_real_renders(shared, capsys, scene, psnr):
    folder = shared / "renders" / scene
    assert compare(capsys, folder / "noisy.exr", folder / "reference.exr")["psnr"] == pytest.approx(psnr, abs=0.006)


@needs_flip
def test_highlights_that_differ_tenfold_are_not_identical(tmp_path, capsys):
    paths = write_flat(tmp_path / "a.exr", 20), write_flat(tmp_path / "b.exr", 2)
    result = compare(capsys, *paths)
    assert (result["psnr"], result["flip"], result["identical"]) == (None, 0, False)
    assert result["rel_mse"] == pytest.approx(18**2 / 4.01) and result["hdr_flip"] > 0.1
    assert run(["compare", *map(str, paths)]) == 0
    assert "identical" not in capsys.readouterr().out


@pytest.fixture
def shots(tmp_path):
    for folder, values in (("a", {1: 0.5, 2: 0.3, 3: 0.45, 4: 0.5}), ("b", {1: 0.4, 2: 0.4, 3: 0.4, 9: 0.4})):
        (tmp_path / folder).mkdir()
        for number, value in values.items():
            write_flat(tmp_path / folder / f"{folder}.{number:04}.exr", value)
    return tmp_path / "a", tmp_path / "b" / "b.####.exr"


def test_sequences_are_paired_by_number_and_their_flicker_is_measured(shots, capsys):
    result, errors = compare(capsys, *shots), srgb_encode(np.float32([0.5, 0.3, 0.45])) - srgb_encode(np.float32(0.4))
    each = -20 * np.log10(np.abs(errors))
    assert [frame["psnr"] for frame in result["frames"]] == pytest.approx(each, abs=1e-3)
    assert result["psnr"] == pytest.approx(each.mean(), abs=1e-3) and result["worst"] == "a.0002.exr"
    assert result["tpsnr"] == pytest.approx(-10 * np.log10(np.mean(np.diff(errors) ** 2)), abs=1e-3)
    assert run(["compare", *map(str, shots)]) == 0
    out, err = capsys.readouterr()
    assert "worst: a.0002.exr" in out and "mean" in out and "(4)" in err and "(9)" in err


@needs_flip
def test_the_error_map_holds_each_pixels_flip_and_never_replaces_an_input(shots, tmp_path, capsys):
    result = compare(capsys, *shots, "--error-map", tmp_path / "error.##.exr")
    assert read_picture(tmp_path / "error.02.exr").color.mean() == pytest.approx(result["frames"][1]["flip"], rel=1e-4)
    image = shots[0] / "a.0001.exr"
    compare(capsys, image, shots[0] / "a.0002.exr", "--error-map", tmp_path / "error.png")
    assert np.ptp(read_picture(tmp_path / "error.png").color[0, 0]) > 0.1
    assert run(["compare", str(image), str(image), "--error-map", str(image)]) == 1
    assert run(["compare", *map(str, shots), "--error-map", str(tmp_path / "one.png")]) == 2
