"""Repeatable runs, true times, the user's own scenes, and the steady picture."""

import csv
import json
import time

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.images.reader import read_picture
from grainless.app.measure.records.reader import read_record
from grainless.app.state.actions import Action
from grainless.app.state.view import Layout
from grainless.app.tracer.catalogue import scene_path
from grainless.weights.tza import write_tza
from tests.app.measure.records.test_record import FORMAT_1
from tests.support.networks import random_tensors

from .driver import bytes_of

QUICK = ["--headless", "--backend", "cpu", "--quality", "realtime", "--size", "48x27"]


def saved_frames(folder, *flags):
    assert run([*QUICK, "--frames", "4", "--save-frames", str(folder / "f.##.exr"), *map(str, flags)]) == 0
    assert sorted(path.name for path in folder.iterdir()) == [f"f.0{number}.exr" for number in range(1, 5)]
    return np.array([read_picture(path).color for path in sorted(folder.iterdir())])


def test_two_runs_of_one_command_denoise_the_same_pixels(tmp_path):
    flags = ["--scene", "orrery", "--samples", 2, "--camera-path", "orbit"]
    first = saved_frames(tmp_path / "a", *flags, "--seed", 5, "--record", tmp_path / "run.csv")
    np.testing.assert_array_equal(saved_frames(tmp_path / "a", *flags, "--seed", 5), first)
    assert np.abs(saved_frames(tmp_path / "b", *flags, "--seed", 6) - first).mean() > 1e-3
    details = json.loads((tmp_path / "run.json").read_text())
    assert {"samples": 2, "seed": 5, "camera_path": "orbit"}.items() <= details["settings"].items()
    assert details["frames"]["dropped"] == 0 and details["clocks"]["display_gl_ms"] == "gl"
    record = read_record(tmp_path / "run.csv")
    assert list(record.warm_up[:2]) == ["start-up"] * 2 and (record.layer_ms["temporal"] > 0).all()
    for stage in ("source_gl", "upload_gl", "display_gl"):
        assert 0 <= record.stage_ms[stage].min() <= record.stage_ms[stage].max() < details["duration_s"] * 1000
    assert (record.stage_ms["latency"] > record.stage_ms["denoise"]).all() and record.memory_mb["host"].min() > 20


def test_saved_frames_never_replace_a_file_of_the_users(room, capsys):
    mine = room.rename(room.with_name("f.1.exr"))
    stored = mine.read_bytes()
    assert run([*QUICK, "--save-frames", str(room.with_name("f.#.exr"))]) == 1
    assert mine.read_bytes() == stored and "f.1.exr exists" in capsys.readouterr().err


def test_a_flight_is_recorded_and_flown_again(start, tmp_path):
    app = start()
    app.denoised()
    app.click("Source")
    app.click("Record path")
    path = app.state.timing.camera_path_to
    app.key("ctrl+Left", "z")
    app.frames(2)
    camera = app.state.images.selected.source.camera
    app.click("Record path")
    from grainless.app.tracer.camera_path import load_camera_path

    flight = load_camera_path(path, app.state.images.selected.source.home_camera)
    assert flight.at(flight.frames - 1) == camera != app.state.images.selected.source.home_camera


def test_a_pause_or_a_dialog_is_no_frame_and_a_key_drops_a_marker(start, tmp_path):
    app = start(record=tmp_path / "run.csv")
    app.frames(3)
    app.click("marker")
    app.type("=turn")
    app.key("Return")
    app.key("shift+m")
    app.frames(1)
    app.key("space")
    deadline_s = time.monotonic() + 1.5
    app.until(lambda: time.monotonic() > deadline_s)
    app.key("space")
    app.frames(3)
    app.state.request(Action.RECORD, None)
    app.settle()
    record = read_record(tmp_path / "run.csv")
    after_pause = np.diff(record.time_s).argmax() + 1
    assert np.isnan(record.stage_ms["frame"][after_pause]) and np.isfinite(record.stage_ms["frame"][-1])
    assert [name for name in record.marker if name] == ["=turn"]
    with (tmp_path / "run.csv").open() as file:
        assert "'=turn" in [row["marker"] for row in csv.DictReader(file)]


