"""Menus, words, dialogs and the layer table, worked with the mouse."""

import numpy as np

from grainless.app.sources.source import HasCamera
from grainless.app.state import geometry, layer_times
from grainless.app.state.keys import MENUS, ROWS
from grainless.app.state.layer_times import LayerTimes, TypicalTime
from grainless.app.state.messages import window_log
from grainless.app.tracer.catalogue import load_scene
from tests.app.viewer.driver import flat, write_exr

SPHERE = """shapes = [{ kind = "sphere", material = "m" }]\nmaterials.m = {}\n"""


def test_every_command_is_in_its_menu_with_its_key(start, room):
    app = start(room, quality="realtime")
    app.denoised()
    for menu in dict.fromkeys(row.menu for row in ROWS if row.commands):
        top, _, below = menu.partition("/")
        assert top in MENUS
        app.key("Escape")
        app.click(f"menu {top}")
        if below:
            app.click(f"menu {menu}")
        text, drawn = app.text, app.loop.screen.overlay.ui.controls
        for command in (command for row in ROWS if row.menu == menu for command in row.commands):
            if label := command.label_in(app.state):
                assert drawn[f"{menu}/{label}"].bottom < 720 and f"\n{command.key_text}\n" in text
    chords = [chord for row in ROWS for command in row.commands for chord in command.chords]
    assert len(chords) == len(set(chords))


def test_an_entry_acts_and_one_with_nothing_to_do_says_why(start, room):
    app = start(room, quality="realtime")
    app.denoised()
    app.pick("View/Tone/Exposure up")
    assert app.state.view.tone.exposure_stops == 0.5 and not app.loop.screen.overlay.ui.has_open_list
    app.pick("View/Hide the overlay")
    assert not app.state.window.show_overlay
    app.move(9, 9)
    app.click("show overlay")
    app.click("Temporal")
    app.pick("View/Temporal stability")
    app.until(lambda: "no other frames" in app.text)
    assert app.state.denoising.temporal is None


def test_a_pixel_is_copied_exactly_by_key_or_by_menu(start, room, small):
    app = start(room, quality="realtime")
    app.denoised()
    app.move(*app.place(5, 7))
    app.key("ctrl+c")
    assert app.surface.get_clipboard().startswith("pixel: 5, 7\n")
    app.pick("View/Copy a pixel")
    app.xdotool("mousemove", *map(int, app.place(70, 9)), "click", 1)
    values = dict(line.split(": ") for line in app.surface.get_clipboard().splitlines())
    np.testing.assert_array_equal(np.float32(values["noisy"].split(", ")), small.color[9, 70])
    assert values["pixel"] == "70, 9" and app.state.view.zoom is None


def test_a_copied_camera_goes_into_a_scene_file(start, tmp_path):
    app = start(quality="realtime")
    app.denoised()
    app.key("space", "ctrl+Left")
    app.pick("View/Copy the camera")
    (tmp_path / "a.toml").write_text(SPHERE + app.surface.get_clipboard())
    assert load_scene(tmp_path / "a.toml").camera == app.state.can(HasCamera).camera


def test_a_long_message_is_whole_and_leaves_the_picture_where_it_is(start, room):
    app = start(room, headless=True, quality="realtime")
    app.denoised()
    before, plain = geometry.panes(app.state), app.loop.screen.screenshot()
    window_log.warning("word " * 100)
    app.settle()
    changed_rows = np.flatnonzero((app.loop.screen.screenshot() != plain)[:, :890].any(axis=(1, 2)))
    assert geometry.panes(app.state) == before and 4 * 14 < np.ptp(changed_rows) < 8 * 14


def test_two_qualities_are_compared_on_whichever_image_is_selected(start, room, tmp_path, small):
    app = start(room, write_exr(tmp_path / "z.exr", small.color * 2))
    app.denoised()
    app.click("Compare")
    app.choose("side A", "Realtime")
    for name in ("room.exr", "z.exr"):
        app.denoised(name)
        assert [(side.frame.name, side.result.info.quality) for side in app.state.sides] == [
            (name, "realtime"),
            (name, "fast"),
        ]
        assert "A\nRealtime\nB\nFast\n" in app.text
        app.click("image 2")
    app.choose("side B", "Realtime")
    assert app.until(lambda: app.state.scores[0]).identical
    app.state.compare.against.quality = "balanced"
    app.loop.step()
    assert "working out" in app.text and "identical" not in app.text
    app.choose("side A", "Noisy")
    assert app.state.compare.against is None and app.denoised().info.quality == "balanced"


def test_typing_replaces_the_name_in_the_dialogs_folder_and_ctrl_q_works_there(start, tmp_path):
    (tmp_path / "renders").mkdir()
    app = start(quality="realtime")
    app.key("ctrl+o")
    app.enter_path(write_exr(tmp_path / "renders/a_long_name.exr", flat(0.5)))
    app.denoised("a_long_name.exr")
    app.key("ctrl+s")
    app.type("b.exr")
    app.key("Return")
    app.until((tmp_path / "renders/b.exr").exists)
    app.key("ctrl+s")
    app.key("ctrl+q")
    assert app.state.quit


def test_a_block_of_the_network_is_sized_by_its_tensor_and_opens_its_maps(start, room):
    app = start(room, quality="balanced")
    app.denoised()
    first, deep, narrow = (app.control(f"block {name}") for name in ("enc_conv0", "enc_conv5a", "dec_conv0"))
    assert first.height == narrow.height > deep.height and deep.width > first.width > narrow.width
    app.click("block dec_conv3a")
    assert app.until(lambda: app.state.inspection.features).layer == "dec_conv3a"


def test_the_table_holds_a_rolling_median_without_the_start_up(monkeypatch):
    monkeypatch.setattr(layer_times, "REFRESH_S", 0)
    times = LayerTimes()
    times.add({"a": 900}, is_warm=False)
    assert times.typical() == {"a": TypicalTime(900, None)}
    for time_ms, is_warm in ((4, True), (500, True), (2, True), (800, False), (6, True), (3, True)):
        times.add({"a": time_ms}, is_warm=is_warm)
    assert times.typical() == {"a": TypicalTime(4, 1.5)} and times.frames == 5
    monkeypatch.setattr(layer_times, "REFRESH_S", 1e6)
    for time_ms in (10, 20):
        for _ in range(layer_times.ROLLING_FRAMES):
            times.add({"a": time_ms}, is_warm=True)
        assert times.typical() == {"a": TypicalTime(10, 0)}
