"""Opening, switching and following sources in the window."""

import socket
import struct
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import tevclient

from grainless.app.sources.source import Renders
from grainless.app.sources.tev.address import parse_address
from grainless.app.state.actions import Action
from grainless.app.state.view import Layout
from grainless.app.viewer import open_images as library
from grainless.app.viewer.scheduling import worker
from grainless.gpu import Denoiser

from ..sources.tev.sending import send_and_hang_up
from ..sources.tev.wire import framed, texts, update_planar
from .driver import assert_shows, bytes_of, flat, write_exr


def test_the_tracer_is_denoised_live_and_the_right_button_moves_its_camera(start):
    app = start(layout=Layout.SIDE_BY_SIDE, temporal=False)
    app.until(lambda: len(app.state.timing.frame_ms) > 1)  # the graph needs two, after the warm-up
    first = app.state.result
    with Denoiser(quality="fast", backend="cpu") as denoiser:
        expected = denoiser(first.frame.color, first.frame.albedo, first.frame.normal)
    assert_shows(app.picture(0), bytes_of(first.frame.color))
    assert_shows(app.picture(1), bytes_of(expected))
    assert "p95" in app.text and "copied through the host" in app.text

    app.key("space")
    app.drag((300, 360), (420, 360), button=3)
    app.until(
        lambda: (
            not app.state.images.selected.source.is_out_of_date
            and app.loop.scheduler.stream(app.state.images.selected).is_current
        )
    )
    assert np.abs(app.state.result.frame.normal - first.frame.normal).mean() > 0.1


def test_the_overlay_switches_scene_size_and_quality(start):
    app = start()
    app.denoised()
    app.key("space")
    app.choose("quality", "Balanced")
    assert app.denoised().info.model == "rt_hdr_alb_nrm"
    app.choose("scene", app.state.images.scenes[1])
    app.until(lambda: app.state.result.frame.name == app.state.images.scenes[1])
    app.click("Source")
    app.choose("size", "320x180")
    app.until(lambda: app.state.result.denoised.shape == (180, 320, 3))
    app.choose("scene", "sample render")
    assert {"albedo", "normal"} <= set(app.denoised("sample.exr").frame.origin.roles)


def test_a_quality_that_cannot_be_had_is_reported_and_the_last_comes_back(start, room, monkeypatch, tmp_path):
    app = start(room)
    app.denoised()
    real = worker.Denoiser

    def without_balanced(**options):
        return real(**options | ({"weights": tmp_path / "absent"} if options["quality"] == "balanced" else {}))

    monkeypatch.setattr(worker, "Denoiser", without_balanced)
    app.choose("quality", "Balanced")
    app.until(lambda: app.state.messages)
    assert "absent" in app.text
    assert app.state.denoising.quality == app.denoised().info.quality == "fast"


@pytest.mark.parametrize("contents", [b"", b"not a picture at all", None])
def test_a_bad_file_gives_a_message_and_the_picture_stays(start, room, tmp_path, contents):
    app = start(room)
    app.denoised()
    before = app.picture()
    if contents is not None:
        (tmp_path / "bad.exr").write_bytes(contents)
    app.drop(tmp_path / "bad.exr")
    message = app.until(lambda: app.state.messages)[0]
    assert "bad.exr" in message.text and message.text in app.text and app.reports == [message.text]
    assert_shows(app.picture()[:, :36], before[:, :36], tolerance=0)


def test_the_list_follows_tevs_keys_and_names_stay_text(start, tmp_path):
    names = ["a##1%s%n.exr", "b\nc.exr", "über_渲染.0001.exr"]
    paths = [write_exr(tmp_path / name, flat(0.2 * number)) for number, name in enumerate(names, 1)]
    app = start(*paths, layout=Layout.NOISY)
    app.denoised()
    assert names[0] in app.text and names[2] in app.text and "b\ufffdc.exr" in app.text
    for key, number in (("Down", 2), ("End", 3), ("s", 1), ("2", 2), ("ctrl+w", 3), ("Up", 1)):
        app.key(key)
        app.denoised(names[number - 1])
        assert_shows(app.pixel(3, 3), bytes_of(np.float32(0.2 * number)))
    app.click("close 1")
    app.key("ctrl+w")
    app.pick("Help/Keys and mouse")
    app.key("ctrl+w", "Escape")
    assert not app.state.images.open and "Drop a render here" in app.text


