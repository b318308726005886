"""What the canvas shows, pixel by pixel."""

import itertools

import numpy as np
import PyOpenColorIO as ocio
import pytest

from grainless.app.images.writer import write_pixels
from grainless.app.state.contents import Content
from grainless.app.state.geometry import regions
from grainless.app.state.view import Layout
from tests.app.viewer.driver import assert_shows, bytes_of, flat, write_exr
from tests.support.oracle import oidn_denoise


def test_a_dropped_render_shows_noisy_beside_denoised_in_every_layout(start, room, small):
    app = start()
    app.denoised()
    app.drop(room)
    app.denoised("room.exr")
    clean = oidn_denoise(small.color, small.albedo, small.normal, quality="fast")
    split = app.picture()
    assert_shows(split[:, :37], bytes_of(small.color)[:, :37])
    assert_shows(split[:, 43:], bytes_of(clean)[:, 43:])
    assert "albedo and normal" in app.text and "dec_conv1a" in app.text and "Denoised\nFast\n" in app.text
    assert "rt_hdr" not in app.text
    app.move(*app.control("caption B").middle)
    app.until(lambda: "Weights: rt_hdr_alb_nrm_small" in app.text)

    for button, pictures in {
        "Side by side": [bytes_of(small.color), bytes_of(clean)],
        "Noisy": [bytes_of(small.color)],
        "Denoised": [bytes_of(clean)],
        "Difference": [bytes_of(np.abs(clean - small.color))],
        "Grid": [bytes_of(small.color), bytes_of(clean), bytes_of(small.albedo), (small.normal / 2 + 0.5) * 255],
    }.items():
        app.click(button)
        assert len(app.panes) == len(pictures)
        for pane, expected in enumerate(pictures):
            assert_shows(app.picture(pane), expected)


def test_the_wipe_drags_and_a_held_key_flips(start, room, small):
    app = start(room)
    clean = bytes_of(app.denoised().denoised.array())
    app.drag(app.control("wipe").middle, app.place(10, 24))
    assert_shows(app.picture()[:, 13:], clean[:, 13:])
    assert_shows(app.picture()[:, :8], bytes_of(small.color)[:, :8])
    app.xdotool("keydown", "b")
    held = app.picture()
    app.xdotool("keyup", "b")
    assert_shows(held, bytes_of(small.color))
    assert_shows(app.picture()[:, 13:], clean[:, 13:])


def test_keys_set_exposure_and_offset(start, tmp_path):
    color = flat(0.1)
    color[:, 16:] = 0.3
    app = start(write_exr(tmp_path / "steps.exr", color), layout=Layout.NOISY)
    denoised = app.denoised().denoised.array()
    for keys, expected in (
        (["e", "e"], 0.2),
        (["shift+e"], 0.1 * 2**0.5),
        (["r", "o"], 0.2),
        (["n"], (0.1 - denoised.min()) / np.ptp(denoised)),
        (["r"], 0.1),
    ):
        app.key(*keys)
        assert_shows(app.pixel(3, 3), bytes_of(np.float32(expected)))


def test_zoom_keeps_the_pixel_under_the_pointer_and_a_drag_pans(start, room, small):
    app = start(room, layout=Layout.NOISY)
    app.denoised()
    fitted = app.panes[0].zoom
    app.move(*app.place(20, 30))
    app.xdotool("click", "--repeat", 4, "--delay", 1, 4)
    assert app.panes[0].zoom == pytest.approx(2 * fitted)
    assert (app.state.inspection.probe.x, app.state.inspection.probe.y) == (20, 30)
    x, y = app.place(20, 30)
    app.drag((x, y), (x + 70, y - 40))
    assert app.place(20, 30) == pytest.approx((x + 70, y - 40), abs=1)
    assert_shows(app.pixel(20, 30), bytes_of(small.color[30, 20]))
    app.key("ctrl+0")
    assert app.panes[0].zoom == 1
    assert_shows(app.picture(), bytes_of(small.color))
    app.type("++")
    assert app.panes[0].zoom == pytest.approx(2)
    app.key("f")
    assert app.panes[0].zoom == fitted


