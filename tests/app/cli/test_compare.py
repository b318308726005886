import json

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.images.writer import write_png
from tests.app.sources.helpers import write_flat


def compare(capsys, *paths):
    assert run(["compare", *map(str, paths), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_linear_and_encoded_files_meet_as_display_values(tmp_path, capsys):
    write_png(tmp_path / "grey.png", np.full((16, 24, 3), 153, np.uint8))
    result = compare(capsys, write_flat(tmp_path / "bright.exr", 7), tmp_path / "grey.png")
    assert result["psnr"] == pytest.approx(-20 * np.log10(1 - 0.6)) and 0.1 < result["flip"] < 1
    assert run(["compare", str(tmp_path / "bright.exr"), str(tmp_path / "grey.png")]) == 0
    assert capsys.readouterr().out == f"PSNR  7.96 dB\nFLIP  {result['flip']:.4f}\n"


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
    (line,) = capsys.readouterr().err.splitlines()
    assert "24x16" in line and "8x8" in line


@pytest.mark.parametrize(
    ("scene", "psnr"), [("cycles_room", 17.35), ("cycles_bridge", 20.62), ("mitsuba_glass", 18.66)]
)
def test_real_renders(shared, capsys, scene, psnr):
    folder = shared / "renders" / scene
    assert compare(capsys, folder / "noisy.exr", folder / "reference.exr")["psnr"] == pytest.approx(psnr, abs=0.006)
