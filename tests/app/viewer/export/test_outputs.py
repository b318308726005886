"""What the viewer may replace, and what its exports hold when frames are missing."""

import os
import signal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from grainless.app import Viewer
from grainless.app.cli.main import run
from grainless.app.state.actions import Action
from grainless.app.viewer.export.layout import MovieExport
from grainless.app.viewer.session import Session
from grainless.gpu.transfer import srgb_encode
from grainless.weights.errors import GrainlessError
from tests.app.cli.denoise_support import listed
from tests.app.cli.test_denoise_formats import MATTE, dark_ramp
from tests.app.cli.test_denoise_movie import numbers_in, rate_of, spoil, write_frames
from tests.app.cli.test_overwriting import contents
from tests.app.images.files import named, read_rgb, speckle, write_exr, write_image
from tests.app.viewer.driver import flat

QUICK = ["--backend", "cpu", "--quality", "realtime"]


@pytest.fixture
def view(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(arguments):
        capsys.readouterr()
        status = run(["view", *QUICK, "--headless", "--window", "200x150", "--size", "32x18", *arguments.split()])
        return status, capsys.readouterr().err

    return call


def denoise(arguments):
    assert run(["denoise", *arguments.split(), *QUICK]) == 0


@pytest.mark.parametrize(
    "arguments",
    [
        "png --screenshot png/s.0002.png",
        "png/s.####.png --export png/s.0002.png",
        "in --against png --export png/s.0002.png",
        "in --reference png/s.0001.png --screenshot png/s.0001.png",
        "in/s.0001.exr --albedo png/s.0001.png --screenshot png/s.0001.png",
        "--screenshot theirs.2.png",
        "--export theirs.mp4",
        "--save-frames theirs.#.png",
        "--save-frames png/s.####.png",
        "--save-frames in/s.####.exr",
    ],
)
def test_no_output_replaces_an_input_or_a_file_of_the_users(view, arguments):
    write_frames([1, 2])
    denoise("in -o png/s.####.png")
    denoise("in -o in --overwrite")
    write_image(Path("theirs.2.png"), speckle())
    Path("theirs.mp4").write_text("the final cut")
    before, (status, said) = contents(), view(arguments)
    assert (status, said.count("\n"), contents()) == (1, 1, before) and "--overwrite" in said


def test_a_command_runs_again_even_beside_its_frames(view):
    write_frames([1, 2])
    Path("in/window.png").write_text("the user's")
    command = "in --screenshot in/window.png --export in/m.mp4 --save-frames saved/f.#.exr"
    assert [view(f"{command} {flag}")[0] for flag in ("--overwrite", "")] == [0, 0]
    assert view("saved --save-frames saved/f.#.exr")[0] == 1


def test_a_programs_viewer_follows_the_rule(tmp_path):
    theirs = write_image(tmp_path / "theirs.png", speckle())
    with Viewer(backend="cpu", quality="realtime", headless=True, window=(64, 48)) as viewer:
        viewer.show(flat(0.5))
        viewer.screenshot(tmp_path / "ours.png")
        viewer.screenshot(tmp_path / "ours.png")
        with pytest.raises(GrainlessError, match="overwrite"):
            viewer.screenshot(theirs)
    with Viewer(backend="cpu", quality="realtime", headless=True, window=(64, 48), overwrite=True) as viewer:
        viewer.show(flat(0.5))
        viewer.screenshot(theirs)
    assert read_rgb(theirs).shape == (48, 64, 3)


def test_saving_over_the_render_makes_it_the_only_copy(start, room, capsys):
    app = start(room, headless=True)
    app.denoised()
    app.state.request(Action.SAVE_RESULT, room)
    app.until(lambda: any("Saved" in message.text for message in app.state.messages))
    other = write_image(room.with_name("other.exr"), speckle())
    assert run(["denoise", str(other), "-o", str(room), *QUICK]) == 1 and "in place" in capsys.readouterr().err


def test_a_beauty_is_denoised_if_only_another_layer_has_been(start, tmp_path):
    path = write_exr(tmp_path / "a.exr", named("", speckle()) | named("key", speckle()))
    denoise("a.exr -o a.exr --overwrite --color key")
    assert start(path, headless=True).denoised().info is not None


def test_mattes_are_shown_as_they_are_and_not_saved_over(start, tmp_path):
    path = write_exr(tmp_path / "a.exr", MATTE)
    before, app = path.read_bytes(), start(path, headless=True)
    np.testing.assert_array_equal(app.denoised().denoised.array(), speckle(24, 32, 4)[..., :3])
    app.state.request(Action.SAVE_RESULT, path)
    assert "only mattes" in app.until(lambda: app.reports)[0] and "data, so not denoised" in app.text
    assert path.read_bytes() == before


def test_an_export_keeps_the_shots_time_and_rate(view):
    write_frames([1, 3, 6], rate=(30000, 1001))
    write_frames([9], "in/preview.exr")
    status, said = view("in --layout noisy --export m.mp4")
    assert (status, numbers_in("m.mp4"), rate_of("m.mp4")) == (0, [1, 1, 3, 3, 3, 6], Fraction(30000, 1001))
    assert "lacks frames 2, 4-5" in said


@pytest.mark.parametrize(("spoilt", "held"), [((2,), [1, 1, 3, 4]), ((2, 3, 4), [1, 1, 1, 1]), ((4,), [1, 2, 3, 3])])
def test_failed_frames_end_an_export_with_status_1_and_leave_a_movie_alone(view, spoilt, held):
    write_frames(range(1, 5))
    denoise("in -o old.mp4")
    whole = Path("old.mp4").read_bytes()
    spoil(*spoilt)
    for flags in ("--export old.mp4", "--export new.mp4", "--save-frames saved/f.#.exr"):
        status, said = view(f"in --layout noisy {flags}")
        assert status == 1 and f"{len(spoilt)} of 4 frames" in said
    assert (Path("old.mp4").read_bytes(), numbers_in("new.mp4")) == (whole, held)
    assert len(listed("saved")) == 4 - len(spoilt)


@pytest.mark.parametrize("how", ["a signal", "an error"])
def test_an_export_that_is_broken_off_leaves_a_movie_alone(view, monkeypatch, how):
    write_frames(range(1, 9))
    denoise("in -o m.mp4")
    before, real = contents(), Session.step

    def step(session, **keywords):
        real(session, **keywords)
        if session._state.timing.counters.denoised >= 2:
            if how == "an error":
                raise GrainlessError("the GPU has gone")
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Session, "step", step)
    status, said = view("in --export m.mp4")
    assert (status, contents()) == (1, before) and "left as it was" in said


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs POSIX signals")
def test_under_nohup_a_hang_up_is_ignored(view, monkeypatch):
    write_frames(range(1, 5))
    real = MovieExport.update
    monkeypatch.setattr(MovieExport, "update", lambda movie: (os.kill(os.getpid(), signal.SIGHUP), real(movie)))
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert view("in --layout noisy --export m.mp4") == (0, "") and numbers_in("m.mp4") == [1, 2, 3, 4]
    finally:
        signal.signal(signal.SIGHUP, previous)


def test_an_export_says_when_side_b_is_empty(view):
    write_frames([1, 2, 3])
    write_frames([1, 2], "b/s.{}.exr")
    write_image(Path("small.exr"), speckle())
    status, said = view("in --against b --export m.mp4")
    assert status == 0 and "B has no frame 3" in said
    for name in ("n.mp4", "n.png"):
        status, said = view(f"in --against small.exr --export {name}")
        assert status == 1 and "B is 16x12" in said and not Path(name).exists()


def test_an_exported_gradient_has_no_bands(view):
    write_image(Path("in.exr"), dark_ramp())
    assert view("in.exr --layout noisy --export out.png")[0] == 0
    assert np.abs((read_rgb("out.png") - 255 * srgb_encode(dark_ramp())).mean(axis=0)).max() < 0.25
