"""The card script, as far as it goes with no card."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[3] / "scripts" / "card-report"


def test_with_no_card_every_part_runs_and_none_passes_for_one(cuda_extra, tmp_path):
    report, hidden = tmp_path / "report.md", os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}
    done = subprocess.run([sys.executable, SCRIPT, "-o", report], env=hidden, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    verdicts = [line.rpartition(": ")[2].split()[0] for line in done.stdout.splitlines()[:-1]]
    assert verdicts == ["passed"] * 2 + ["FAILED"] * 5
    for section in report.read_text(encoding="utf-8").split("\n## ")[3:]:
        assert "no NVIDIA driver" in section or "no usable card" in section, section


def test_a_part_that_hangs_is_stopped_and_all_fit_in_five_minutes(tmp_path):
    script = runpy.run_path(str(SCRIPT))
    assert sum(part.limit_s for part in script["parts"](tmp_path, tmp_path)) < 300
    hangs = script["Part"]("hangs", 0, ["-c", "import time; time.sleep(600)"])
    assert "stopped after" in script["run"](hangs, 0.2, dict(os.environ)).verdict
