"""Flags that the other tests only set as options, here as a user types them."""

import json

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.images.reader import read_picture
from grainless.gpu.cpu.cores import visible_cores
from grainless.gpu.cpu.threads import Threads
from tests.app.viewer.driver import assert_shows, bytes_of, flat, write_exr

QUICK = ["--backend", "cpu", "--quality", "realtime"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "command",
    [
        "denoise room.exr -o out.exr",
        "room.exr --headless",
        "--headless --size 32x16 --frames 3",
        "bench --size 32x16 --rounds 1 --no-overheads",
    ],
)
def test_threads_bounds_all_the_work_on_the_cpu(room, monkeypatch, command, threads):
    counts, run_on_all = set(), Threads.run

    def noted(self, *arguments, **options):
        counts.add(self.count)
        return run_on_all(self, *arguments, **options)

    monkeypatch.setattr(Threads, "run", noted)
    assert run([*command.split(), *QUICK, "--threads", str(threads)]) == 0
    assert counts == {min(threads, visible_cores())}


def test_against_puts_the_other_image_on_side_b(tmp_path):
    for name, value in ("a.exr", 0.1), ("b.exr", 0.6):
        write_exr(tmp_path / name, flat(value))
    flags = ["--layout", "side-by-side", "--headless", "--export", "both.png"]
    assert run(["a.exr", "--against", "b.exr", *flags, *QUICK]) == 0
    shown = read_picture(tmp_path / "both.png").color * 255
    assert_shows(sorted(shown[12, [8, -8], 0]), bytes_of(np.float32([0.1, 0.6])), tolerance=6)


def test_no_temporal_denoises_each_traced_frame_alone(tmp_path):
    def saved(name, *flags):
        outputs = ["--save-frames", f"{name}/#.exr", "--record", f"{name}.csv", "--frames", "3"]
        assert run(["--headless", "--size", "32x16", "--camera-path", "orbit", *outputs, *QUICK, *flags]) == 0
        is_temporal = json.loads((tmp_path / f"{name}.json").read_text())["temporal"]
        return is_temporal, [read_picture(tmp_path / name / f"{number}.exr").color for number in (1, 3)]

    (by_default, blended), (with_flag, alone) = saved("blended"), saved("alone", "--no-temporal")
    assert (by_default, with_flag) == (True, False)
    assert np.array_equal(blended[0], alone[0]) and not np.allclose(blended[1], alone[1], atol=1e-3)
