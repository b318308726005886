import itertools
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from OpenGL import GL

from grainless.app.sources.tracer import TracerSource
from grainless.app.sources.viewport import Pace, Viewport, pace_of_device
from grainless.app.tracer.catalogue import scene_names
from grainless.weights.errors import GrainlessError

SIZE = (64, 36)


def pixels(frame, layer="color"):
    return frame.array(layer)


def move(source, how, *amounts):
    source.camera = getattr(source.camera, how)(*amounts)


def open_scene(name):
    ticks = itertools.count()
    return closing(TracerSource(name, Viewport(pace_of_device(""), SIZE), clock_s=lambda: next(ticks) * 0.2))


@pytest.fixture
def source(gl_context):
    with open_scene(scene_names()[0]) as source:
        yield source


@pytest.mark.parametrize("name", scene_names())
def test_a_scene_is_lit_and_has_guides(gl_context, name):
    with open_scene(name) as source:
        frame = source.poll()
        color, albedo, normal = (pixels(frame, layer) for layer in ("color", "albedo", "normal"))
    assert np.isfinite(color).all() and color.min() >= 0
    assert 0.03 < color.clip(0, 1).mean() < 0.6
    assert 0 <= albedo.min() < albedo.max() <= 1
    lengths = np.linalg.norm(normal, axis=-1)
    assert (np.isclose(lengths, 1, atol=1e-3) | (lengths == 0)).all() and lengths.mean() > 0.5


def test_accumulating_lowers_the_noise_and_keeps_the_brightness(source):
    first, second = pixels(source.poll()), pixels(source.poll())
    assert source.poll().live.samples == 1
    source.accumulate, source.samples_per_frame = True, 21
    assert [source.poll().live.samples for _ in range(2)] == [22, 43]
    smooth = pixels(source.poll())
    source.reload()
    frame = source.poll()
    assert frame.live.samples == 21
    assert np.abs(pixels(frame) - smooth).mean() < 0.4 * np.abs(first - second).mean()
    assert np.median(smooth) == pytest.approx(np.median(pixels(frame)), rel=0.05)


@pytest.mark.parametrize(
    "change",
    [
        lambda source: move(source, "orbited", 0.3, 0.1),
        lambda source: move(source, "dollied", 0.7),
        lambda source: move(source, "panned", 0.2, 0.1),
        lambda source: source.resize((31, 17)),
    ],
)
def test_a_new_view_restarts_the_accumulation(source, change):
    source.accumulate = True
    view_id = source.poll().live.view_id
    move(source, "orbited", 0, 0)
    source.resize(SIZE)
    frame = source.poll()
    assert (frame.live.samples, frame.live.view_id) == (2, view_id)
    change(source)
    frame = source.poll()
    assert frame.live.samples == 1 and frame.live.view_id != view_id


def test_the_camera_can_be_reset(source):
    source.samples_per_frame = 16
    before = pixels(source.poll(), "normal")
    move(source, "orbited", 0.5, 0.2)
    assert np.abs(pixels(source.poll(), "normal") - before).mean() > 0.1
    source.camera = source.home_camera
    assert np.abs(pixels(source.poll(), "normal") - before).mean() < 0.02


def test_objects_move_until_paused(gl_context):
    with open_scene("orrery") as source:
        source.accumulate, source.samples_per_frame = True, 8
        before = pixels(source.poll(), "albedo")
        assert [source.poll().live.samples for _ in range(4)] == [8] * 4
        moved = pixels(frame := source.poll(), "albedo")
        source.animate, view_id = False, frame.live.view_id
        frame = source.poll()
        assert (frame.live.samples, frame.live.view_id) == (16, view_id)
        assert np.abs(moved - before).mean() > 2 * np.abs(pixels(frame, "albedo") - moved).mean()


def test_a_size_beyond_the_device_is_refused_and_the_old_one_stays(source):
    with pytest.raises(GrainlessError, match="cannot render at 1000000x1"):
        source.resize((1_000_000, 1))
    assert (source.poll().width, source.poll().height) == SIZE


def test_drawing_keeps_the_callers_viewport(source):
    GL.glViewport(1, 2, 3, 4)
    source.poll()
    assert list(GL.glGetIntegerv(GL.GL_VIEWPORT)) == [1, 2, 3, 4]
    assert not GL.glIsEnabled(GL.GL_BLEND)


