"""With no Intel weights the viewer starts on the built-in model and offers ways to get them."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.app.viewer.driver import assert_shows, flat, write_exr
from tests.support.blender import bare_machine, install_blender  # noqa: F401


@pytest.fixture
def mirror(weights_cache, tmp_path, monkeypatch):
    """A loopback server that answers once its gate is opened."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            server.gate.wait(60)
            super().do_GET() if server.has_files else self.send_error(404)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=weights_cache / "weights"))
    server.gate, server.has_files = threading.Event(), True
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    monkeypatch.setenv("GRAINLESS_WEIGHTS_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("GRAINLESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("GRAINLESS_OFFLINE")
    yield server
    server.gate.set()
    server.shutdown()
    server.server_close()


def test_a_file_is_denoised_at_once_and_again_when_the_download_ends(start, room, mirror):
    app = start(room, quality=None, headless=True)
    assert app.denoised().info.model == "realtime"
    assert "built-in" in app.text and len(app.reports) == 1
    mirror.gate.set()
    app.until(lambda: app.state.result.info.model == "rt_hdr_calb_cnrm_large")
    assert not app.state.result.info.notices


def test_a_failed_download_leaves_the_built_in_model(start, room, mirror):
    mirror.has_files = False
    mirror.gate.set()
    app = start(room, quality=None, headless=True)
    app.until(lambda: any("Staying on the built-in model" in message.text for message in app.state.messages))
    assert app.denoised().info.model == "realtime"


@pytest.mark.usefixtures("bare_machine")
def test_a_window_asks_before_it_downloads_and_may_try_again(start, room, mirror):
    mirror.has_files = False
    mirror.gate.set()
    app = start(room, quality=None)
    app.control("Download")
    assert "import weights" not in app.loop.screen.overlay.ui.controls and not app.state.denoising.offer.problem
    app.click("close offer")
    app.click("Get Intel's weights…")
    app.click("Download")
    app.until(lambda: "HTTP 404" in app.text)
    mirror.has_files = True
    app.click("Download")
    app.until(lambda: app.state.result.info.quality == "best")
    assert app.state.denoising.offer is None


@pytest.mark.usefixtures("bare_machine")
def test_one_click_takes_the_weights_from_blender_for_a_quality_that_lacked_them(start, room, weights_cache):
    install_blender(Path.home() / "blender-4.5", weights_cache)
    app = start(room, quality="realtime")
    app.denoised()
    app.choose("quality", "Balanced")
    app.control("import weights")
    app.click("Download")
    assert app.state.denoising.quality == "realtime" and not app.state.denoising.offer.work  # it is offline
    app.click("import weights")
    app.until(lambda: app.state.result.info.quality == "balanced")


@pytest.mark.usefixtures("bare_machine")
def test_a_blender_that_the_user_points_to_brings_weights_and_views(start, tmp_path, weights_cache):
    install_blender(Path.home() / "tools", weights_cache)
    app = start(write_exr(tmp_path / "a.exr", flat(0.8)), quality=None)
    app.click("Display")
    app.click("Find Blender…")
    app.click("entry tools")
    app.click("confirm")
    app.until(lambda: app.state.result.info.quality == "best" and "AgX / sRGB" in app.state.color_choices.views)
    app.choose("view", "AgX / sRGB")
    assert_shows(app.pixel(3, 3), 0.4 * 255)


def test_the_default_is_realtime_for_the_tracer_and_best_for_a_file(start, room):
    app = start(quality=None)
    assert app.denoised().info.quality == "realtime"
    app.drop(room)
    assert app.denoised("room.exr").info.quality == "best"
