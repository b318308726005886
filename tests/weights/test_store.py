import io
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from grainless.weights.errors import WeightsError, WeightsUnavailableError
from grainless.weights.store import WeightStore


class _Mirror(BaseHTTPRequestHandler):
    """Redirects first, as GitHub does for a file in LFS."""

    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.drops:
            self.wfile.write(self.server.drops.pop())
        elif not self.path.startswith("/media/"):
            self.send_response(302)
            self.send_header("Location", "/media" + self.path)
            self.end_headers()
        elif self.server.body is None:
            self.send_error(404)
        else:
            self.send_response(200)
            self.send_header("Content-Length", str(len(self.server.body) + self.server.missing_bytes))
            self.end_headers()
            self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(cache, tiny, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), _Mirror) as server:
        server.requests, server.body, server.missing_bytes = [], tiny, 0
        server.drops = []  # what is sent before hanging up, for the first few requests
        monkeypatch.setenv("GRAINLESS_WEIGHTS_URL", f"http://127.0.0.1:{server.server_port}/models/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("GRAINLESS_OFFLINE")
        monkeypatch.setattr("grainless.weights.download.RETRY_WAITS_S", (0, 0))
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def put(folder, data):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tiny.tza").write_bytes(data)
    return folder / "tiny.tza"


def test_the_folder_comes_before_the_variable_and_that_before_the_cache(cache, tiny, tmp_path, monkeypatch):
    (tmp_path / "given").mkdir()
    monkeypatch.setenv("GRAINLESS_WEIGHTS", str(tmp_path / "named"))
    store = WeightStore(tmp_path / "given")
    assert store.find("tiny") is None
    for folder, data in ((cache, tiny), (tmp_path / "named", b"retrained"), (tmp_path / "given", b"retrained")):
        assert put(folder, data) == store.find("tiny") == store.fetch("tiny")


def test_a_model_is_downloaded_once(mirror, cache, tiny):
    assert WeightStore().find("tiny") is None
    assert WeightStore().fetch("tiny").read_bytes() == tiny
    assert WeightStore().fetch("tiny") == cache / "tiny.tza"
    assert mirror.requests == ["/models/tiny.tza", "/media/models/tiny.tza"]
    assert [path.name for path in cache.iterdir()] == ["tiny.tza"]


def test_a_terminal_shows_a_progress_bar(mirror, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    WeightStore().fetch("tiny")
    assert "tiny.tza:" in terminal.getvalue() and "%|" in terminal.getvalue()


@pytest.mark.parametrize(
    ("spoil", "missing_bytes", "cause"),
    [
        (lambda data: None, 0, "HTTP 404"),
        (lambda data: data[:-1] + b"\xff", 0, "wrong SHA-256"),
        (lambda data: data + b"more", 0, "larger"),
        (lambda data: data[:1000], 5000, "failed"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", 0, "LFS pointer"),
    ],
)
def test_a_bad_download_leaves_nothing_and_names_other_ways(mirror, cache, tiny, spoil, missing_bytes, cause):
    mirror.body, mirror.missing_bytes = spoil(tiny), missing_bytes
    with pytest.raises(WeightsUnavailableError, match=f"{cause}.*weights import.*GRAINLESS_WEIGHTS") as caught:
        WeightStore().fetch("tiny")
    assert "\n" not in str(caught.value)
    assert not list(cache.glob("*"))


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"HTTP/1.0 200 OK\r\nContent-Length: 999\r\n\r\nhalf",
        b"HTTP/1.0 200 OK\r\n\r\nhalf",
        b"HTTP/1.0 503 Busy\r\n\r\n",
    ],
)
def test_a_dropped_connection_is_tried_again(mirror, tiny, sent):
    mirror.drops = [sent] * 2
    assert WeightStore().fetch("tiny").read_bytes() == tiny


def test_the_second_address_serves_if_the_first_does_not(mirror, tiny, monkeypatch):
    monkeypatch.delenv("GRAINLESS_WEIGHTS_URL")
    urls = [f"http://127.0.0.1:{mirror.server_port}/{folder}" for folder in ("first", "media")]
    monkeypatch.setattr("grainless.weights.store.PUBLISHER_URLS", urls)
    mirror.drops = [b"HTTP/1.0 404 Not Found\r\n\r\n"]
    assert WeightStore().fetch("tiny").read_bytes() == tiny
    assert mirror.requests == ["/first/tiny.tza", "/media/tiny.tza"]


def test_a_dead_mirror_is_named_without_its_password(mirror, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GRAINLESS_WEIGHTS_URL", f"http://me:hush@127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(WeightsUnavailableError, match=r"from 127\.0\.0\.1.*refused") as caught:
            WeightStore().fetch("tiny")
    assert "hush" not in str(caught.value)


def test_a_mirror_must_be_a_web_address(mirror, monkeypatch):
    monkeypatch.setenv("GRAINLESS_WEIGHTS_URL", "some/folder")
    with pytest.raises(WeightsUnavailableError, match="not an http"):
        WeightStore().fetch("tiny")


def test_offline_asks_nothing_of_the_mirror(mirror, monkeypatch):
    monkeypatch.setenv("GRAINLESS_OFFLINE", "1")
    with pytest.raises(WeightsUnavailableError, match="GRAINLESS_OFFLINE"):
        WeightStore().fetch("tiny")
    assert mirror.requests == []


def test_a_damaged_cached_file_is_noticed_and_replaced(mirror, cache, tiny, monkeypatch):
    store = WeightStore()
    assert put(cache, tiny) == store.find("tiny")
    put(cache, tiny[:-1])
    assert store.find("tiny") is None
    put(cache, tiny[:500] + b"\xff" + tiny[501:])
    monkeypatch.setenv("GRAINLESS_OFFLINE", "1")
    with pytest.raises(WeightsUnavailableError, match="is damaged"):
        store.fetch("tiny")
    monkeypatch.setenv("GRAINLESS_OFFLINE", "0")
    assert store.fetch("tiny").read_bytes() == tiny


def test_an_unwritable_cache_is_explained(mirror, cache):
    cache.parent.write_text("a file where the folder should be")
    with pytest.raises(WeightsUnavailableError, match="GRAINLESS_CACHE"):
        WeightStore().fetch("tiny")


def test_unknown_names_and_folders_are_refused(cache, tmp_path):
    with pytest.raises(WeightsError, match="no model called"):
        WeightStore().fetch("rt_other")
    with pytest.raises(WeightsError, match="not a folder"):
        WeightStore(tmp_path / "absent")


def test_the_download_library_is_not_imported_until_needed():
    check = "import sys, grainless.weights.store; sys.exit('pooch' in sys.modules or 'tqdm' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
