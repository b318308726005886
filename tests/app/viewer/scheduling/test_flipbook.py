"""A sequence's cache of results."""

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.images.reader import read_picture
from grainless.gpu import Denoiser
from tests.app.viewer.driver import flat, write_exr, write_shot

FRAME_BYTES = 2 * flat(0).nbytes  # with its result


@pytest.fixture
def calls(monkeypatch):
    """The tenths in the colour of each frame that is denoised."""
    seen, call = [], Denoiser.__call__
    monkeypatch.setattr(Denoiser, "__call__", lambda *a, **k: seen.append(round(a[1].max() * 10)) or call(*a, **k))
    return seen


def fill(app, count):
    app.until(lambda: len(app.state.playback.cached) == count)


def test_it_fills_ahead_and_then_plays_and_scrubs_without_the_denoiser(start, tmp_path, calls):
    app = start(write_shot(tmp_path / "shot", range(1, 6)))
    fill(app, 5)
    strip = app.control("strip")
    red, green, _ = app.loop.screen.screenshot()[int(strip.bottom) - 3, int(strip.middle[0])]
    assert green > 200 > red
    app.key("space", "e")
    app.frames(7)
    app.click("strip", across=0.7)
    app.until(lambda: app.state.frame.name == "f.0004.exr")
    assert sorted(calls) == [1, 2, 3, 4, 5]


def test_a_change_drops_only_what_it_must(start, tmp_path, calls):
    app = start(write_shot(tmp_path / "shot", range(1, 5)), headless=True)
    fill(app, 4)
    calls.clear()
    write_exr(tmp_path / "new.exr", flat(0.9)).replace(tmp_path / "shot" / "f.0003.exr")
    app.until(lambda: calls)
    fill(app, 4)
    assert calls == [9]
    app.state.denoising.quality = "realtime"
    app.denoised()
    fill(app, 4)
    assert sorted(calls) == [1, 2, 4, 9, 9]


def test_the_budget_bounds_it_and_playback_still_shows_every_frame(start, tmp_path):
    app = start(write_shot(tmp_path / "shot", range(1, 9)), cache_gb=3.5 * FRAME_BYTES / 1e9, headless=True)
    fill(app, 3)
    app.state.images.selected.source.playing, seen = True, []
    for _ in range(10):
        app.frames(1)
        seen.append(round(app.state.frame.color.max() * 10))
        assert len(app.state.playback.cached) <= 3
    assert seen == [2, 3, 4, 5, 6, 7, 8, 1, 2, 3]


def test_keys_set_the_in_and_out_points(start, tmp_path):
    app = start(write_shot(tmp_path / "shot", range(1, 7)))
    app.denoised()
    app.key("period", "shift+Home", "period", "period", "shift+End")
    app.choose("rate", "60 fps")
    timeline = app.state.images.selected.source
    assert (timeline.loop, timeline.fps) == (range(1, 4), 60)


def test_numbered_files_open_as_a_sequence_and_a_folder_as_its_shots(start, room, tmp_path):
    folder = write_shot(tmp_path / "shot", range(1, 4))
    app = start(room)
    app.drop(*sorted(folder.iterdir())[:2])
    assert len(app.denoised() and app.until(lambda: app.state.images.open[1].source.files)) == 2
    for number in (1, 2):
        write_exr(folder / f"other.{number}.exr", flat(0.5))
    app.drop(folder)
    assert [image.name for image in app.state.images.open] == ["room.exr", "f.#.exr", "other.#.exr"]


def test_a_result_of_ours_is_shown_as_it_is(start, room, tmp_path, calls):
    assert run(["denoise", str(room), "-o", str(tmp_path / "clean.exr"), "--quality", "realtime"]) == 0
    calls.clear()
    app = start(tmp_path / "clean.exr", headless=True)
    np.testing.assert_array_equal(app.denoised().denoised.array(), read_picture(tmp_path / "clean.exr").color)
    assert "Already denoised" in app.text and not calls
