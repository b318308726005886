import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from grainless.app.images.options import ReadOptions
from grainless.app.images.sequences import watching as watch
from grainless.app.images.sequences.frame_files import FrameFile
from grainless.app.sources import loading
from grainless.app.sources.file import FileSource

from .helpers import GUIDED, frames_during, poll_until, until, value_of, write_flat


@pytest.fixture
def opened(monkeypatch):
    monkeypatch.setattr(watch, "RESCAN_INTERVAL_S", 0.05)
    with ExitStack() as stack:
        yield lambda path: stack.enter_context(closing(FileSource(FrameFile(path, "", None))))


def test_a_file_is_handed_out_once_until_reloaded(opened, tmp_path):
    source = opened(write_flat(tmp_path / "über_渲染.0001.exr", 0.5, GUIDED))
    assert source.loading
    frame = until(source.poll)
    assert value_of(frame) == 0.5 and frame.normal is not None and not source.loading
    write_flat(tmp_path / "unrelated.exr", 1)
    assert frames_during(source, 0.3) == []
    source.reload()
    assert value_of(until(source.poll)) == 0.5


def test_polling_never_waits_and_a_load_under_old_options_is_dropped(opened, tmp_path, monkeypatch):
    release, read_frame = threading.Event(), loading.read_frame
    monkeypatch.setattr(loading, "read_frame", lambda *given, **more: release.wait(30) and read_frame(*given, **more))
    source = opened(write_flat(tmp_path / "a.exr", 0.5, GUIDED))
    assert source.poll() is None and source.poll() is None
    source.set_options(ReadOptions(albedo="none"))
    release.set()
    assert until(source.poll).albedo is None


def test_the_system_announces_a_change(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "RESCAN_INTERVAL_S", 1e9)
    source = opened(write_flat(tmp_path / "a.exr", 0.5))
    until(source.poll)
    frames_during(source, 0.3)
    write_flat(tmp_path / ".new.exr", 2).replace(tmp_path / "a.exr")
    assert value_of(until(source.poll)) == 2


def test_a_change_is_seen_where_watching_is_refused(opened, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("too many watches")

    monkeypatch.setattr("watchfiles.watch", refuse)
    source = opened(write_flat(tmp_path / "a.exr", 0.5))
    until(source.poll)
    write_flat(tmp_path / ".new.exr", 2).replace(tmp_path / "a.exr")
    assert value_of(until(source.poll)) == 2


@pytest.mark.parametrize("kept", [0, 0.3, 0.95])
def test_an_unfinished_file_is_reported_and_retried(opened, tmp_path, kept):
    whole = write_flat(tmp_path / "a.exr", 0.5).read_bytes()
    (tmp_path / "a.exr").write_bytes(whole[: int(kept * len(whole))])
    source = opened(tmp_path / "a.exr")
    assert poll_until(source, lambda: source.pending) == []
    assert "a.exr" in source.problem and not source.loading
    assert frames_during(source, 0.7) == []
    (tmp_path / "a.exr").write_bytes(whole)
    assert value_of(until(source.poll)) == 0.5 and not source.pending


def test_a_file_that_changes_while_it_is_read_is_read_again(opened, tmp_path, monkeypatch):
    read_frame = loading.read_frame

    def read_then_overwrite(path, *arguments, **options):
        frame = read_frame(path, *arguments, **options)
        if value_of(frame) == 1:
            write_flat(tmp_path / ".new.exr", 2).replace(path)
        return frame

    monkeypatch.setattr(loading, "read_frame", read_then_overwrite)
    assert value_of(until(opened(write_flat(tmp_path / "a.exr", 1)).poll)) == 2


def test_a_missing_file_opens_when_it_appears(opened, tmp_path):
    source = opened(tmp_path / "later" / "a.exr")
    poll_until(source, lambda: not source.loading)
    assert "a.exr" in source.problem
    (tmp_path / "later").mkdir()
    write_flat(tmp_path / "later" / "a.exr", 0.5)
    assert value_of(until(source.poll)) == 0.5


def test_a_guide_file_written_later_is_picked_up(opened, tmp_path):
    source = opened(write_flat(tmp_path / "shot.exr", 0.5))
    assert until(source.poll).albedo is None
    write_flat(tmp_path / "shot_albedo.exr", 0.25)
    assert until(source.poll).albedo.max() == 0.25


def test_files_in_one_folder_share_a_watcher_that_ends_with_them(opened, tmp_path):
    def watchers():
        return [thread for thread in threading.enumerate() if getattr(thread, "folder", None) == tmp_path]

    sources = [opened(write_flat(tmp_path / f"{index}.exr", 1)) for index in range(3)]
    for source in sources:
        until(source.poll)
    assert len(watchers()) == 1
    for source in sources:
        source.close()
    until(lambda: not watchers())


def test_python_exits_cleanly_with_a_source_left_open(tmp_path):
    script = """
import sys
from pathlib import Path
from grainless.app.images.options import AUTOMATIC
from grainless.app.sources.openers import openings
next(openings([Path(sys.argv[1])])).open_source(AUTOMATIC).poll()
"""
    path = write_flat(tmp_path / "a.exr", 1)
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
