"""The camera under a real mouse and keys."""

import subprocess

import numpy as np
import pytest

from grainless.app.sources.source import HasCamera
from grainless.app.state import geometry


@pytest.fixture
def app(start):
    app = start(quality="realtime")
    app.denoised()
    return app


def camera(app):
    return app.state.can(HasCamera).camera


def test_a_drag_orbits_the_middle_button_slides_and_the_wheel_moves_in(app):
    home = camera(app)
    app.drag((200, 300), (250, 320))
    assert camera(app) == home.orbited(0.3, 0.12)
    for held in ((), ("shift",)):
        app.key("c")
        press, release = (("keydown", *held), ("keyup", *held)) if held else ((), ())
        button = 1 if held else 2
        app.xdotool(
            "mousemove", 300, 300, *press, "mousedown", button, "mousemove", 350, 300, "mouseup", button, *release
        )
        assert camera(app) == home.panned(50 / app.panes[0].data.height, 0)
    app.xdotool("click", 4)
    assert camera(app).distance == pytest.approx(0.9 * home.distance) and app.state.view.zoom is None
    assert app.state.inspection.probe and "Right + WASDQE" in app.text


def test_the_wipe_and_pixel_zoom_stay_within_reach(app):
    home, fitted, (x, y) = camera(app), app.panes[0].zoom, app.control("wipe").middle
    app.drag((x, y), (x - 100, y))
    assert geometry.wipe_x(app.panes) == x - 100
    app.xdotool("mousemove", 600, 300, "keydown", "ctrl", "click", "--repeat", 4, "--delay", 1, 4)
    assert app.state.view.zoom == pytest.approx(2 * fitted)
    left = app.panes[0].data.x
    app.drag((600, 300), (640, 300))
    app.xdotool("keyup", "ctrl")
    assert app.panes[0].data.x == left + 40 and camera(app) == home


@pytest.mark.parametrize(("keys", "axis"), [("ws", (0, 0, 1)), ("da", (1, 0, 0)), ("eq", (0, 1, 0))])
def test_the_right_button_looks_around_and_flies(app, keys, axis):
    home, tone = camera(app), app.state.view.tone
    app.xdotool("mousemove", 200, 300, "mousedown", 3, "mousemove", 280, 300)
    assert camera(app) == home.turned(0.2, 0)
    for key, sign in zip(keys, (1, -1), strict=True):
        before = camera(app)
        app.key(key)
        moved, wanted = (np.subtract(end.eye, before.eye) for end in (camera(app), before.walked(*axis)))
        assert moved / np.linalg.norm(moved) == pytest.approx(sign * wanted / np.linalg.norm(wanted))
    # A key that is held goes on flying, and does not take up its other meaning when the button is let go.
    subprocess.run(["xdotool", "keydown", keys[0]], check=True)
    for _ in range(3):
        before = camera(app)
        app.until(lambda: camera(app) != before)  # noqa: B023
    app.xdotool("mouseup", 3, "sleep", 0.8, "keyup", keys[0])
    before = camera(app)
    app.frames(2)
    assert (camera(app), app.state.view.tone, app.state.view.layer) == (before, tone, None)


def test_a_double_click_focuses_there_and_home_frames_the_scene(app):
    home, red = camera(app), (-0.65, 0.26, 1.25)
    x, y, ahead = home.projection((64, 36), (0, 0, 0)) @ (*red, 1)
    app.xdotool("mousemove", *map(int, app.place(x / ahead, y / ahead)), "click", "--repeat", 2, "--delay", 20, 1)
    assert camera(app).eye == pytest.approx(home.eye)
    assert np.linalg.norm(np.subtract(camera(app).target, red)) == pytest.approx(0.26, abs=1e-3)
    assert camera(app).distance == pytest.approx(np.linalg.norm(np.subtract(red, home.eye)) - 0.26, abs=1e-3)
    focused = camera(app)
    app.key("Home")
    assert camera(app) == focused.framing(app.state.can(HasCamera).outline(), 64 / 36) != focused
