"""Sequences: selecting, resuming, sharding, watching and being stopped."""

import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from grainless.gpu.transfer import auto_exposure
from tests.app.cli import denoise_support
from tests.app.cli.denoise_support import listed, start, write_sequence
from tests.app.images.files import layered, named, read_parts, read_rgb, write_exr, write_image
from tests.support.oracle import FP32_TOLERANCE, oidn_denoise, relative_error

denoise = denoise_support.denoise
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def frames(*numbers):
    return [f"s.{number:04d}.exr" for number in numbers]


def model_named(path):
    return read_parts(path)[0][0].get_string_attribute("grainless_model")


@pytest.mark.parametrize(
    "inputs", ["in", "'in/*.exr'", "in/s.####.exr", "in/s.%04d.exr", "in/s.0999.exr in/s.1000.exr in/s.0999.exr"]
)
def test_every_way_to_name_a_sequence(denoise, render, inputs):
    write_sequence(render, [999, 1000])
    outcome = denoise(f"{inputs} -o new/out")
    assert (outcome.status, outcome.problems) == (0, [])
    assert listed("new/out") == frames(999, 1000)
    assert outcome.out.count("albedo: albedo") == 1 and outcome.out.count("brightness") == 2


def test_a_range_and_an_output_pattern_keep_the_numbers(denoise, render):
    write_sequence(render, [949, 950, 951, 1202, 1203])
    assert denoise("in -o out/clean_####.png --frames 950-951,1202").status == 0
    assert listed("out") == ["clean_0950.png", "clean_0951.png", "clean_1202.png"]


def test_a_gap_is_a_warning_unless_the_frame_was_asked_for(denoise, render):
    write_sequence(render, [1, 4])
    outcome = denoise("in/s.####.exr -o out")
    assert (outcome.status, outcome.problems) == (0, ["warning: in/s.####.exr lacks frames 2-3"])
    outcome = denoise("in/s.####.exr -o ranged --frames 3-999999999")
    assert outcome.status == 1 and outcome.problems[0].startswith("error: in/s.####.exr lacks frames 3, 5-")
    assert listed("ranged") == frames(4)


def test_bad_frames_are_reported_and_the_rest_finish(denoise, render):
    paths = write_sequence(render, range(1, 7))
    paths[0].write_text("rubbish")
    paths[2].write_bytes(paths[2].read_bytes()[:2000])
    Path("out", paths[3].name).mkdir(parents=True)
    outcome = denoise("in -o out")
    assert outcome.status == 1
    assert [sum(name in line for line in outcome.problems) for name in frames(*range(1, 7))] == [1, 0, 1, 1, 0, 0]
    assert listed("out") == frames(2, 4, 5, 6)
    assert "3 denoised, 0 skipped, 3 failed" in outcome.out


@pytest.mark.parametrize("flags", ["", "--normal normal"])
@pytest.mark.parametrize("odd", [0, 1])
def test_a_frame_that_lacks_a_layer_is_flagged_and_denoised_with_the_rest(denoise, render, flags, odd):
    crop, paths = render.crop(24, 32), write_sequence(render, [1, 2, 3])
    write_exr(paths[odd], named("", crop.color) | named("albedo", crop.albedo))
    outcome = denoise(f"in -o out {flags}")
    assert outcome.status == 0
    assert [f"{paths[odd].name}: has no normal" in line for line in outcome.problems] == [True]
    assert [model_named(f"out/{path.name}") == "rt_hdr_alb_small" for path in paths] == [i == odd for i in range(3)]


@pytest.mark.parametrize("inputs", ["in", "in/s.####.exr --albedo in/s_albedo.####.exr", "'in/*'", "{everything}"])
def test_guide_files_follow_their_frames_and_are_not_denoised(denoise, render, inputs):
    crop = render.crop(24, 32)
    Path("in").mkdir()
    for number in (1, 2):
        write_image(Path(f"in/s.000{number}.exr"), crop.color)
        write_image(Path(f"in/s_albedo.000{number}.exr"), crop.albedo / number)
    assert denoise(inputs.format(everything=" ".join(f"in/{name}" for name in listed("in"))) + " -o out").status == 0
    assert listed("out") == frames(1, 2)
    expected = oidn_denoise(crop.color, crop.albedo / 2, quality="fast")
    assert relative_error(read_rgb("out/s.0002.exr"), expected) < FP32_TOLERANCE


def test_a_guide_that_fits_no_frame_is_not_dropped_in_silence(denoise, render):
    write_sequence(render, [1])
    Path("in/plan_n.exr").touch()
    assert ["plan_n.exr is named as a guide" in line for line in denoise("in -o out").problems] == [True]


