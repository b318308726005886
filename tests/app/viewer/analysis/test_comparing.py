"""Any A against any B, a closer look, and sending the layout out."""

import av
import numpy as np
import OpenImageIO as oiio
import pytest

from grainless.app.cli.main import run
from grainless.app.state.actions import Action
from grainless.app.state.view import Layout
from grainless.gpu import Denoiser
from tests.app.viewer.driver import assert_shows, bytes_of, flat, write_exr, write_shot

QUICK = ["--headless", "--backend", "cpu", "--quality", "realtime"]


def test_each_side_has_its_own_image_and_quality(start, room, small, tmp_path):
    other = write_exr(tmp_path / "other.exr", small.color * 2)
    app = start(room, other, layout=Layout.SIDE_BY_SIDE)
    a = app.denoised().denoised.array()
    app.key("shift+2")
    app.click("Compare")
    app.choose("side B", "Realtime")
    app.until(lambda: app.state.sides[1].result and app.state.sides[1].result.model == "realtime")
    with Denoiser(quality="realtime", backend="cpu") as denoiser:
        b = denoiser(small.color * 2)
    assert_shows(app.picture(0), bytes_of(a))
    assert_shows(app.picture(1), bytes_of(b))
    app.until(lambda: app.state.scores[0] and app.loop.is_settled)
    assert app.state.scores[0].rel_mse == pytest.approx(np.mean((a - b) ** 2 / (b**2 + 0.01)), rel=1e-3)
    app.choose("side A", "Noisy")
    app.choose("side B", "Noisy")
    app.click("Difference")
    app.until(lambda: app.state.sides[1].result.denoised is None)
    assert_shows(app.picture(), bytes_of(small.color))


def test_another_size_is_explained_not_stretched(start, room, tmp_path):
    app = start(room, against=write_exr(tmp_path / "b.exr", flat(0.5)), layout=Layout.SIDE_BY_SIDE, headless=True)
    app.denoised()
    assert "B is 32x24 and A is 80x48" in app.text and app.picture(1)[:16].max() < 30


def test_two_sequences_are_locked_by_frame_number(start, tmp_path):
    a, b = write_shot(tmp_path / "a", range(1, 5)), write_shot(tmp_path / "b", range(2, 7))
    app = start(a, against=b, headless=True)
    app.denoised()
    assert "B has no frame 1" in app.text
    app.state.images.selected.source.playing = True
    for _ in range(6):
        app.frames(1)
        first, second = app.state.sides
        assert (
            second.problem if first.frame.origin.path.name.endswith("1.exr") else first.frame.name == second.frame.name
        )


def test_channels_gamma_and_false_colour(start, tmp_path):
    color, alpha = flat((0.1, 0.25, 0.6)), np.full((24, 32), 0.5, np.float32)
    app = start(write_exr(tmp_path / "a.exr", color, alpha=alpha), layout=Layout.NOISY)
    app.denoised()
    for key, value in (("2", 0.1), ("3", 0.25), ("4", 0.6), ("5", 0.5), ("6", 0.2434)):
        app.key(f"ctrl+{key}")
        assert_shows(app.pixel(3, 3), bytes_of(np.float32(value)))
    app.key("ctrl+3", *["g"] * 5)
    assert_shows(app.pixel(3, 3), 255 * (bytes_of(np.float32(0.25)) / 255) ** (1 / 1.5))
    app.key("shift+Right")
    assert_shows(app.pixel(3, 3), 255 * np.array([0.1, 0.8, 0.2]))
    assert "false colour" in app.text


def test_values_are_written_in_the_pixels_at_high_zoom(start, tmp_path):
    app = start(write_exr(tmp_path / "a.exr", flat((0.125, 7, 0.5))), layout=Layout.NOISY, headless=True)
    app.denoised()
    assert "0.125" not in app.text
    app.state.view.zoom = 100
    assert app.text.count("0.125\n7\n0.5") > 40


def test_escape_closes_an_open_list(start, room):
    app = start(room)
    app.denoised()
    app.pick("Help/Keys and mouse")
    app.click("quality")
    assert "Balanced" in app.text
    app.key("Escape")
    assert "Balanced" not in app.text and app.state.window.show_help


def test_an_exported_picture_is_the_layout_at_its_own_size(start, room, small, tmp_path):
    app = start(room)
    clean = app.denoised().denoised.array()
    app.key("e", "e", "ctrl+e")
    app.key("Return")
    app.until(lambda: "Saved" in app.text)
    saved = oiio.ImageBuf(str(tmp_path / "room_view.png")).get_pixels(oiio.UINT8)
    assert saved.shape == (48, 80, 3) and saved[:, 39:41].min() > 220
    assert_shows(saved[:, :39], bytes_of(2 * small.color)[:, :39])
    assert_shows(saved[:, 41:], bytes_of(2 * clean)[:, 41:])


def greys_of(path):
    with av.open(str(path)) as movie:
        return [frame.to_ndarray(format="rgb24")[4, 4].mean() for frame in movie.decode(video=0)]


def test_a_movie_holds_the_loop_once(start, tmp_path):
    app = start(write_shot(tmp_path / "shot", range(1, 7)), layout=Layout.NOISY, headless=True)
    app.denoised()
    timeline = app.state.images.selected.source
    timeline.in_point, timeline.out_point = 2, 4
    app.state.request(Action.EXPORT, tmp_path / "a.mp4")
    app.until(lambda: "Saved" in app.text)
    assert_shows(greys_of(tmp_path / "a.mp4"), bytes_of(np.float32([0.3, 0.4, 0.5])), tolerance=3)


def test_the_command_exports_a_whole_sequence_or_so_many_traced_frames(tmp_path):
    write_shot(tmp_path / "shot", range(1, 5))
    assert run([str(tmp_path / "shot" / "f.####.exr"), *QUICK, "--export", str(tmp_path / "a.mp4")]) == 0
    assert_shows(greys_of(tmp_path / "a.mp4"), bytes_of(np.float32([0.1, 0.2, 0.3, 0.4])), tolerance=3)
    assert run([*QUICK, "--size", "33x17", "--frames", "3", "--export", str(tmp_path / "b.mp4")]) == 0
    assert len(greys_of(tmp_path / "b.mp4")) == 3
