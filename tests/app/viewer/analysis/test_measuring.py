"""References, the look inside the network, records and saving, from the window."""

import csv
import json

import numpy as np
import OpenImageIO as oiio
import pytest

from grainless.app.cli.main import run
from grainless.app.images.reader import read_frame
from grainless.app.measure.quality.flip import flip_missing
from grainless.app.state.contents import Content
from grainless.app.state.inspection import HISTOGRAM_STOPS
from grainless.app.state.view import Layout
from grainless.app.viewer.analysis.feature_maps import GUTTER, MAX_SHEET_PX, make_sheet
from grainless.app.viewer.analysis.inspector import histogram
from grainless.gpu import Denoiser
from tests.app.viewer.driver import assert_shows, bytes_of, flat, write_exr


def test_a_loaded_reference_gives_the_figures_of_compare(start, room, small, tmp_path, capsys):
    reference = write_exr(tmp_path / "clean.exr", small.reference)
    app = start(room, layout=Layout.SIDE_BY_SIDE)
    app.denoised()
    app.key("ctrl+shift+o")
    app.click("entry clean.exr")
    app.click("confirm")
    scores = app.until(lambda: all(app.state.scores) and app.state.scores)
    app.key("ctrl+s")
    app.key("Return")
    app.until(lambda: "Saved" in app.text)
    for path, half in ((room, scores[0]), (tmp_path / "room_denoised.exr", scores[1])):
        assert run(["compare", str(path), str(reference), "--json"]) == 0
        figures = json.loads(capsys.readouterr().out)
        assert (half.psnr_db, half.flip) == pytest.approx((figures["psnr"], figures["flip"]))
        assert (half.rel_mse, half.hdr_flip) == pytest.approx((figures["rel_mse"], figures["hdr_flip"]))
        assert f"{figures['psnr']:.2f} dB" in app.text
        assert ("FLIP is left out" if figures["flip"] is None else f"{figures['flip']:.4f}") in app.text
    assert scores[1].psnr_db > scores[0].psnr_db + 3
    np.testing.assert_array_equal(read_frame(tmp_path / "room_denoised.exr").albedo, read_frame(room).albedo)

    app.xdotool("keydown", "shift")
    peeked = app.picture(1)
    app.xdotool("keyup", "shift")
    assert_shows(peeked, bytes_of(small.reference))
    app.move(*app.place(4, 6))
    assert app.state.inspection.probe.values["reference"] == pytest.approx(small.reference[6, 4])
    app.key("m")
    for pane, half in enumerate(() if flip_missing() else scores[:2]):
        assert np.corrcoef(app.picture(pane).sum(axis=2).ravel(), half.error_map.array().ravel())[0, 1] > 0.95


def test_a_pinned_result_is_held_against_another_model(start, room, tmp_path):
    app = start(room)
    app.denoised()
    app.key("p")
    assert app.until(lambda: app.state.scores[1]).identical
    app.state.denoising.quality = "balanced"
    app.loop.step()
    assert "working out" in app.text and "identical" not in app.text
    assert 25 < app.until(lambda: app.state.scores[1]).psnr_db < 60
    app.xdotool("mousemove", *map(int, app.control("image 1").middle), "click", 3)
    assert app.until(lambda: app.state.compare.reference.name == "room.exr" and app.state.scores[0]).identical
    app.drop(write_exr(tmp_path / "other.exr", flat(0.5)))
    app.denoised("other.exr")
    assert app.state.scores == (None, None) and "cannot be compared" in app.text


def test_the_tracers_error_falls_with_samples(start):
    app = start(size=(32, 18), temporal=False)
    app.denoised()
    tracer = app.state.images.selected.source
    tracer.accumulate, tracer.samples_per_frame = True, 16
    app.until(lambda: app.state.result.frame.live.samples >= 128)
    app.key("shift+p")
    tracer.samples_per_frame = 1
    app.click("Restart from one sample")
    app.until(lambda: len(app.state.compare.error_curve) > 2 and 20 <= app.state.compare.error_curve[-1].samples < 128)
    first, *_, last = app.state.compare.error_curve
    assert last.samples > first.samples and last.noisy_db > first.noisy_db + 2
    assert first.denoised_db > first.noisy_db