def test_the_vsync_switch_and_a_dropped_record(start):
    app = start(vsync=False)
    app.denoised()
    assert not app.surface.vsync
    app.click("Vsync")
    app.drop(FORMAT_1)
    assert app.surface.vsync and "format-1.csv: p50 30.0" in app.text


def test_a_dropped_scene_is_traced_and_reloaded_and_a_mistake_keeps_the_last(start, tmp_path):
    path, text = tmp_path / "mine.toml", scene_path("studio").read_text()
    path.write_text(text)
    app = start()
    app.drop(path)
    app.until(lambda: app.state.frame and app.state.frame.name == "mine.toml")
    path.write_text(text.replace('"sphere"', '"ball"', 1))
    assert "sphere" in app.until(lambda: app.reports)[0]
    app.frames(2)
    path.write_text(scene_path("orrery").read_text())
    app.until(lambda: app.state.images.selected.source.is_animated)


def test_f5_reads_the_weights_again(start, room, tmp_path):
    write_tza(tmp_path / "w.tza", random_tensors(1))
    app = start(room, weights=tmp_path / "w.tza", quality=None)
    before = app.denoised().denoised.array()
    write_tza(tmp_path / "w.tza", random_tensors(2))
    app.key("F5")
    app.until(lambda: not np.array_equal(app.denoised().denoised.array(), before))


def test_choosing_high_turns_the_prefilter_on_and_the_batch_agrees(start, room, tmp_path):
    app = start(room)
    app.denoised()
    app.choose("quality", "High")
    result = app.denoised()
    assert result.settings.prefilter and result.model.endswith("_large")
    assert run(["denoise", str(room), "-o", "out.exr", "--quality", "high", "--prefilter", "--backend", "cpu"]) == 0
    np.testing.assert_array_equal(read_picture(tmp_path / "out.exr").color, result.denoised.array())
    app.pick("Compare/Side A/Balanced")
    a, b = app.until(lambda: app.denoised() and app.state.sides[1].result.info and app.state.sides)
    assert (a.result.model, b.result.model) == ("rt_hdr_alb_nrm", result.model) and not a.result.settings.prefilter


def shown_frames(app, count):
    frames = []
    for _ in range(count):
        app.frames(1)
        frames.append(bytes_of(app.state.result.denoised.array()))
    return np.array(frames)


def test_at_rest_the_picture_converges_until_temporal_is_turned_off(start):
    app = start(quality="realtime")
    steady = shown_frames(app, 32)[-6:]
    assert "Realtime · temporal" in app.text
    app.key("t")
    app.denoised()
    boiling = shown_frames(app, 6)
    jumps = [(np.abs(np.diff(frames, axis=0)).max(axis=3) > 8).mean() for frames in (steady, boiling)]
    assert jumps[0] < 0.005 and jumps[1] > 0.1 and "· temporal" not in app.text


@pytest.mark.parametrize("temporal", [True, False])
def test_a_layout_shows_where_history_was_rejected(start, temporal):
    app = start(layout=Layout.HISTORY, camera_path="orbit", temporal=temporal, headless=True)
    app.frames(4)
    if temporal:
        rejected = app.state.result.rejected.array()
        assert np.corrcoef(app.picture(1).sum(axis=2).ravel(), rejected.ravel())[0, 1] > 0.95
    else:
        assert "with Temporal on" in app.text


def test_a_tracer_slower_than_the_denoiser_gives_one_frame_for_each_one_drawn(start):
    app = start(headless=True, quality="realtime")
    app.frames(4)
    counters, worker, steps = app.state.timing.counters, app.loop.scheduler._worker, []
    for _ in range(10):
        while worker._is_working or worker._mailboxes:
            time.sleep(0.002)
        traced, shown = counters.source, counters.denoised
        app.loop.step()
        steps.append((counters.source - traced, counters.denoised - shown))
    assert steps[-6:] == [(1, 1)] * 6
    assert counters.dropped == 0
