import json
import sys

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.measure.bench import oidn
from grainless.app.measure.bench.timing import difference

SMALL = ["bench", "--backend", "cpu", "--size", "64x48", "--rounds", "2"]


def test_json_has_each_quality_beside_oidn(capsys):
    assert run([*SMALL, "--json"]) == 0
    cases = {case["quality"]: case for case in json.loads(capsys.readouterr().out)["cases"]}
    assert list(cases) == ["realtime", "fast", "balanced", "high", "best"]
    assert cases["high"]["model"] == "rt_hdr_calb_cnrm_large"
    assert cases["realtime"]["oidn"]["quality"] == "fast"
    assert cases["realtime"]["oidn"]["max_relative_error"] > 1e-3
    for quality in ("fast", "balanced", "high"):
        case = cases[quality]
        assert case["oidn"]["max_relative_error"] <= 1e-3
        assert "dec_conv1a" in case["layers_ms"]
        assert case["floor"]["moved_bytes"] == 64 * 48 * 48


def test_it_runs_with_neither_oidn_nor_its_weights(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("GRAINLESS_CACHE", str(tmp_path))
    monkeypatch.setattr(oidn, "find_spec", lambda name: None)
    assert run(SMALL) == 0
    printed = capsys.readouterr()
    assert "OIDN is not installed" in printed.out
    assert "balanced is left out" in printed.err
    assert run([*SMALL, "--quality", "balanced"]) == 1


def test_an_oidn_that_does_not_load_costs_only_the_comparison(capsys, monkeypatch, tmp_path):
    (tmp_path / "mitsuba_oidn.py").write_text("raise ImportError('libatomic.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mitsuba_oidn", raising=False)
    assert run([*SMALL, "--quality", "realtime", "--no-overheads", "--json"]) == 0
    (case,) = json.loads(capsys.readouterr().out)["cases"]
    assert case["oidn"] is None and "libatomic" in case["notes"][0] and case["times"]["median_ms"] > 0


def test_the_difference_of_two_outputs():
    black, white = np.zeros((300, 2, 3), np.float32), np.ones((300, 2, 3), np.float32)
    assert difference(white, white) == (0, None)
    assert difference(white, black) == pytest.approx((100, 0), abs=1e-4)


def test_meshes_are_timed_beside_mitsuba(capsys, monkeypatch):
    monkeypatch.setattr("grainless.app.cli.bench_meshes.TRIANGLES", (2000,))
    assert run(["bench", "--meshes", "--size", "16x9", "--rounds", "1", "--json"]) == 0
    (case,) = json.loads(capsys.readouterr().out)["meshes"]
    assert 2000 <= case["triangles"] < 2400 and case["ratio_to_first"] == 1
    assert min(case.values()) > 0