@pytest.fixture
def filling(gl_context):
    """It fills a canvas of SIZE, and half of that while it moves. `rest()` lets a second go by."""
    clock = SimpleNamespace(now_s=0.0)
    viewport = Viewport(Pace((32, 18), 15), None, lambda: clock.now_s)
    viewport.fit(SIZE)
    with closing(TracerSource("studio", viewport)) as source:
        source.averages_at_rest, source.rest = True, lambda: setattr(clock, "now_s", clock.now_s + 1)
        yield source


def step(source):
    source.follow_viewport()
    return source.poll()


def next_frame(source):
    return next(filter(None, (step(source) for _ in range(100))))


def test_strips_make_the_frame_that_one_draw_would(filling, source):
    source.averages_at_rest = True
    source.poll()
    source.reload()
    assert step(filling).width == 32
    for _ in range(2):
        *unfinished, frame = (step(filling) for _ in range(4))
        assert unfinished == [None] * 3 and frame.live.full_size == SIZE
        np.testing.assert_array_equal(frame.color, source.poll().color)


def test_a_move_breaks_a_frame_off_and_the_next_large_one_has_enough_samples(filling):
    step(filling)
    assert step(filling) is None
    move(filling, "orbited", 0.1, 0)
    assert [(frame.width, frame.live.samples) for frame in map(step, [filling] * 9)] == [(32, n + 1) for n in range(9)]
    filling.rest()
    assert [(frame.width, frame.live.samples) for frame in map(next_frame, [filling] * 2)] == [(64, 3), (64, 4)]


def test_it_converges_at_the_limit_until_something_changes(filling):
    filling.viewport.sample_limit = 3
    assert [next_frame(filling) and filling.has_converged for _ in range(4)] == [False, False, False, True]
    filling.viewport.may_stop = False
    assert not filling.has_converged
    filling.viewport.may_stop = True
    move(filling, "dollied", 0.9)
    assert not filling.has_converged


@pytest.mark.parametrize("samples", [1, 20])
def test_from_16_frames_on_the_variance_is_that_of_the_mean(source, samples):
    source.accumulate, source.samples_per_frame, means, variances = True, samples, [], []
    for _ in range(6):
        source.reload()
        *early, last = (source.poll() for _ in range(16))
        assert not any("variance" in frame.buffers for frame in early)
        means.append(last.color.copy())
        variances.append(last.array("variance").copy())
    claimed, found = np.mean(variances, axis=0), np.var(means, axis=0, ddof=1)
    is_calm = claimed + found < np.quantile(claimed + found, 0.9)  # a few fireflies would decide it
    assert claimed[is_calm].mean() == pytest.approx(found[is_calm].mean(), rel=0.1)


def test_the_point_at_a_place_is_on_the_surface_seen_there(source):
    gold = (0, 0.95, -0.2)
    x, y, ahead = source.camera.projection(SIZE, (0, 0, 0)) @ (*gold, 1)
    point = source.point_at((x / ahead + 0.5) / SIZE[0], (y / ahead + 0.5) / SIZE[1])
    towards_the_eye = np.subtract(source.camera.eye, gold)
    assert point == pytest.approx(gold + 0.65 * towards_the_eye / np.linalg.norm(towards_the_eye), abs=1e-4)
    source.camera = source.camera.turned(0, -1.5)
    assert source.point_at(0.5, 0.5) is None


def test_the_outline_leaves_out_the_floor_and_the_wall(source):
    points = source.outline()
    assert points.min(axis=0) == pytest.approx((-2.2, 0, -1.5), abs=0.1)
    assert points.max(axis=0) == pytest.approx((2.2, 1.8, 1.5), abs=0.1)


def test_a_shape_moves_with_each_save_of_its_file(gl_context, tmp_path):
    path, text = tmp_path / "ball.toml", 'shapes = [{{ kind = "sphere", material = "m", position = [0, 0, {}] }}]\n'
    text += "[camera]\ndistance = 9\n[materials]\nm = {{}}\n"
    path.write_text(text.format(0))
    with open_scene(path) as source:
        for z in (0, 1.5, -2.25):
            path.write_text(text.format(z))
            source.reload()
            source.follow_viewport()
            assert source.point_at(0.5, 0.5) == pytest.approx((0, 0, z + 1), abs=1e-4)
