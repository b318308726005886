from contextlib import ExitStack, closing

import pytest

from grainless.app.viewer.launch import open_surface
from grainless.app.viewer.options import ViewOptions
from tests.app.viewer.driver import Driver, virtual_display, write_exr


@pytest.fixture(scope="package")
def display():
    with virtual_display() as name:
        yield name


@pytest.fixture
def start(request, monkeypatch, tmp_path, caplog):
    """Opens a viewer in a real window at the screen's corner, or with `headless=True` in none."""
    for name in ("WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def start_viewer(*paths, **settings):
            from grainless.app.viewer.loop import Loop

            defaults = {"window": (1280, 720), "size": (64, 36), "backend": "cpu", "quality": "fast"}
            options = ViewOptions(paths=paths, **defaults | settings)
            if not options.headless:
                monkeypatch.setenv("DISPLAY", request.getfixturevalue("display"))
            surface = stack.enter_context(closing(open_surface(options)))
            driver = Driver(stack.enter_context(closing(Loop(surface, options))), caplog)
            if not options.headless:
                # With no window manager, keys go to the window under the pointer.
                driver.move(3, options.window[1] - 3)
            return driver

        yield start_viewer


@pytest.fixture
def small(render):
    return render.crop(48, 80)


@pytest.fixture
def room(tmp_path, small):
    return write_exr(tmp_path / "room.exr", small.color, small.albedo, small.normal)
