"""The tracer's picture fills the canvas, and is sharp at rest."""

import time

import numpy as np
import pytest

from grainless.app.measure.records.reader import read_record
from grainless.app.sources import viewport
from grainless.app.sources.source import Converges, HasCamera
from grainless.app.state import geometry
from grainless.app.state.actions import Action
from grainless.app.state.messages import window_log
from grainless.app.state.view import Layout
from grainless.app.viewer.scheduling import live
from tests.app.viewer.driver import assert_shows, bytes_of, write_shot

FULL, SMALL = (120, 90), (40, 30)
WINDOW = FULL[0] + 360, FULL[1] + 132


@pytest.fixture
def open_small(start, monkeypatch):
    """It moves at a third of its size, however fast the machine is."""
    monkeypatch.setattr(viewport, "FRACTIONS", (1 / 3,))
    return lambda **settings: start(
        **{"window": WINDOW, "size": None, "quality": "realtime", "headless": True} | settings
    )


def size_of(app):
    return app.state.frame and (app.state.frame.width, app.state.frame.height)


def keep_moving(app):
    def is_small():
        source = app.state.can(HasCamera)
        source.camera = source.camera.orbited(0.01, 0)
        return size_of(app) == SMALL

    app.until(is_small)


def catmull_rom(count, enlarged):
    """The matrix that enlarges along one axis."""
    taps = np.arange(-2, count + 2)
    x = np.abs((np.arange(enlarged)[:, None] + 0.5) * count / enlarged - 0.5 - taps)
    weights = np.select([x < 1, x < 2], [(1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2])
    return weights @ np.eye(count)[taps.clip(0, count - 1)]


def on_canvas(app):
    box = app.panes[0].data
    return app.loop.screen.screenshot()[int(box.y) : round(box.bottom), int(box.x) : round(box.right)]


def test_it_is_enlarged_smoothly_in_motion_and_has_the_canvass_own_pixels_at_rest(open_small):
    app = open_small(layout=Layout.NOISY)
    app.until(lambda: size_of(app) == FULL)
    canvas, box = geometry.regions(app.state).canvas, app.panes[0].data
    assert (box.x, box.right, box.bottom, box.y - canvas.y) == (0, canvas.right, canvas.bottom, geometry.CAPTION_PX)
    assert_shows(on_canvas(app), bytes_of(app.state.frame.color))
    keep_moving(app)
    assert app.panes[0].data == box
    widened = np.einsum("xi,yic->yxc", catmull_rom(40, 120), bytes_of(app.state.frame.color)).clip(0, 255)
    assert_shows(on_canvas(app), np.einsum("yi,ixc->yxc", catmull_rom(30, 90), widened).clip(0, 255), tolerance=2)
    app.surface.resize((WINDOW[0] - 30, WINDOW[1] + 20))
    app.until(lambda: size_of(app) == (90, 110))


def test_a_zoom_shows_square_pixels_at_rest_and_holds_its_place_in_motion(open_small):
    app = open_small(layout=Layout.NOISY)
    app.until(lambda: size_of(app) == FULL)
    geometry.zoom_by(app.state, 4, (30, 100))
    box, (column, row) = app.panes[0].data, app.panes[0].pixel_at(60, 110)
    x, y = int(box.x + 4 * column), int(box.y + 4 * row)
    assert_shows(app.loop.screen.screenshot()[y : y + 4, x : x + 4], bytes_of(app.state.frame.color[row, column]))
    keep_moving(app)
    assert app.panes[0].data == box and app.panes[0].zoom == 12


def test_it_stops_at_the_limit_and_no_message_or_layout_restarts_it(open_small, tmp_path):
    app = open_small()
    app.denoised()
    app.state.can(Converges).viewport.sample_limit = 17
    app.until(lambda: app.state.frame.live.samples == 17)
    assert size_of(app) == FULL and "variance" in app.state.frame.buffers and not app.state.frames_flow
    before = app.state.timing.counters.source
    window_log.info("A note.")
    for layout in (Layout.SIDE_BY_SIDE, Layout.GRID, Layout.SPLIT):
        app.state.choose_layout(layout)
        app.loop.step()
    assert app.state.timing.counters.source == before and app.state.messages
    assert app.panes[0].zoom == 1 and app.panes[0].clip.bottom == geometry.regions(app.state).canvas.bottom
    app.state.request(Action.RECORD, tmp_path / "run.csv")
    app.until(lambda: app.state.frame.live.samples == 19)


def test_a_record_alone_has_the_sizes_as_they_come(open_small, tmp_path):
    app = open_small(record=tmp_path / "run.csv")
    app.until(lambda: size_of(app) == FULL)
    app.state.request(Action.RECORD, None)
    app.settle()
    assert read_record(tmp_path / "run.csv").sizes == (SMALL, FULL)


@pytest.mark.parametrize(
    "flag", ["frames", "seed", "samples", "camera_path", "save_frames", "export", "reference", "against"]
)
def test_a_run_that_counts_saves_or_compares_frames_keeps_one_size(open_small, flag, tmp_path, room):
    paths = {
        "save_frames": tmp_path / "f.####.exr",
        "export": tmp_path / "view.png",
        "reference": room,
        "against": room,
    }
    app = open_small(**{flag: (paths | {"camera_path": "orbit"}).get(flag, 1)})
    found = app.state.images.open[0].can(Converges).viewport
    assert found.full_size is None and found.size in ((320, 180), (640, 360), (1280, 720))


def test_a_move_does_not_wait_for_a_large_frame_to_be_denoised(open_small, monkeypatch):
    denoised, large = live.denoised, []

    def endless_if_large(denoiser, arrival, *arguments, progress, **options):
        while arrival.frame.width == FULL[0] and not app.state.quit:
            large.append(progress(0.5))
            time.sleep(0.001)
        return denoised(denoiser, arrival, *arguments, progress=progress, **options)

    monkeypatch.setattr(live, "denoised", endless_if_large)
    app = open_small()
    app.until(lambda: large and app.state.is_complete)
    first, source = app.state.result, app.state.can(HasCamera)
    source.camera = source.camera.orbited(0.1, 0)
    app.until(lambda: app.state.result is not first)
    app.state.quit = True
    assert app.state.result.denoised and size_of(app) == SMALL and app.reports == []


@pytest.mark.parametrize("is_sequence", [False, True])
def test_a_still_is_denoised_again_beside_a_tracer_that_keeps_the_worker_busy(
    start, room, tmp_path, monkeypatch, is_sequence
):
    app = start(headless=True, quality="realtime", record=tmp_path / "run.csv")
    app.denoised()
    tracer, path = app.state.images.selected, write_shot(tmp_path / "shot", [1, 2]) if is_sequence else room
    app.state.request(Action.OPEN, [path])
    app.until(lambda: app.state.images.selected is not tracer and app.state.is_complete)
    app.state.request(Action.SET_AGAINST, tracer)
    app.settle()
    monkeypatch.setattr("grainless.app.viewer.scheduling.worker.DenoiseWorker.is_idle", False)
    app.frames(4)
    assert app.state.compare.against.result.frame.live.samples > 1
