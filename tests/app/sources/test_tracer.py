import itertools
from contextlib import closing

import numpy as np
import pytest
from OpenGL import GL

from grainless.app.sources.tracer import TracerSource
from grainless.app.sources.viewport import Viewport, pace_of_device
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
