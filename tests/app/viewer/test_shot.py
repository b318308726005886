"""Denoising a whole shot from the window."""

import shlex
import sys

import av
import glfw
import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.images.reader import read_picture
from grainless.app.state.actions import Action
from grainless.app.state.denoising import Denoising
from grainless.app.state.shot import ShotForm
from grainless.app.state.shot_command import command_line, shot_arguments
from grainless.app.state.view import Tone
from grainless.app.state.viewer import ViewerState
from grainless.app.viewer import shot_runner
from tests.app.viewer.driver import assert_shows, bytes_of, flat, write_exr, write_shot

# The real command, which rests before each frame from the fourth on.
SLOW = """
import sys, time
from grainless.app.batch.pipeline import Pipeline
from grainless.app.cli.main import main
finished, calls = Pipeline._finished, []
def slowly(self, task):
    calls.append(task)
    time.sleep(60 * (len(calls) > 3))
    return finished(self, task)
Pipeline._finished = slowly
main()
"""


def outcome(app):
    return app.until(lambda: app.state.shot.run and app.state.shot.run.outcome).text


def planned(app):
    app.denoised()
    app.state.request(Action.PLAN_SHOT)
    app.settle()
    return app.state.shot.form


def test_the_mouse_alone_makes_what_the_copied_command_makes(start, tmp_path, small):
    folder = tmp_path / "it's a $shot"
    folder.mkdir()
    for number in range(1, 6):
        write_exr(folder / f"f.{number:04}.exr", np.roll(small.color, number, 1), small.albedo, small.normal)
    app = start(folder, quality="realtime")
    app.denoised()
    app.click("strip", across=0.5)
    app.click("In")
    app.click("Denoise shot…")
    app.click("Copy")
    app.click("Start")
    assert outcome(app) == f"Denoised 3 frames into {folder / 'denoised'}."
    program, *arguments = shlex.split(app.surface.get_clipboard())
    (folder / "denoised").rename(tmp_path / "first")
    assert program == "grainless" and "--temporal" in arguments and run(arguments) == 0
    names = sorted(path.name for path in (tmp_path / "first").iterdir())
    assert names == ["f.0003.exr", "f.0004.exr", "f.0005.exr"]
    for name in names:
        np.testing.assert_array_equal(
            *(read_picture(each / name).color for each in (tmp_path / "first", folder / "denoised"))
        )
    app.click("Open the result")
    assert app.denoised("denoised").frame.origin.denoised_with == "realtime"


def test_a_movie_has_the_views_exposure_and_the_timelines_rate(start, tmp_path):
    app = start(write_shot(tmp_path / "shot", range(1, 4)), quality="realtime", headless=True)
    app.denoised()
    app.state.images.selected.source.fps = 50
    form = planned(app)
    form.choose_output(movie=True)
    form.temporal, app.state.view.tone = False, Tone(exposure_stops=1)
    app.state.request(Action.START_SHOT)
    assert "Denoised 3 frames" in outcome(app)
    with av.open(str(tmp_path / "shot/denoised/f.mp4")) as movie:
        greys = [frame.to_ndarray(format="rgb24")[12, 16].mean() for frame in movie.decode(video=0)]
        assert movie.streams.video[0].average_rate == 50
    assert_shows(greys, bytes_of(np.float32([0.2, 0.4, 0.6])), tolerance=5)


def test_it_shows_progress_asks_before_quitting_and_goes_on_after_cancel(start, tmp_path, monkeypatch):
    app = start(write_shot(tmp_path / "shot", range(1, 7)), quality="realtime")
    planned(app)
    with monkeypatch.context() as slowed:
        slowed.setattr(shot_runner, "PROGRAM", [sys.executable, "-c", SLOW])
        app.click("Start")
    app.click("Hide")
    app.until(lambda: "2 of 6 frames · about" in app.text)
    glfw.set_window_should_close(app.surface.handle, True)
    app.click("Go on")
    assert not app.loop.is_closing
    app.click("shot summary")
    app.click("cancel shot")
    assert (
        outcome(app).startswith("Cancelled after 3 frames") and len(list((tmp_path / "shot/denoised").iterdir())) == 3
    )
    app.click("Start")
    app.until(lambda: "3 frames needed no work" in app.text)


def test_a_render_is_never_replaced_and_the_window_says_why(start, tmp_path):
    shot = write_shot(tmp_path / "shot", range(1, 3))
    app, stored = start(shot, quality="realtime", headless=True), (shot / "f.0001.exr").read_bytes()
    form = planned(app)
    form.frames = "2-1"
    assert "is not a frame range" in app.text
    form.frames, form.output = "", "."
    app.state.request(Action.START_SHOT)
    assert "not complete" in outcome(app) and "is one of the inputs" in app.text
    assert (shot / "f.0001.exr").read_bytes() == stored


def test_a_pattern_given_for_one_frame_opens_the_shots_dialog(start, tmp_path):
    app = start(write_shot(tmp_path / "shot", range(1, 3)), quality="realtime")
    app.denoised()
    app.key("ctrl+s")
    app.enter_path("clean.####.exr")
    assert app.state.shot.is_shown and str(tmp_path / "clean.####.exr") in shot_arguments(
        app.state, app.state.shot.form
    )
    app.key("Escape", "F12")
    app.enter_path("seen.####.png")
    assert "saves one file" in app.text and not list(tmp_path.glob("*#*"))


def test_the_form_names_just_the_frames_that_are_shown(start, tmp_path):
    shot = write_shot(tmp_path / "shot", range(1, 9))
    write_exr(shot / "other.0001.exr", flat(1))
    app = start(*(shot / f"f.{number:04}.exr" for number in (1, 3, 5)), quality="best", headless=True)
    form = planned(app)
    form.passes, form.alpha = True, False
    assert shot_arguments(app.state, form) == [
        *("denoise", str(shot / "f.####.exr"), "-o", f"{shot}/denoised/", "--frames", "1-5x2", "--quality", "best"),
        *("--backend", "cpu", "--temporal", "--passes", "--no-denoise-alpha", "--skip-existing"),
    ]


@pytest.mark.parametrize(("quality", "is_passed_on"), [(None, True), ("fast", True), ("realtime", False)])
def test_the_prefilter_goes_to_the_batch_unless_the_model_has_none(quality, is_passed_on):
    state = ViewerState(denoising=Denoising(quality=quality, prefilter=True))
    assert ("--prefilter" in shot_arguments(state, ShotForm(("a.exr",), output="b"))) == is_passed_on


@pytest.mark.parametrize(
    ("platform", "expected"),
    [("linux", "grainless -o 'a'\"'\"'b $(c)'"), ("win32", "grainless -o 'a''b $(c)'")],
)
def test_a_name_stays_text_in_the_command(platform, expected):
    assert command_line(["-o", "a'b $(c)"], platform) == expected
