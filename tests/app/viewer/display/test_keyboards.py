"""Keys on other layouts, drops from a real sender, and both bindings of imgui."""

import os
import re
import subprocess
import sys
from pathlib import Path

import glfw
import pytest

from grainless.app.state.keys import SECTIONS
from tests.app.viewer.driver import flat, write_exr

from .xdnd import drop

# X11's codes for places on the keyboard, named as on a US one.
PLACES = {"Q": 24, "A": 38, "E": 26, "V": 55, "Y": 29, "Z": 52, "M": 58, "2": 11, "6": 15, "7": 16}
PLACES |= {"minus": 20, "equal": 21, "bracket": 35, "semicolon": 47, "slash": 61}
LAYOUTS = {
    "de": {"a": "A", "z": "Y", "help": "shift+minus", "zoom in": "bracket", "zoom out": "slash", "typed": "e"},
    "fr": {"a": "Q", "z": None, "help": "shift+M", "zoom in": "equal", "zoom out": "6", "typed": "e"},
    "ru": {"a": "A", "z": "Z", "help": "shift+7", "zoom in": "equal", "zoom out": "minus", "typed": "\u0443"},
}


def press(app, chord):
    *held, place = chord.split("+")
    app.key("+".join([*held, str(PLACES[place])]))


@pytest.fixture(params=LAYOUTS)
def keys(request, display):
    subprocess.run(["setxkbmap", "-display", display, request.param], check=True)
    yield LAYOUTS[request.param]
    subprocess.run(["setxkbmap", "-display", display, "us"], check=True)


def test_keys_work_on_the_canvas_and_in_a_field(keys, start, room, tmp_path):
    app = start(room, write_exr(tmp_path / "b.exr", flat(0.5)))
    app.denoised()
    press(app, "E")
    press(app, "2")
    assert app.state.view.tone.exposure_stops == 0.5 and app.denoised("b.exr")
    fitted = app.panes[0].zoom
    press(app, keys["zoom in"])
    assert app.panes[0].zoom > fitted
    press(app, keys["zoom out"])
    assert app.panes[0].zoom == pytest.approx(fitted)
    press(app, keys["help"])
    assert app.state.window.show_help
    app.key("Escape")
    app.click("Source")
    app.click("address")
    press(app, f"ctrl+{keys['a']}")
    press(app, "E")
    assert app.state.images.listen_address == keys["typed"] and app.state.view.tone.exposure_stops == 0.5


def test_altgr_as_windows_sends_it_is_not_ctrl(start, room):
    app = start(room)
    app.surface._on_key(None, glfw.KEY_Q, 0, glfw.PRESS, glfw.MOD_CONTROL | glfw.MOD_ALT)
    app.settle()
    assert not app.state.quit
    app.surface._on_key(None, glfw.KEY_Q, 0, glfw.PRESS, glfw.MOD_CONTROL)
    app.settle()
    assert app.state.quit


@pytest.mark.parametrize(
    "uri_list", [b"file:///caf%E9.exr\r\n", b"\xff\xfe", b"", None, b"file:///" + b"n" * 5000, b"file:///a%00b\r\n"]
)
def test_a_malformed_drop_leaves_the_viewer_working(start, display, room, tmp_path, uri_list):
    app = start(room)
    app.denoised()
    window = glfw.get_x11_window(app.surface.handle)
    drop(display, window, uri_list, app.loop.step)
    drop(display, window, write_exr(tmp_path / "b b.exr", flat(0.5)).as_uri().encode() + b"\r\n", app.loop.step)
    assert app.denoised("b b.exr")


def test_the_manual_lists_every_row_of_the_key_table():
    manual = (Path(__file__).parents[4] / "docs" / "keys.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^\| (.+?) \| (.+?) \|$", manual, re.MULTILINE))
    assert {(row.keys, row.meaning) for rows in SECTIONS.values() for row in rows if row.keys} <= listed


def test_a_binding_that_is_not_installed_gets_one_line():
    command = [sys.executable, "-m", "grainless.app.cli.main", "--headless"]
    done = subprocess.run(command, env=os.environ | {"GRAINLESS_IMGUI": "absent"}, capture_output=True, text=True)
    assert done.returncode == 1 and "pip install slimgui" in done.stderr and len(done.stderr.splitlines()) == 1