def test_files_out_of_sight_are_let_go_and_read_again(start, tmp_path, monkeypatch):
    monkeypatch.setattr(library, "MAX_HIDDEN_BYTES", 2 * 4 * flat(0).nbytes)
    app = start(
        *(write_exr(tmp_path / f"{'abcdef'[number]}.exr", flat(number / 8)) for number in range(6)), headless=True
    )
    for image in [*app.state.images.open, app.state.images.open[0]]:
        app.state.request(Action.SELECT, image)
        assert app.denoised(image.name).frame.color[0, 0, 0] == "abcdef".index(image.name[0]) / 8
        app.settle()
        assert sum(image.result is not None for image in app.state.images.open) <= 3


def test_roles_can_be_overridden(start, room):
    app = start(room)
    app.denoised()
    app.key("i")
    app.choose("normal", "none")
    app.until(lambda: app.state.result.info.model == "rt_hdr_alb_small")
    app.choose("color", "albedo")
    app.until(lambda: app.state.result.frame.origin.roles["color"] == "albedo")


def test_the_window_never_waits_for_the_denoiser_and_the_newest_frame_wins(start, tmp_path, monkeypatch):
    gate, entered, call = threading.Event(), threading.Event(), Denoiser.__call__
    path = write_exr(tmp_path / "a.exr", flat(0.1))
    app = start(path, layout=Layout.SIDE_BY_SIDE)
    first = app.denoised()

    def held_up(*arguments, **options):
        entered.set()
        gate.wait(60)
        return call(*arguments, **options)

    monkeypatch.setattr(Denoiser, "__call__", held_up)
    for value in (0.25, 0.5, 0.75):
        write_exr(tmp_path / ".new.exr", flat(value)).replace(path)
        app.until(lambda value=value: entered.is_set() and app.state.images.selected.newest.frame.color.max() == value)
    app.key("e", "e")
    assert app.state.result is first
    assert_shows(app.pixel(9, 9, pane=0), bytes_of(np.float32(0.2)))
    assert_shows(app.pixel(9, 9, pane=1), bytes_of(2 * first.denoised.array()[9, 9]))
    gate.set()
    app.until(lambda: app.state.frame.color.max() == 0.75)
    counters = app.state.timing.counters
    assert (counters.source, counters.denoised, counters.dropped) == (4, 3, 1)


def test_a_folder_plays_scrubs_and_follows_a_running_render(start, tmp_path):
    folder = tmp_path / "shot"
    folder.mkdir()
    for number in range(3):
        color = flat(0.1 * (number + 1))
        color[0, 0] = np.nan if number == 1 else color[0, 0]
        write_exr(folder / f"shot.{950 + number:04}.exr", color)
    app = start(listen="0", layout=Layout.NOISY)
    app.drop(folder)
    app.denoised("shot")
    sequence, seen = app.state.images.selected.source, []
    app.key("space")
    for _ in range(4):
        app.frames(1)
        seen.append(int(app.state.result.frame.origin.path.stem[-1]))
    assert np.all(np.diff(seen) % 3 == 1)
    app.click("strip", across=0.9)
    app.until(
        lambda: (
            app.state.result.frame.origin.path.name == "shot.0952.exr"
            and all(sequence.summary(file.path) for file in sequence.files)
        )
    )
    assert not sequence.playing
    app.move(3, 717)
    strip, screen = app.control("strip"), app.loop.screen.screenshot()
    bars = screen[
        int(strip.y) : int(strip.bottom), [int(strip.x + strip.width * share) for share in (1 / 6, 1 / 2, 5 / 6)]
    ]
    assert list(bars[1, :, 0] > 200) == [False, True, False]
    assert np.all(np.diff((bars[6:-5, :, 2] > 50).sum(axis=0)) > 0)

    whole = write_exr(tmp_path / "whole.exr", flat(0.8)).read_bytes()
    (folder / "shot.0953.exr").write_bytes(whole[:-20])
    app.until(lambda: len(sequence.files) == 4)
    app.type(".")
    app.until(lambda: sequence.pending)
    assert "shot.0953.exr is pending" in app.text
    assert_shows(app.pixel(9, 9), bytes_of(np.float32(0.3)))
    (folder / "shot.0953.exr").write_bytes(whole)
    app.until(lambda: app.state.result.frame.origin.path.name == "shot.0953.exr")
    assert_shows(app.pixel(9, 9), bytes_of(np.float32(0.8)))