def test_clicking_a_layer_shows_its_feature_maps_and_closed_it_costs_nothing(start, room, small, monkeypatch):
    calls, feature_maps = [], Denoiser.feature_maps
    monkeypatch.setattr(Denoiser, "feature_maps", lambda *a, **k: calls.append(a[1]) or feature_maps(*a, **k))
    app = start(room)
    layer = app.denoised().info.network.layer("enc_conv1")
    assert not calls
    app.click("enc_conv1")
    assert app.until(lambda: app.state.inspection.features).shape == (24, 40, 32)
    assert "32\N{MULTIPLICATION SIGN}32\N{MULTIPLICATION SIGN}3" in app.text
    assert f"{layer.parameter_count:,} parameters" in app.text
    app.click("channel", across=0.5)
    channel = app.until(lambda: app.state.inspection.features.channel)
    with Denoiser(quality="fast", backend="cpu") as denoiser:
        expected = feature_maps(denoiser, "enc_conv1", small.color, small.albedo, small.normal)[..., channel]
    x, y = app.place(np.arange(40), np.arange(24))
    shown = app.loop.screen.screenshot()[np.ix_(y.astype(int), x.astype(int))].sum(axis=2)
    assert np.corrcoef(shown.ravel(), expected.ravel())[0, 1] > 0.9
    app.key("Escape")
    calls.clear()
    before = app.state.result
    app.key("F5")
    app.until(lambda: app.state.result is not before)
    assert not calls and app.panes[0].content is Content.A


def test_a_sheet_holds_every_channel_and_is_bounded():
    maps = np.zeros((6, 8, 5), np.float32)
    maps[::2] = np.arange(1, 6)
    sheet = make_sheet("layer", maps, None).picture.array()
    assert (sheet != GUTTER).sum() == maps.size and (sheet == 1).sum() == maps.size // 2
    large = make_sheet("layer", np.broadcast_to(np.float32(1), (1088, 1920, 64)), None).picture.array()
    assert max(large.shape) < 1.05 * MAX_SHEET_PX


def test_the_histogram_counts_stops_and_survives_faults():
    color = flat(0.26, 4, 4)
    color[0] = [[np.nan] * 3, [np.inf] * 3, [-1] * 3, [0] * 3]
    shares = histogram(color, srgb=False)
    assert (shares[0], shares[4 * (-2 - HISTOGRAM_STOPS[0])], shares[-1]) == (3 / 16, 12 / 16, 1 / 16)


def test_the_record_button_writes_a_row_for_each_denoised_frame(start, tmp_path):
    app = start()
    app.denoised()
    app.click("Record")
    first = app.state.timing.recording_to
    app.frames(4)
    app.state.denoising.quality = "balanced"
    app.denoised()
    app.click("Record")
    assert app.state.timing.recording_to is None and first.parent == tmp_path
    with first.open() as file:
        rows = list(csv.DictReader(file))
    details = json.loads(first.with_suffix(".json").read_text())
    assert len(rows) == details["frames"]["denoised"] >= 4 and details["frames"]["window"] >= len(rows)
    assert all(float(value) > 0 for name, value in rows[-1].items() if name.endswith("_ms"))
    assert json.loads(first.with_suffix(".2.json").read_text())["model"] == "rt_hdr_alb_nrm"


def test_saving_asks_before_replacing_and_typing_is_not_taken_for_keys(start, room, tmp_path):
    app, stored = start(room), room.read_bytes()
    app.denoised()
    app.key("ctrl+s")
    app.enter_path("room.exr")
    assert "Replace it?" in app.text
    app.key("Escape")
    assert app.state.window.dialog is None and room.read_bytes() == stored and app.state.view.tone.exposure_stops == 0
    app.key("F12")
    app.key("ctrl+a", "ctrl+x")
    assert app.surface.get_clipboard() == "room_screenshot.png"
    app.surface.set_clipboard("seen.png")
    app.key("ctrl+v", "Return")
    app.until(lambda: "Saved" in app.text)
    saved = oiio.ImageBuf(str(tmp_path / "seen.png")).get_pixels(oiio.UINT8)
    app.state.messages.clear()
    np.testing.assert_array_equal(saved[50:680, :900], app.loop.screen.screenshot()[50:680, :900])
