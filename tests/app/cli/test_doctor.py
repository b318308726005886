import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from grainless.app.measure import doctor
from grainless.gpu.cpu.engine import CpuEngine


def run_doctor(*arguments):
    command = [sys.executable, "-m", "grainless.app.cli.main", "doctor", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_it_reports_gl_engines_and_weights():
    report = json.loads(run_doctor("--json").stdout)
    for finding in (report["gl"], report["c_kernel"], report["engines"]["cpu"], report["engines"]["vulkan"]):
        assert finding["ok"], finding
    assert report["weights"]["intel"]["detail"].startswith("23 of 23")
    assert report["engines"]["cuda"]["ok"] == report["card"]["ok"]


def test_missing_weights_are_no_failure(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAINLESS_CACHE", str(tmp_path))
    printed = run_doctor()
    assert "0 of 23" in printed.stdout
    assert printed.stderr == ""


@pytest.mark.parametrize("factor", [1.2, float("nan")])
def test_a_wrong_answer_is_caught(monkeypatch, factor):
    sound = CpuEngine.run
    monkeypatch.setattr(CpuEngine, "run", lambda engine, job: sound(engine, job) * factor)
    finding = doctor.check_engine("cpu")
    assert not finding.ok
    assert "wrong result" in finding.detail


@pytest.mark.parametrize(
    ("platform", "cure"), [("linux", "__NV_PRIME_RENDER_OFFLOAD=1"), ("win32", "High performance")]
)
def test_gl_on_a_laptops_integrated_gpu_gets_its_cure(monkeypatch, platform, cure):
    monkeypatch.setattr(doctor, "has_nvidia_gpu", lambda: True)
    monkeypatch.setattr(doctor, "open_gl", lambda contexts: "Mesa Intel(R) UHD Graphics (TGL GT1), 4.6")
    monkeypatch.setattr(doctor, "sys", SimpleNamespace(platform=platform, executable="python.exe"))
    assert cure in doctor.check_gl()[1].detail
    assert doctor.laptop_cure("NVIDIA GeForce RTX 4060 Laptop GPU/PCIe/SSE2", platform) is None
