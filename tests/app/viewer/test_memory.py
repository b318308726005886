"""What the viewer remembers from one launch to the next."""

import json
from contextlib import contextmanager

import glfw
import pytest

from grainless.app import Viewer
from grainless.app.state.view import Layout, Window
from grainless.app.viewer.launch import opened
from grainless.app.viewer.options import ViewOptions
from grainless.app.viewer.settings_file import read_settings, update_settings
from tests.app.viewer.driver import Driver

FORMAT_1 = {
    "format": 1,
    "window_size": [900, 600],
    "window_position": [40, 30],
    "window_maximised": False,
    "sidebar_width": 400,
    "pass_list_width": 120,
    "show_passes": False,
    "tab": "Source",
    "layout": "grid",
    "view": {"view": "Raw / sRGB - Display", "look": "", "input_space": "", "ocio": ""},
    "last_folder": "/renders",
    "recent": ["/renders/a.exr", "/renders/b.####.exr"],
}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINLESS_CONFIG", str(tmp_path))
    return tmp_path / "settings.json"


@pytest.fixture
def launch(stored, display, monkeypatch, caplog):
    monkeypatch.setenv("DISPLAY", display)

    @contextmanager
    def running(*paths, **settings):
        with opened(
            ViewOptions(paths, backend="cpu", quality="realtime", size=(32, 24), remembers=True, **settings)
        ) as loop:
            yield Driver(loop, caplog)

    return running


def test_the_next_launch_is_as_the_last_was_left(launch, room):
    with launch(room) as app:
        app.denoised()
        app.click("Side by side")
        app.click("Display")
        app.choose("view", view := app.until(lambda: app.state.color_choices.views)[1])
        for grip, x in (("sidebar grip", 803), ("pass list grip", 197)):
            app.drag(app.control(grip).middle, (x, 300))
        glfw.set_window_size(app.surface.handle, 1100, 640)
        app.until(lambda: app.state.window.size_px == (1100, 640))
    with launch() as app:
        app.until(lambda: app.state.view.color_view.view == view)
        window = app.state.window
        assert (window.size_px, window.sidebar_px, window.pass_list_px) == ((1100, 640), 480, 200)
        assert (app.state.view.layout, window.tab) == (Layout.SIDE_BY_SIDE, "Display")
        assert window.last_folder == room.parent
        app.pick(f"File/Open recent/{room}")
        assert app.denoised("room.exr")


def test_format_1_opens_whole(launch, stored):
    stored.write_bytes(json.dumps(FORMAT_1).encode("utf-16"))
    with launch() as app:
        app.until(lambda: app.state.view.color_view.view == FORMAT_1["view"]["view"])
        window, placement = app.state.window, app.surface.placement
        assert (placement.size, placement.position) == ((900, 600), (40, 30))
        assert (window.sidebar_px, window.pass_list_px, window.show_passes, window.tab) == (400, 120, False, "Source")
        assert app.state.view.layout is Layout.GRID and str(window.last_folder) == "/renders"
        assert list(map(str, app.state.images.recent)) == FORMAT_1["recent"]


def test_flags_win_for_their_own_run_only(launch, stored):
    stored.write_text(json.dumps(FORMAT_1))
    with launch(window=(800, 500), layout=Layout.SPLIT, view="sRGB") as app:
        app.denoised()
        assert (app.state.window.size_px, app.state.view.layout) == ((800, 500), Layout.SPLIT)
        assert app.state.view.color_view.view == "sRGB" and app.state.window.sidebar_px == 400
    assert json.loads(stored.read_text()) == FORMAT_1


def test_a_monitor_or_a_view_that_is_gone_is_passed_over(launch, stored):
    gone = {"window_size": [5000, 600], "window_position": [4000, 0], "view": FORMAT_1["view"] | {"view": "Gone"}}
    stored.write_text(json.dumps(FORMAT_1 | gone))
    with launch() as app:
        app.until(lambda: app.state.color_choices.views)
        assert app.surface.placement.size == (1400, 600) and app.surface.placement.position[0] < 100
        assert app.state.view.color_view.view == "sRGB" and not app.reports


@pytest.mark.parametrize("how", [{"headless": True}, {"frames": 1}, None], ids=str)
def test_unattended_runs_and_programs_neither_read_nor_write(launch, stored, room, how):
    stored.write_text(text := json.dumps(FORMAT_1))
    with launch(room, **how) if how else Viewer(backend="cpu", quality="realtime") as app:
        state = app.state if how else app._loop.state
        assert state.view.layout is Layout.SPLIT and state.window.sidebar_px == Window().sidebar_px
        state.window.tab = "Display"
    assert stored.read_text() == text


@pytest.mark.parametrize(
    "content", [b"", b"\xff\x00{", b"[1]", b'{"format": "x"}', b"[" * 99999, b" " * 2**21], ids=range(6)
)
def test_a_damaged_file_gives_the_usual_settings_and_is_kept_aside(stored, content, caplog):
    stored.write_bytes(content)
    assert read_settings(stored) == {} and "is damaged" in caplog.text
    update_settings(stored, {"tab": "Source"})
    assert read_settings(stored) == {"tab": "Source"} and stored.with_suffix(".damaged.json").read_bytes() == content


@pytest.mark.parametrize(
    "bad", [None, -1, 1e99, "\0", "/a\0", "/\ud800", [], [[], {}], [10**9, 1], {"view": 1}], ids=ascii
)
def test_a_bad_value_costs_only_its_own_setting(stored, bad):
    for name in FORMAT_1.keys() - {"format"} - ({"recent"} if bad == [] else set()):
        stored.write_text(json.dumps(FORMAT_1 | {name: bad}))
        assert read_settings(stored).keys() == FORMAT_1.keys() - {"format", name}


def test_a_newer_format_is_left_alone(stored, caplog):
    stored.write_text(text := json.dumps(FORMAT_1 | {"format": 2}))
    update_settings(stored, {"tab": "Display"})
    assert read_settings(stored) == {} and "newer grainless" in caplog.text and stored.read_text() == text


def test_two_windows_keep_each_others_changes(stored):
    update_settings(stored, {"tab": "Source", "recent": ["/a"]})
    update_settings(stored, {"layout": "grid", "recent": ["/b"]})
    assert read_settings(stored) == {"tab": "Source", "layout": "grid", "recent": ["/b", "/a"]}


def test_a_folder_that_cannot_be_written_costs_a_warning(stored, caplog):
    stored.touch()
    update_settings(stored / "settings.json", {"tab": "Source"})
    assert "not saved" in caplog.text
