import math
from types import SimpleNamespace

import pytest

from grainless.app.sources.viewport import Cost, Pace, Viewport, pace_of_device, samples_to_replace

CANVAS = 1200, 600


@pytest.fixture
def clock():
    return SimpleNamespace(now_s=0.0)


@pytest.fixture
def viewport(clock):
    viewport = Viewport(Pace((400, 200), 20), None, lambda: clock.now_s)
    viewport.fit(CANVAS)
    return viewport


def move(viewport, clock, frames, full_ms, fixed_ms=10):
    """The widths of the frames of a renderer that takes `full_ms` for the whole canvas."""
    widths = []
    for _ in range(frames):
        viewport.note_frame()
        viewport.note_change()
        size = viewport.size
        scaling_ms = full_ms * math.prod(size) / math.prod(CANVAS)
        viewport.note_cost(Cost(math.prod(size), fixed_ms + scaling_ms, scaling_ms))
        clock.now_s += (fixed_ms + scaling_ms) / 1000
        widths.append(size[0])
    return widths


def test_the_pace_suits_the_device():
    assert pace_of_device("llvmpipe (LLVM 15.0.6, 256 bits)") == ((320, 180), 15)
    assert pace_of_device("Mesa Intel(R) UHD Graphics 620") == ((640, 360), 60)
    assert pace_of_device("NVIDIA GeForce RTX 4070/PCIe/SSE2") == ((1280, 720), 60)


@pytest.mark.parametrize(("full_ms", "width"), [(20, 1200), (60, 800), (130, 600), (355, 400), (600, 300), (1e5, 150)])
def test_it_settles_on_the_largest_fraction_that_holds_the_rate(viewport, clock, full_ms, width):
    assert move(viewport, clock, 200, full_ms)[3:] == [width] * 197


def test_one_slow_frame_changes_nothing_and_a_slow_spell_is_forgiven(viewport, clock):
    widths = move(viewport, clock, 10, 300) + move(viewport, clock, 1, 9000) + move(viewport, clock, 10, 300)
    assert set(widths) == {400}
    assert move(viewport, clock, 10, 600)[-1] == 300
    assert set(move(viewport, clock, 50, 300)) == {300} and move(viewport, clock, 150, 300)[-1] == 400


def test_the_first_frame_is_small_and_rest_brings_the_whole_canvas(viewport, clock):
    assert viewport.size == (400, 200)
    viewport.note_frame()
    assert viewport.size == CANVAS
    viewport.fit((900, 600))
    assert viewport.size == (300, 200)
    clock.now_s += 0.21
    assert viewport.size == viewport.full_size == (900, 600)


@pytest.mark.parametrize("can_break_off", [True, False])
def test_a_slow_frame_that_cannot_be_broken_off_waits_for_a_longer_pause(viewport, clock, can_break_off):
    viewport.can_break_off = can_break_off
    move(viewport, clock, 10, 1400)
    clock.now_s += 0.4
    assert (viewport.size == CANVAS) == can_break_off
    clock.now_s += 0.4
    assert viewport.size == CANVAS


def test_frames_at_rest_do_not_upset_what_motion_has_shown(viewport, clock):
    move(viewport, clock, 10, 300)
    for _ in range(20):
        viewport.note_cost(Cost(math.prod(CANVAS), 5000, 4000))
    assert viewport.moving_size == (400, 200)


def test_a_fixed_size_stays(viewport, clock):
    viewport.fixed_size = 50, 40
    assert set(move(viewport, clock, 10, 1e6)) == {50}
    clock.now_s += 9
    assert (viewport.size, viewport.full_size) == ((50, 40), None)


def test_a_larger_picture_needs_as_many_paths_as_the_small_one_and_its_history():
    assert samples_to_replace((600, 300), 13, CANVAS) == 4
    assert samples_to_replace((150, 75), 1, CANVAS) == samples_to_replace(CANVAS, 900, (600, 300)) == 1


def test_a_larger_canvas_gets_a_smaller_fraction_before_any_frame_is_timed(viewport, clock):
    assert move(viewport, clock, 10, 20)[-1] == 1200
    viewport.fit((3600, 1800))
    assert viewport.moving_size == (1200, 600)
