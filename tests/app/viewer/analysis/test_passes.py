"""The list of passes."""

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.images.reader import read_frame, read_pass
from grainless.app.state.actions import Action
from grainless.app.state.view import Layout
from grainless.app.viewer.analysis.data_range import readable_span
from tests.app.viewer.analysis.test_comparing import greys_of
from tests.app.viewer.driver import assert_shows, bytes_of, flat, write_exr


@pytest.fixture
def layered(tmp_path, small):
    depth = np.broadcast_to(np.linspace(20, 30, 80, dtype=np.float32)[:, None], (48, 80, 3)).copy()
    depth[:10], depth[10] = 1e10, 2.5e8
    passes = {"DiffDir": small.color[::-1] / 2, "Emit": small.color / 4, "Depth": depth}
    return write_exr(tmp_path / "a.exr", small.color, small.albedo, small.normal, **passes)


@pytest.mark.parametrize("name", ["DiffDir", "Emit"])
def test_a_click_shows_a_pass_with_the_wipe_as_the_batch_denoises_it(start, layered, tmp_path, name):
    app = start(layered, reference=layered)
    beauty = app.denoised()
    app.click(f"pass {name}")
    app.denoised()
    assert (
        run(["denoise", str(layered), "-o", "out.exr", "--layer", name, "--quality", "fast", "--backend", "cpu"]) == 0
    )
    noisy, clean = (read_pass(path, beauty.frame, name)[0].color for path in (layered, tmp_path / "out.exr"))
    np.testing.assert_array_equal(app.state.sides[1].picture.array(), clean)
    assert_shows(app.picture()[:, :37], bytes_of(noisy)[:, :37])
    assert_shows(app.picture()[:, 43:], bytes_of(clean)[:, 43:])
    assert app.state.scores == (None, None) and "not measured" in app.text
    app.click("pass RGB")
    assert app.state.sides[1].result is beauty


def test_depth_fills_the_range_whatever_its_background(start, layered):
    app = start(layered, layout=Layout.NOISY, headless=True)
    app.denoised()
    app.state.choose_pass("Depth")
    app.denoised()
    app.state.request(Action.NORMALISE)
    app.settle()
    assert_shows(app.picture()[20, :, 0], np.linspace(0, 255, 80))
    assert app.picture()[:10].min() == 255 and "black is 20, white 30" in app.text


@pytest.mark.parametrize("background", [1e10, 65504, np.inf, np.nan])
def test_the_range_leaves_out_a_background_that_is_most_of_the_picture(background):
    depth = np.full((100, 100), background, np.float32)
    depth[:2] = [[3], [7]]
    assert readable_span(depth) == (3, 7) and readable_span(depth[2:]) == (0, 1)
    assert (
        readable_span(depth + 0.1 * (depth < 9), (3, 7)) == (3, 7) != readable_span(depth * (1 + (depth < 9)), (3, 7))
    )


def test_a_pass_of_another_view_layer_has_that_layers_guides(tmp_path):
    def view(name, value):
        return {f"{name}.{label}": flat(value) for label in ("Combined", "Denoising Albedo", "VolumeDir")}

    path = write_exr(tmp_path / "a.exr", flat(0), **view("A", 0.2), **view("B", 0.7))
    beauty = read_frame(path)
    assert [read_pass(path, beauty, name)[0].albedo.max() for name in ("A.VolumeDir", "B.VolumeDir")] == pytest.approx(
        [0.2, 0.7]
    )


def test_side_b_shows_the_same_pass_or_says_that_it_has_none(start, layered, room):
    app = start(layered, against=room, headless=True)
    app.denoised()
    app.state.choose_pass("Emit")
    app.denoised()
    assert "room.exr has no pass Emit" in app.text and app.state.sides[0].is_ready


def test_a_movie_of_a_pass_has_each_frames_own(start, tmp_path):
    (shot := tmp_path / "shot").mkdir()
    for number in range(1, 5):
        write_exr(shot / f"f.{number}.exr", flat(1), Emit=flat(number / 10))
    app = start(shot, layout=Layout.NOISY, quality="realtime", headless=True)
    app.denoised()
    app.state.choose_pass("Emit")
    app.state.request(Action.EXPORT, tmp_path / "a.mp4")
    app.until(lambda: "Saved" in app.text)
    assert_shows(greys_of(tmp_path / "a.mp4"), bytes_of(np.float32([0.1, 0.2, 0.3, 0.4])), tolerance=3)
