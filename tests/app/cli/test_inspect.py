import json
import os
import subprocess
import sys

import numpy as np

from grainless.app.cli.main import run
from tests.app.images.files import layered, named, speckle, write_exr, write_image


def test_json_gives_the_roles_layers_and_warnings(tmp_path, render, capsys):
    color = render.color.copy()
    color[0, 0] = np.nan
    path = write_exr(tmp_path / "a.exr", layered(render, color))
    assert run(["inspect", str(path), "--json", "--normal", "none"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["color"], report["albedo"], report["normal"]) == ("RGB", "albedo", None)
    assert report["layers"] == ["RGB", "albedo", "normal"]
    assert ["NaN" in warning for warning in report["warnings"]] == [True]
    assert np.isfinite(report["mean_brightness"])


def test_the_table_shows_odd_names_as_text(tmp_path, capsys):
    path = write_exr(tmp_path / "渲染.exr", named("", speckle()) | named("\x1b[2J{0}", speckle()), data=(4, 5))
    assert run(["inspect", str(path)]) == 0
    out = capsys.readouterr().out
    assert "渲染.exr: 16x12 EXR, hdr" in out and "16x12 at 4, 5" in out
    assert r"\x1b[2J{0}" in out and "\x1b" not in out


def test_a_bad_file_gets_one_line(tmp_path, capsys):
    (tmp_path / "a.exr").write_text("rubbish")
    assert run(["inspect", str(tmp_path / "a.exr"), "--json"]) == 1
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 1 and "a.exr is not an image" in err


def test_a_pipe_in_a_legacy_code_page_takes_any_name(tmp_path):
    path = write_image(tmp_path / "渲染.exr", speckle())
    command = [sys.executable, "-m", "grainless.app.cli.main", "inspect", path]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert done.returncode == 0 and rb"\u6e32\u67d3.exr" in done.stdout
