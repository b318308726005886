"""A movie keeps the shot's time."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import OpenImageIO as oiio
import pytest

from grainless.gpu.transfer import srgb_decode
from tests.app.cli.denoise_support import listed
from tests.app.images.files import named, part, write_image, write_parts

LEVELS = 20  # apart, from one frame number to the next


def write_frames(numbers, name="in/s.{:04d}.exr", rate=None):
    """Each is a flat grey that tells its number."""
    for number in numbers:
        grey = srgb_decode(np.full((32, 48, 3), LEVELS * number / 255, np.float32))
        spec, pixels = part(named("", grey))
        if rate:
            spec.attribute("FramesPerSecond", oiio.TypeRational, rate)
        Path(name).parent.mkdir(exist_ok=True)
        write_parts(Path(name.format(number)), (spec, pixels))


def numbers_in(path):
    with av.open(str(path)) as movie:
        return [round(frame.to_ndarray(format="rgb24").mean() / LEVELS) for frame in movie.decode(video=0)]


def rate_of(path):
    with av.open(str(path)) as movie:
        return movie.streams.video[0].average_rate


def spoil(*numbers):
    for number in numbers:
        Path(f"in/s.{number:04d}.exr").write_bytes(b"v/1\x01")


@pytest.mark.parametrize("inputs", ["in", "'in/*.exr'", "in/s.####.exr", "in/s.0007.exr in/s.0001.exr in/s.0003.exr"])
def test_a_frame_is_held_over_a_gap_and_the_gap_is_named(denoise, inputs):
    write_frames([1, 3, 7])
    outcome = denoise(f"{inputs} -o m.mp4")
    assert outcome.status == 0 and ["lacks frames 2, 4-6" in line for line in outcome.problems] == [True]
    assert numbers_in("m.mp4") == [1, 1, 3, 3, 3, 3, 7]


def test_a_step_that_was_asked_for_is_held_in_silence(denoise):
    write_frames(range(1, 7))
    assert denoise("in -o m.mkv --frames 1-5x2").problems == []
    assert numbers_in("m.mkv") == [1, 1, 3, 3, 5]


@pytest.mark.parametrize("stray", ["preview.exr", "a_test_v2.exr"])
def test_a_stray_still_stays_out(denoise, stray):
    write_frames([1, 2])
    write_frames([9], f"in/{stray}")
    outcome = denoise("in -o m.mp4")
    assert (outcome.status, numbers_in("m.mp4")) == (0, [1, 2]) and stray in outcome.problems[0]


def test_stills_alone_make_a_movie(denoise):
    for number, name in ((5, "a"), (2, "b")):
        write_frames([number], f"in/{name}.exr")
    assert denoise("in -o m.mp4").problems == [] and numbers_in("m.mp4") == [5, 2]


@pytest.mark.parametrize(("name", "cause"), [("in/s.1.exr", "both frame 1"), ("in/s.20261230.exr", "at most 10000")])
def test_numbers_that_make_no_shot_are_refused(denoise, name, cause):
    write_frames([1, 2])
    write_frames([3], name)
    outcome = denoise("in -o m.mp4")
    assert outcome.status == 1 and cause in outcome.problems[-1] and listed(".") == ["in"]


@pytest.mark.parametrize(
    ("stated", "flags", "rate"),
    [((30000, 1001), "", Fraction(30000, 1001)), ((25, 1), "--fps 12", 12), ((0, 0), "", 24), (None, "", 24)],
)
def test_the_rate_is_the_headers(denoise, stated, flags, rate):
    write_frames([1, 2, 3], rate=stated)
    assert denoise(f"in -o m.mp4 {flags}").status == 0 and rate_of("m.mp4") == rate


def test_a_dpx_states_its_rate_too(denoise):
    for number in (1, 2):
        write_image(Path(f"s.{number}.dpx"), np.ones((16, 16, 3), np.float32), "uint16", **{"dpx:FrameRate": 29.97})
    assert denoise("s.#.dpx -o m.mp4").status == 0 and rate_of("m.mp4") == Fraction(30000, 1001)


def test_failed_frames_leave_a_movie_alone_and_keep_the_time_of_a_new_one(denoise):
    write_frames(range(1, 6))
    denoise("in -o m.mp4")
    whole = Path("m.mp4").read_bytes()
    assert denoise("in -o m.mp4 --frames 2-6").status == 1
    spoil(1, 3, 5)
    for flags in ("", "--overwrite"):
        outcome = denoise(f"in -o m.mp4 {flags}")
        assert outcome.status == 1 and "left as it was" in outcome.problems[-1]
    assert Path("m.mp4").read_bytes() == whole and listed(".") == ["in", "m.mp4"]
    assert denoise("in -o new.mp4").status == 1 and numbers_in("new.mp4") == [2, 2, 2, 4, 4]