def test_the_probe_gives_stored_values_and_faults_can_be_marked(start, tmp_path, small):
    color = small.color.copy()
    color[5, 7] = np.nan, np.inf, -2
    app = start(write_exr(tmp_path / "broken.exr", color, small.albedo, small.normal))
    result = app.denoised()
    app.move(*app.place(7, 5))
    assert "nan  inf  -2" in app.text
    assert app.state.inspection.probe.values["denoised"] == pytest.approx(result.denoised.array()[5, 7])
    assert result.frame.diagnosis.warnings[0] in app.text
    assert_shows(app.pixel(7, 5), [0, 255, 0])
    app.key("x")
    assert_shows(app.pixel(7, 5), [255, 0, 255])
    assert_shows(app.pixel(30, 30), bytes_of(color[30, 30]))


def test_premultiplied_alpha_lies_over_a_checkerboard(start, tmp_path):
    color, alpha = flat(0.0), np.zeros((24, 32), np.float32)
    color[8:16], alpha[8:16] = 0.25, 0.5
    color[16:] = 0.4, 0, 0  # a glow: light with no coverage
    app = start(write_exr(tmp_path / "glass.exr", color, alpha=alpha), layout=Layout.NOISY)
    app.denoised()
    red = app.picture()[..., 0]
    for rows, light, behind in ((red[:8], 0, 1), (red[8:16], 0.25, 0.5), (red[16:], 0.4, 1)):
        assert_shows([rows.min(), rows.max()], bytes_of(light + behind * np.array([0.05, 0.1])))


def test_the_layer_table_is_the_colours_when_an_alpha_is_denoised_after_it(start, tmp_path):
    alpha = np.random.default_rng(0).binomial(4, 0.5, (24, 32)).astype(np.float32) / 4
    app = start(write_exr(tmp_path / "smoke.exr", flat(0.5) * alpha[..., None], alpha=alpha), quality="best")
    result = app.denoised()
    assert result.info.network.name == result.info.model == "rt_hdr"


@pytest.mark.parametrize("origin", [(20, 10), (-12, -8), (70, 50)])
def test_a_data_window_is_drawn_in_place(start, tmp_path, origin):
    app = start(write_exr(tmp_path / "crop.exr", flat(0.5), origin=origin, display=(64, 48)), headless=True)
    app.denoised()
    app.state.view.layout = Layout.NOISY
    pane = app.panes[0]
    rows, columns = np.nonzero(
        (np.abs(app.loop.screen.screenshot() - bytes_of(np.float32(0.5))) < 1).all(axis=2)[:690, :932]
    )
    top, left = (np.nonzero(np.bincount(line) > 100)[0].min() for line in (rows, columns))
    assert ((left - pane.display.x) / pane.zoom, (top - pane.display.y) / pane.zoom) == pytest.approx(origin, abs=0.2)
    assert pane.display.width == pytest.approx(64 * pane.zoom)


def test_an_eight_bit_picture_is_shown_as_stored(start, tmp_path):
    stored = np.random.default_rng(1).integers(0, 256, (24, 32, 3), np.uint8)
    write_pixels(tmp_path / "plain.png", stored)
    app = start(tmp_path / "plain.png", layout=Layout.NOISY, view="ACES", headless=True)
    app.denoised()
    assert_shows(app.picture(), stored, tolerance=0)


def _through_ocio(config, source, color):
    display = config.getDefaultDisplay()
    transform = ocio.DisplayViewTransform(source, display, config.getDefaultView(display))
    viewed = np.array(color, np.float32, order="C")
    config.getProcessor(transform).getDefaultCPUProcessor().applyRGB(viewed)
    return viewed.clip(0, 1) * 255


def test_the_aces_view_matches_opencolorio_on_the_cpu(start, room, small):
    app = start(room, layout=Layout.NOISY)
    app.denoised()
    app.click("Display")
    app.until(lambda: app.state.color_choices.views and app.state.inspection.histograms)
    app.choose("view", app.state.color_choices.views[1])
    expected = _through_ocio(ocio.Config.CreateFromFile("ocio://default"), "Linear Rec.709 (sRGB)", small.color)
    assert np.abs(expected - bytes_of(small.color)).mean() > 10
    assert_shows(app.picture(), expected, tolerance=2)