def test_skip_existing_resumes_even_beside_the_inputs(denoise, render):
    write_sequence(render, [1, 2])
    denoise("in -o in/clean.####.exr --frames 1")
    written = Path("in/clean.0001.exr").stat()
    outcome = denoise("in -o in/clean.####.exr --skip-existing")
    assert outcome.status == 0 and "1 denoised, 1 skipped" in outcome.out
    assert Path("in/clean.0001.exr").stat().st_mtime_ns == written.st_mtime_ns
    assert listed("in") == ["clean.0001.exr", "clean.0002.exr", *frames(1, 2)]


def test_shards_split_a_sequence_the_same_way_while_it_grows(denoise, render):
    write_sequence(render, [2, 3, 5])
    denoise("in -o first --shard 1/2")
    write_sequence(render, [1, 4])
    denoise("in -o second --shard 2/2")
    assert (listed("first"), listed("second")) == (frames(3, 5), frames(2, 4))
    assert denoise("in -o idle --shard 9/9").status == 0


def test_two_inputs_never_share_an_output(denoise, render):
    write_sequence(render, [1])
    write_sequence(render, [1], "other/s.{:04d}.exr")
    outcome = denoise("in other -o out")
    assert outcome.status == 1 and "both be written" in outcome.err[0]
    assert not Path("out").exists()


@pytest.mark.parametrize("flags", ["", "--shard 1/2", "--frames 3"])
def test_a_locked_exposure_is_the_first_lit_frames_in_every_task(denoise, render, flags):
    crop, paths = render.crop(24, 32), write_sequence(render, [1, 2, 3])
    for path, gain in zip(paths, (0, 1, 0.01), strict=True):
        write_exr(path, layered(crop, crop.color * np.float32(gain)))
    denoise(f"in -o out --lock-exposure {flags}")
    dark, result = (crop.color * np.float32(0.01), *crop[1:3]), read_rgb("out/s.0003.exr") * 100
    locked = oidn_denoise(*dark, quality="fast", input_scale=auto_exposure(crop.color))
    assert relative_error(result, locked * 100) < FP32_TOLERANCE
    assert relative_error(result, oidn_denoise(*dark, quality="fast") * 100) > 10 * FP32_TOLERANCE


@pytest.mark.parametrize("inputs", ["in", "in --frames 1", "in/s.0001.exr --shard 1/2", "in/s.0001.exr --watch"])
def test_a_batch_never_falls_back_to_the_built_in_model(denoise, render, monkeypatch, tmp_path, inputs):
    monkeypatch.setenv("GRAINLESS_CACHE", str(tmp_path / "cache"))
    write_sequence(render, [1, 2])
    outcome = denoise(f"{inputs} -o out", quality="")
    assert outcome.status == 1 and listed("out") == []
    assert ["--quality realtime" in line and "weights" in line for line in outcome.problems] == [True]


@contextmanager
def running(arguments):
    with start(arguments) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, words):
    assert any(words in line for line in process.stdout), f"ended without saying {words!r}"


def test_a_watch_waits_for_unfinished_frames_and_late_guides(denoise, render):
    crop = render.crop(24, 32)
    with running("in/s.####.exr -o out --watch --frames 1-2 --idle-timeout 60") as process:
        read_until(process, "watching")
        Path("in").mkdir()
        write_image(Path("in/s.0001.exr"), crop.color)
        whole = Path("in/s.0001.exr").read_bytes()
        Path("in/s.0002.exr").write_bytes(whole[:1000])
        read_until(process, "waiting: in/s.0002.exr is incomplete")
        write_image(Path("in/s_albedo.0001.exr"), crop.albedo)
        read_until(process, "s.0001.exr (rt_hdr_alb_small")
        assert listed("out") == frames(1)
        Path("in/s.0002.exr").write_bytes(whole)
        read_until(process, "2 denoised, 0 skipped, 0 failed")
        assert process.wait(60) == 0


def test_a_watch_that_ends_on_an_unfinished_frame_fails(denoise, render):
    write_sequence(render, [1, 2])[1].write_bytes(b"v/1")
    outcome = denoise("in -o out --watch --idle-timeout 0.1")
    assert outcome.status == 1 and listed("out") == frames(1)
    assert ["s.0002.exr is incomplete" in line for line in outcome.problems] == [True]


@posix_only
def test_ctrl_c_ends_an_idle_watch_cleanly(denoise, render):
    write_sequence(render, [1])
    with running("in -o out --watch --idle-timeout 60") as process:
        read_until(process, "wrote")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert process.stdout.read() == ""


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_batch_leaves_only_whole_frames_and_resumes(denoise, render, name):
    write_sequence(render, range(1, 41))
    with running("in -o out") as process:
        read_until(process, "wrote")
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.stdout.read()
        assert process.wait(60) != 0
    assert name == "SIGKILL" or not any(file.startswith(".") for file in listed("out"))
    assert denoise("in -o out --skip-existing").status == 0
    assert len({Path("out", file).read_bytes()[-2000:] for file in frames(*range(1, 41))}) == 1
