"""The GPU script, as far as it goes with no GPU."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[3] / "scripts" / "card-report"


def test_with_no_gpu_every_part_runs_and_none_passes_for_one(cuda_extra, tmp_path):
    report, hidden = tmp_path / "report.md", os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}
    done = subprocess.run([sys.executable, SCRIPT, "-o", report], env=hidden, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    verdicts = dict(re.findall(r"^(.*): (passed|FAILED|skipped)", done.stdout, re.MULTILINE))
    optional = [verdicts.pop(title) for title in ("PyTorch tensors", "Race check")]
    assert list(verdicts.values()) == ["passed"] * 2 + ["FAILED"] * 11 and "passed" not in optional
    for section in report.read_text(encoding="utf-8").split("\n## ")[3:]:
        assert "no NVIDIA driver" in section or "no usable GPU" in section, section


def test_a_part_that_hangs_leaves_its_stack_and_all_fit_in_ten_minutes(tmp_path):
    script = runpy.run_path(str(SCRIPT))
    assert sum(part.limit_s for part in script["parts"](tmp_path, tmp_path)) < 570
    hangs = script["Part"]("hangs", 0, ["-c", "import time; time.sleep(600)"])
    outcome = script["run"](hangs, 1, dict(os.environ))
    assert "stopped after" in outcome.verdict and 'File "<string>", line 1' in outcome.output


def test_the_race_check_runs_our_kernels_under_the_sanitizer(cuda_extra, tmp_path, monkeypatch):
    sanitizer = tmp_path / "bin" / "compute-sanitizer"
    sanitizer.parent.mkdir()
    sanitizer.write_text('#!/bin/sh\necho "$@"; while [ ! -x "$1" ]; do shift; done; exec "$@"')
    script = runpy.run_path(str(SCRIPT))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    with monkeypatch.context() as bare:
        bare.setenv("PATH", "")
        assert script["run"](script["race_check"]([]), 1, {}).verdict == "skipped (not installed: compute-sanitizer)"
        sanitizer.chmod(0o755)
        part = script["race_check"](["-m", "tests.gpu.cuda.stand_in", "scripts.card_parts"])
    outcome = script["run"](part, 120, dict(os.environ))
    assert outcome.verdict == "passed" and outcome.output.startswith("--tool racecheck"), outcome.output
    kinds = re.findall(r"^([a-z]+_[a-z]+)_.* is right", outcome.output, re.MULTILINE)
    assert sorted(kinds) == ["join_float", "join_half", "plain_float", "plain_half"]


def test_the_table_sets_the_kernels_side_by_side(cuda_extra):
    script = runpy.run_path(str(SCRIPT))
    bench = (
        "grainless.app.cli.main bench --backend cuda --size 16x16 --quality realtime --rounds 1 --no-overheads --json"
    )
    quick = "from grainless.gpu.cuda import autotune, peak; peak.SIDE_PX = peak.CHANNELS = peak.COPY_BYTES = 16"
    quick += "; autotune.ENGINES_TIMED = 1; import tests.gpu.cuda.stand_in.__main__"
    outcome = script["run"](script["Part"]("bench", 0, ["-c", quick, *bench.split()], "cudnn"), 120, dict(os.environ))
    assert list(script["benchmark_rows"]([outcome]))[-1].startswith("| realtime | cudnn | float | 0 | "), outcome.output