def test_the_users_config_gives_the_default_view_with_its_3d_table(start, room, small, tmp_path, monkeypatch):
    """The shape of Blender's AgX: a logarithmic shaper, then a cube."""
    steps = np.linspace(0, 1, 9)
    rows = [f"{r * r} {(g + b) / 2} {b**0.5}" for b, g, r in itertools.product(steps, repeat=3)]
    (tmp_path / "film.cube").write_text("\n".join(["LUT_3D_SIZE 9", *rows, ""]))
    (tmp_path / "config.ocio").write_text(
        """ocio_profile_version: 2
search_path: .
roles: {default: Linear, scene_linear: Linear}
displays: {Monitor: [!<View> {name: Film, colorspace: Film}]}
colorspaces:
  - !<ColorSpace> {name: Linear}
  - !<ColorSpace>
    name: Film
    from_scene_reference: !<GroupTransform>
      children:
        - !<AllocationTransform> {allocation: lg2, vars: [-10, 4]}
        - !<FileTransform> {src: film.cube, interpolation: tetrahedral}
"""
    )
    monkeypatch.setenv("OCIO", str(tmp_path / "config.ocio"))
    app = start(room, layout=Layout.NOISY, headless=True)
    app.denoised()
    app.until(lambda: app.state.view.color_view.view == "Film / Monitor")
    assert_shows(app.picture(), _through_ocio(ocio.Config.CreateFromEnv(), "Linear", small.color), tolerance=2)


def test_a_broken_config_leaves_srgb(start, room, small, tmp_path, monkeypatch):
    monkeypatch.setenv("OCIO", str(tmp_path / "absent.ocio"))
    app = start(room, layout=Layout.NOISY, headless=True)
    app.denoised()
    app.until(lambda: app.reports)
    assert "$OCIO" in app.reports[0]
    assert_shows(app.picture(), bytes_of(small.color))


def test_keys_step_through_layers(start, tmp_path, small):
    app = start(write_exr(tmp_path / "passes.exr", small.color, mist=flat(0.25, 48, 80)))
    app.denoised()
    app.key("Right")
    app.until(lambda: app.state.layer_picture)
    assert app.state.view.layer == "mist"
    assert_shows(app.picture()[:, :37], 0.25 * 255)
    app.key("Left")
    assert [pane.content for pane in app.panes] == [Content.A, Content.B]


def test_text_wipe_and_probe_follow_a_change_of_scale(start, room, small, monkeypatch):
    app = start(room, window=(1400, 900))
    app.denoised()
    button = app.control("Fit")
    monkeypatch.setattr(type(app.surface), "content_scale", 2.0)
    app.settle()
    assert app.control("Fit").height == pytest.approx(2 * button.height, abs=1)
    app.drag(app.control("wipe").middle, app.place(60, 30))
    assert (app.state.inspection.probe.x, app.state.inspection.probe.y) == (60, 30)
    assert app.control("wipe").middle[0] == pytest.approx(app.place(60, 30)[0], abs=1)
    assert_shows(app.picture()[:, :56], bytes_of(small.color)[:, :56])


@pytest.mark.parametrize(("window", "scale"), [((1280, 720), 1), ((2560, 1440), 2), ((700, 720), 1), ((1280, 1280), 2)])
def test_no_control_is_clipped_overlaps_another_or_covers_the_picture(start, room, window, scale):
    app = start(room, window=window, ui_scale=scale, reference=room, headless=True)
    app.denoised()
    canvas = regions(app.state).canvas
    for app.state.window.tab in ("Denoise", "Source", "Compare", "Display"):
        app.loop.screen.screenshot()
        drawn = app.loop.screen.overlay.ui.controls
        controls = {name: box for name, box in drawn.items() if not name.startswith(("wipe", "caption", "block"))}
        assert len(controls) > 12
        for name, box in controls.items():
            assert box.right <= window[0] and box.bottom <= regions(app.state).status.y, name
            assert box.clipped(canvas).is_empty, name
        for (name, box), (other_name, other) in itertools.combinations(controls.items(), 2):
            assert box.clipped(other).is_empty, (name, other_name)
