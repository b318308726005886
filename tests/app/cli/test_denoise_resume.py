"""A resumed run ends with the pixels of one clean run, and redoes no more than it must."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from grainless.app.batch import pipeline, watch
from grainless.app.cli.batch_report import BatchReport
from grainless.weights.errors import GrainlessError
from grainless.weights.tza import write_tza
from tests.app.cli.denoise_support import grain, listed
from tests.app.cli.test_overwriting import SUFFIXES
from tests.app.images.files import layered, read_rgb, write_exr, write_image
from tests.support.networks import random_tensors


@pytest.fixture
def draw(render):
    def write(*numbers, light=1.0, seed=0):
        crop = render.crop(24, 32)
        Path("in").mkdir(exist_ok=True)
        for number in numbers:
            color = grain(crop.albedo * light, 100 * seed + number)
            write_exr(Path(f"in/s.{number}.exr"), layered(crop, color), compression="none")

    return write


def cut(name, length=None):
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: len(data) // 2 if length is None else length])


def written(outcome):
    return [int(number) for number in re.findall(r"wrote out/s\.(\d+)", outcome.out)]


def assert_clean(denoise, flags="", suffix="exr", **quality):
    denoise(f"in -o fresh/s.#.{suffix} {flags}", **quality)
    assert listed("out") == listed("fresh")
    assert [name for name in listed("out") if (read_rgb(f"out/{name}") != read_rgb(f"fresh/{name}")).any()] == []


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_is_cut_short_or_out_of_date_is_redone_in_every_format(denoise, draw, suffix):
    command = f"in -o out/s.#.{suffix} --skip-existing"
    draw(*range(1, 9))
    denoise(command)
    assert written(denoise(command)) == []
    for number, length in ((1, None), (2, -1), (3, 100), (4, 2), (5, 0)):
        cut(f"out/s.{number}.{suffix}", length)
    before = Path("in/s.6.exr").stat()
    draw(6, seed=1)  # of the same size, and with its old time
    os.utime("in/s.6.exr", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("in/s.7.exr").touch()
    assert written(denoise(command)) == [1, 2, 3, 4, 5, 6]
    assert_clean(denoise, suffix=suffix)
    assert len(written(denoise(command, quality="realtime"))) == 8


def test_a_copy_that_ends_in_zeros_is_redone(denoise, draw):
    draw(1)
    denoise("in -o out")
    data = Path("out/s.1.exr").read_bytes()
    Path("out/s.1.exr").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert written(denoise("in -o out --skip-existing")) == [1]


def test_a_project_that_was_copied_elsewhere_is_still_done(denoise, draw, monkeypatch):
    draw(1, 2)
    denoise("in -o out --temporal")
    for name in ("out", "in"):
        shutil.copytree(name, f"moved/{name}", copy_function=shutil.copy)
    monkeypatch.chdir("moved")
    assert "0 denoised, 2 skipped" in denoise("in -o out --temporal --skip-existing --threads 1").out


@pytest.mark.parametrize(
    "flags",
    ["--prefilter", "--albedo none", "--mix 0.5", "--temporal", "--exposure 1", "--view ACES", "--exposure-scale 9"],
)
def test_other_settings_are_redone(denoise, draw, flags):
    draw(1, 2)
    denoise("in -o out/s.#.png")
    assert [written(denoise(f"in -o out/s.#.png --skip-existing {flags}")) for _ in range(2)] == [[1, 2], []]


def test_retrained_weights_and_a_late_guide_are_redone(denoise, draw):
    draw(1, 2)
    for seed in (1, 2):
        write_tza("w.tza", random_tensors(seed))
        assert written(denoise("in -o out --skip-existing --weights w.tza")) == [1, 2]
    write_image(Path("in/s_albedo.2.exr"), np.ones((24, 32, 3), np.float32))
    assert written(denoise("in -o out --skip-existing --weights w.tza")) == [2]


def test_a_fall_back_is_redone_once_intels_weights_are_there(denoise, draw, monkeypatch, tmp_path):
    draw(1)
    with monkeypatch.context() as patch:
        patch.setenv("GRAINLESS_CACHE", str(tmp_path / "cache"))
        assert [written(denoise("in -o out --skip-existing", quality="")) for _ in range(2)] == [[1], []]
    assert written(denoise("in -o out --skip-existing", quality="")) == [1]


@pytest.mark.parametrize("suffix", ["exr", "pfm", "hdr"])
def test_the_neighbours_of_a_frame_that_was_unfinished_are_redone(denoise, draw, suffix):
    command = f"in -o out/s.#.{suffix} --temporal --skip-existing"
    draw(*range(1, 8))
    cut("in/s.2.exr")
    assert denoise(command).status == 1 and written(denoise(command)) == []
    draw(2)
    assert written(denoise(command)) == [1, 2, 3, 4, 5]
    assert_clean(denoise, "--temporal", suffix)


def test_so_are_those_of_a_frame_that_the_denoiser_failed_on(denoise, draw, monkeypatch):
    draw(1, 2, 3)
    real = pipeline.denoise

    def failing(denoiser, frame, *arguments, **keywords):
        if frame.name == "s.2.exr":
            raise GrainlessError("the GPU is out of memory")
        return real(denoiser, frame, *arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "denoise", failing)
        assert written(denoise("in -o out --temporal")) == [1, 3]
    denoise("in -o out --temporal --skip-existing")
    assert_clean(denoise, "--temporal")


def test_a_locked_exposure_follows_its_frame(denoise, draw):
    draw(1, 2, 3)
    denoise("in -o out --lock-exposure")
    draw(2, light=0.01)
    assert written(denoise("in -o out --lock-exposure --skip-existing")) == [2]
    draw(1, light=0.01)
    assert written(denoise("in -o out --lock-exposure --skip-existing")) == [1, 2, 3]
    assert_clean(denoise, "--lock-exposure")


@pytest.mark.parametrize("first", ["", "--frames 1"])
def test_a_locked_exposure_outlasts_denoising_its_frame_in_place(denoise, draw, first):
    draw(1, 2, 3)
    denoise("in -o wanted --lock-exposure")
    assert denoise(f"in -o in --overwrite --lock-exposure {first}").status == 0
    assert denoise("in -o in --overwrite --lock-exposure --skip-existing").status == 0
    for name in listed("wanted"):
        np.testing.assert_array_equal(read_rgb(f"in/{name}"), read_rgb(f"wanted/{name}"))


@pytest.fixture
def after_writing(monkeypatch):
    """Does something once, as soon as that frame has been written."""
    monkeypatch.setattr(watch, "SETTLE_S", 0.05)
    monkeypatch.setattr(watch, "_RESCAN_S", 0.05)
    real, waiting = BatchReport.written, {}

    def written(report, task, *arguments):
        real(report, task, *arguments)
        waiting.pop(task.item.number, lambda: None)()

    monkeypatch.setattr(BatchReport, "written", written)
    return waiting.__setitem__


@pytest.mark.parametrize("flags", ["--temporal", "--temporal --skip-existing", "--lock-exposure"])
def test_a_watch_ends_only_when_a_late_change_has_reached_every_output(denoise, draw, after_writing, flags):
    draw(*range(1, 7))
    after_writing(6, lambda: draw(1, light=0.01, seed=1))
    outcome = denoise(f"in -o out --watch --frames 1-6 --idle-timeout 30 {flags}")
    assert outcome.status == 0 and "6 denoised, 0 skipped" in outcome.out
    assert_clean(denoise, flags)


def test_a_watch_redoes_an_output_that_is_cut_short(denoise, draw, after_writing):
    draw(1, 2)
    after_writing(2, lambda: cut("out/s.1.exr"))
    assert written(denoise("in -o out --watch --frames 1-2 --idle-timeout 30")) == [1, 2, 1]


def test_a_watch_that_is_stopped_with_stale_outputs_fails(denoise, draw, after_writing):
    def stop():
        raise KeyboardInterrupt

    def change():
        draw(1, seed=1)
        after_writing(1, stop)

    draw(1, 2, 3)
    after_writing(3, change)
    outcome = denoise("in -o out --watch --temporal --idle-timeout 30")
    assert outcome.status == 1 and "stopped before" in outcome.err[-1]


def test_a_watch_keeps_a_render_that_lies_where_a_later_frame_would_go(denoise, draw, after_writing):
    draw(1, 2)
    Path("out").mkdir()
    kept = Path("in/s.2.exr").rename("out/s.2.exr").read_bytes()
    after_writing(1, lambda: draw(2))
    outcome = denoise("in -o out --watch --frames 1-2 --idle-timeout 30")
    assert outcome.status == 1 and "--overwrite" in outcome.err[-1] and Path("out/s.2.exr").read_bytes() == kept
