"""With no Intel weights the viewer starts on the built-in model and fetches in the background."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest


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


def test_the_default_is_realtime_for_the_tracer_and_best_for_a_file(start, room):
    app = start(quality=None)
    assert app.denoised().info.quality == "realtime"
    app.drop(room)
    assert app.denoised("room.exr").info.quality == "best"
