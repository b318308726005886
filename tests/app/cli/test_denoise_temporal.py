"""`denoise --temporal`, and what is sent out as pictures and movies."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from grainless.app.batch import plan
from grainless.app.images.formats.view_transforms import ViewTransform
from grainless.app.temporal import optical_flow
from grainless.gpu.transfer import srgb_encode
from tests.app.images.files import assert_dithered, layered, named, read_rgb, write_exr

from .denoise_support import grain, listed, start, write_sequence

SIZE, STEP_PX = (64, 96), 3


def write_pan(render, numbers, vectors=(STEP_PX, 0), name="motion"):
    """The camera pans right, so a surface was further right in the frame before. Returns the truth by frame."""
    Path("in").mkdir(exist_ok=True)
    truths = {}
    for number in numbers:
        seen = render._make(image[20 : 20 + SIZE[0], STEP_PX * number :][:, : SIZE[1]] for image in render)
        motion = np.full((*SIZE, len(vectors or ())), vectors or (), np.float32)
        channels = layered(seen, grain(seen.reference, number)) | named(name, motion, "XYZW"[: motion.shape[2]])
        write_exr(Path(f"in/s.{number:04}.exr"), channels)
        truths[number] = seen.reference
    return truths


def frame(folder, number):
    return read_rgb(f"{folder}/s.{number:04}.exr")


def error(folder, truths):
    return np.mean(
        [(srgb_encode(frame(folder, n).clip(0, 1)) - srgb_encode(truth.clip(0, 1))) ** 2 for n, truth in truths.items()]
    )


@pytest.mark.parametrize(
    ("vectors", "name", "flags", "said"),
    [
        ((STEP_PX, 0), "motion", "", None),
        ((-STEP_PX, 0), "velocity", "", None),
        ((STEP_PX / SIZE[1], 0), "mv", "", None),
        ((STEP_PX, 0, STEP_PX, 0), "Vector", "", None),
        ((STEP_PX, 0), "mine", "--motion mine", None),
        (None, "", "--motion flow", None),
        (None, "", "", "note: .* no motion vectors"),
        ((0, 0), "motion", "", "warning: .* all zero"),
        ((0, 9), "motion", "", "warning: .* no reading"),
    ],
)
def test_a_pan_gains_whatever_the_vectors_say(denoise, render, vectors, name, flags, said):
    truths = write_pan(render, range(1, 6), vectors, name)
    denoise("in -o alone/")
    outcome = denoise(f"in -o out/ --temporal {flags}")
    lines = outcome.err
    assert outcome.status == 0 and len(lines) == bool(said) and all(re.match(said, line) for line in lines)
    assert error("out", truths) < 0.8 * error("alone", truths)


def test_without_opencv_it_says_what_it_does(denoise, render, monkeypatch):
    write_pan(render, range(1, 3), None)
    monkeypatch.setattr(optical_flow, "is_available", lambda: False)
    assert "only what stands still" in denoise("in -o out/ --temporal").problems[0]
    assert "grainless[flow]" in denoise("in -o out/ --temporal --motion flow").problems[0]


def test_a_frame_is_the_same_however_the_work_is_split(denoise, render, monkeypatch):
    monkeypatch.setattr(plan, "_TEMPORAL_SHARD_FRAMES", 4)
    write_pan(render, range(1, 7))
    denoise("in -o resumed/ --temporal")
    write_pan(render, range(7, 10))
    denoise("in -o whole/ --temporal")
    assert "6 denoised, 3 skipped" in denoise("in -o resumed/ --temporal --skip-existing").out
    denoise("in -o shards/ --temporal --shard 2/2")
    assert listed("shards") == [f"s.{number:04}.exr" for number in range(5, 9)]
    denoise("in -o shards/ --temporal --shard 1/2")
    denoise("in -o range/ --temporal --frames 5")
    denoise("in -o watched/ --temporal --watch --frames 1-9")
    assert_array_equal(frame("range", 5), frame("whole", 5))
    for folder in ("resumed", "shards", "watched"):
        for number in range(1, 10):
            assert_array_equal(frame(folder, number), frame("whole", number))


@pytest.mark.parametrize("fault", ["cut", "gap", "unreadable"])
def test_nothing_is_blended_across(denoise, render, fault):
    write_pan(render, range(1, 4))
    denoise("in -o wanted/ --temporal")
    write_pan(render._make(image[::-1, ::-1] for image in render), range(4, 7))
    if fault != "cut":
        write_pan(render, range(4, 7))
        Path("in/s.0004.exr").unlink()
    if fault == "unreadable":
        Path("in/s.0004.exr").write_bytes(b"no picture")
    assert denoise("in -o out/ --temporal").status == (fault == "unreadable")
    assert_array_equal(frame("out", 3), frame("wanted", 3))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in -o in --temporal --overwrite", "needs for the next frames"),
        ("in -o out --motion flow", "needs --temporal"),
        ("in -o out --temporal --motion typo", "'typo'"),
        ("in -o out --view sRGB", "baked into PNG"),
        ("in -o o.####.png --view typo", "no view called"),
        ("in -o o.####.png --exposure nan", "exposure must be"),
        ("in -o out --fps 24", "needs a movie"),
        ("in -o o.mp4 --shard 1/2", "one go"),
    ],
)
def test_what_cannot_be_done_is_named(denoise, render, arguments, cause):
    write_sequence(render, [1, 2])
    outcome = denoise(arguments)
    assert outcome.status and cause in outcome.problems[0]


def test_a_view_is_baked_in(denoise, render):
    write_exr(Path("in.exr"), layered(render))
    denoise("in.exr -o out.exr")
    assert denoise("in.exr -o out.png --view ACES --exposure 1").status == 0
    assert_dithered(read_rgb("out.png"), ViewTransform.named("ACES", 1)(read_rgb("out.exr")) * 255)


def test_a_movie_of_odd_size_has_the_right_colours_and_rate(denoise):
    colors = (0.8, 0.1, 0.1), (0.1, 0.5, 0.2), (0.2, 0.2, 0.9)
    for number, color in enumerate(colors):
        write_exr(Path(f"s.{number}.exr"), named("", np.full((33, 47, 3), color, np.float32)))
    assert denoise(". -o out/shot.mp4 --fps 30").status == 0
    with av.open("out/shot.mp4") as movie:
        assert movie.streams.video[0].average_rate == 30
        seen = [each.to_ndarray(format="rgb24")[16, 24] for each in movie.decode(video=0)]
    assert_allclose(seen, srgb_encode(np.float32(colors)) * 255, atol=5)


def test_without_pyav_it_says_what_to_install_before_any_work(denoise, render, monkeypatch):
    write_sequence(render, [1, 2])
    monkeypatch.setitem(sys.modules, "av", None)
    outcome = denoise("in -o shot.mp4")
    assert "grainless[movie]" in outcome.problems[0] and outcome.out == "" and listed(".") == ["in"]


@pytest.mark.parametrize("how", ["hang up", "two interrupts", "closed output"])
def test_a_run_ends_cleanly(denoise, render, how):
    write_sequence(render, range(300))
    with start("in -o out/", stderr=subprocess.PIPE) as process:
        assert any(line.startswith("wrote") for line in process.stdout)
        if how == "closed output":
            process.stdout.close()
        for number in {"hang up": [signal.SIGHUP], "two interrupts": [signal.SIGINT] * 2}.get(how, ()):
            process.send_signal(number)
        errors = process.stderr.read()
    assert process.returncode == 130 and "Traceback" not in errors and "Exception" not in errors
    assert 0 < len(listed("out")) < 300 and all(name.startswith("s.") for name in listed("out"))


@pytest.mark.parametrize("numbers", [(1, 6, 11, 16), (1, 3, 5, 7, 8, 9), (1, 2, 4, 7, 11)], ids=str)
def test_every_frame_is_blended_whatever_the_steps(denoise, render, numbers):
    truths = write_pan(render, numbers)
    denoise("in -o alone/")
    assert denoise("in -o out/ --temporal").status == 0
    for number, truth in truths.items():
        assert error("out", {number: truth}) < 0.92 * error("alone", {number: truth})


def test_a_flash_keeps_its_light_and_gains_from_its_neighbours(denoise, render):
    Path("in").mkdir()
    seen, strengths = render.crop(*SIZE), {1: 0.5, 2: 0.45, 3: 1, 4: 0.55, 5: 0.3}
    for number, strength in strengths.items():
        write_exr(Path(f"in/s.{number:04}.exr"), layered(seen, grain(seen.reference * strength, number)))
    denoise("in -o alone/")
    denoise("in -o out/ --temporal --motion none")
    for number, strength in strengths.items():
        assert frame("out", number).mean() == pytest.approx(frame("alone", number).mean(), rel=0.02)
        truth = {number: seen.reference * strength}
        assert error("out", truth) < 0.9 * error("alone", truth)


def test_a_passing_shadow_keeps_its_depth(denoise, render):
    Path("in").mkdir()
    seen, (rows, columns) = render.crop(*SIZE), np.indices(SIZE)
    distances = {number: np.hypot(rows - 40, columns - 16 * number) for number in range(1, 6)}
    for number, distance in distances.items():
        lit = seen.reference * np.where(distance < 8, 0.5, 1)[..., None]
        write_exr(Path(f"in/s.{number:04}.exr"), layered(seen, grain(lit, number)))
    denoise("in -o alone/")
    denoise("in -o out/ --temporal --motion none")
    inside = distances[3] < 6
    assert frame("out", 3)[inside].mean() == pytest.approx(frame("alone", 3)[inside].mean(), rel=0.06)