def test_a_folder_opens_fitted_though_its_first_frame_is_bad(start, room, tmp_path):
    folder = tmp_path / "shot"
    folder.mkdir()
    (folder / "1.exr").write_text("not a picture at all")
    write_exr(folder / "2.exr", flat(0.5))
    app = start(room)
    app.denoised()
    app.key("ctrl+0")
    app.drop(folder)
    assert app.denoised("shot").frame.origin.path.name == "2.exr"
    assert app.state.view.zoom is None and "1.exr" in app.reports[0]


def test_the_listen_switch_takes_a_stream_and_keeps_the_view_when_it_restarts(start, small):
    app = start(layout=Layout.NOISY)
    app.state.images.listen_address = "0"
    app.click("Listen")
    port = int(app.state.images.listening_on.rpartition(":")[2])
    with tevclient.Ipc("127.0.0.1", port) as client:
        for crop in (small, small.crop(20, 30)):
            height, width = crop.color.shape[:2]
            client.create_image("beauty", width, height, ["R", "G", "B"])
            client.update_image("beauty", np.array(crop.color), ["R", "G", "B"])
            app.until(lambda crop=crop: app.state.frame and np.array_equal(app.state.frame.color, crop.color))
            app.key("e", "e", *["ctrl+0"] * (crop is small))
        assert app.denoised("beauty").info.model == "rt_hdr_small" and app.state.view.zoom == 1
        assert_shows(app.picture(), bytes_of(4 * crop.color))
        client.close_image("beauty")
        app.until(lambda: app.state.can(Renders))
    app.click("Listen")
    assert app.state.images.listening_on is None


def test_a_busy_port_is_explained(start, room):
    app = start(room)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        app.key("i")
        app.click("address")
        app.key("ctrl+a")
        app.type(port)
        app.key("Return")
    assert app.state.images.listening_on is None and str(port) in app.state.messages[0].text


def test_a_still_picture_is_not_redrawn(start, room):
    app = start(room)
    app.denoised()
    app.settle()
    drawn = app.state.timing.counters.window
    for _ in range(10):
        app.loop.step()
    assert app.state.timing.counters.window == drawn


def test_resizing_and_minimising_are_safe(start):
    app = start(layout=Layout.GRID, headless=True)
    for size in ((1, 1), (349, 67), (90, 700), (700, 400)):
        app.surface.resize(size)
        app.state.window.show_help, app.state.window.dialog = size[0] < 700, Action.OPEN if size[0] < 700 else None
        app.frames(2)
        assert app.loop.screen.screenshot().shape == (size[1], size[0], 3)
    app.surface.minimise(True)
    before = vars(app.state.timing.counters).copy()
    for _ in range(5):
        app.loop.step()
    assert vars(app.state.timing.counters) == before
    app.surface.minimise(False)
    app.frames(2)
    assert_shows(app.picture(), bytes_of(app.state.result.frame.color))


def test_a_stream_closed_as_its_renderer_asks_for_the_front_stays_closed_until_it_is_created_again(start, room):
    app = start(room, listen="0", headless=True)
    app.denoised("room.exr")
    images = app.state.images
    port = SimpleNamespace(address=parse_address(images.listening_on))
    create = framed(b"\4\1" + texts("render") + struct.pack("<3i", 32, 24, 3) + texts(*"RGB"))
    frame = create, update_planar("render", "RGB", 0, 0, np.full((3, 24, 32), 0.5, np.float32))
    send_and_hang_up(port, *frame)
    app.denoised("render")

    # The viewer takes no step between these two, so the request for the front is still waiting at the close.
    send_and_hang_up(port, *frame)
    app.state.request(Action.CLOSE, images.selected)
    app.loop.step()
    assert [image.name for image in images.open] == ["room.exr"]
    app.denoised("room.exr")

    send_and_hang_up(port, *frame)
    assert np.all(app.denoised("render").frame.color == 0.5)
    assert [image.name for image in images.open] == ["room.exr", "render"]
