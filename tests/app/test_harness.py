"""What `Viewer` does for a renderer: its size, motion from depth, convergence, layers and controls."""

import gc
import threading

import numpy as np
import pytest

from grainless.app import Camera, Viewer
from grainless.app.sources import viewport
from grainless.app.state import commands
from grainless.gpu import Denoiser
from tests.gpu.cuda.conftest import (  # noqa: F401
    cuda_extra,
    device,
    install_stand_in,
    only_cudnn,
    real_cudnn,
    real_gpu,
    stand_in,
    tuning_folder,
)
from tests.support.oracle import psnr_db

from .viewer.driver import Driver, flat

FULL, SMALL = (96, 64), (48, 32)
QUICK = {"backend": "cpu", "quality": "realtime", "headless": True, "window": (FULL[0] + 360, FULL[1] + 132)}


@pytest.fixture(autouse=True)
def half_size_in_motion(monkeypatch):
    monkeypatch.setattr(viewport, "FRACTIONS", (1 / 2,))


@pytest.fixture
def clock(monkeypatch):
    """A move is followed by rest only when the test says so."""
    now_s = [0.0]
    monkeypatch.setattr(viewport.Viewport.__init__, "__defaults__", (lambda: now_s[0],))
    return lambda: now_s.__setitem__(0, now_s[0] + 2)


@pytest.fixture
def in_a_window(display, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    return QUICK | {"headless": False}


def wall(camera, size):
    """The colour and depth of a striped wall at z = 0, from first principles."""
    (width, height), (right, up, back, eye) = size, camera.to_world()[:3].T
    span = np.tan(np.radians(camera.fov_deg) / 2) / height
    rays = (2 * np.arange(width) + 1 - width)[:, None] * span * right - back
    rays = rays - (2 * np.arange(height) + 1 - height)[:, None, None] * span * up
    points = eye - rays * eye[2] / rays[..., 2:]
    color = 0.4 + 0.3 * np.sin(9 * points[..., :1] + (0, 1, 2)) * np.cos(7 * points[..., 1:2])
    return color.astype(np.float32), np.linalg.norm(points - eye, axis=2)


def shown(viewer):
    return viewer._loop.state.frame


def test_the_size_is_small_in_motion_and_a_large_frame_waits_until_it_is_no_worse(clock, tmp_path):
    with Viewer(**QUICK) as viewer:

        def show(**options):
            viewer.show(flat(0.5, *(size := viewer.size)[::-1]), still=True, **options)
            viewer.screenshot(tmp_path / "window.png")
            return size, shown(viewer).width

        assert [show() for _ in range(2)] == [(SMALL, 48), (FULL, 96)]
        viewer.camera = viewer.camera.orbited(0.1, 0)
        assert [show() for _ in range(9)] == [(FULL, 96), *[(SMALL, 48)] * 8]
        clock()
        assert [show() for _ in range(4)] == [(SMALL, 48), (FULL, 48), (FULL, 48), (FULL, 96)]
        assert viewer.show(flat(0.5, 7, 9), wait=True).shape == (7, 9, 3) and shown(viewer).live.full_size is None


def test_depth_steadies_the_picture_by_default():
    scores_db = {}
    for has_depth in (False, True):
        random = np.random.default_rng(0)
        with Viewer(Camera(distance=3), **QUICK) as viewer:
            for _ in range(6):
                viewer.camera = viewer.camera.orbited(0.03, 0.02).panned(0.05, 0)
                color, depth = wall(viewer.camera, FULL)
                noisy = color * random.gamma(1, 1, color.shape).astype(np.float32)
                found = viewer.show(noisy, depth=depth if has_depth else None, wait=True)
        scores_db[has_depth] = psnr_db(found, color)
    assert scores_db[True] > scores_db[False] + 1


def test_depth_serves_the_double_click_and_framing():
    with Viewer(Camera(distance=3, yaw_deg=20), **QUICK) as viewer:
        home, state = viewer.camera, viewer._loop.state
        viewer.show(flat(0.5, 64, 96), wait=True)
        commands.focus_at(state, 20, 90)
        assert viewer.camera == home
        color, depth = wall(home, FULL)
        viewer.show(color, depth=depth[..., None], wait=True)
        assert "depth=" in state.messages[0].text
        commands.focus_at(state, 30, 90)
        assert viewer.camera.eye == pytest.approx(home.eye) and viewer.camera.target[2] == pytest.approx(0, abs=1e-5)
        assert viewer.camera.target[0] < -0.1
        viewer.camera = home.walked(50, 0, 0)
        commands.frame_scene(state)
        assert np.linalg.norm(np.subtract(viewer.camera.eye, home.eye)) < 1


def test_a_still_converges_to_the_truth(small):
    random, clean, frames = np.random.default_rng(0), small.reference, []
    with Viewer(**QUICK) as viewer, Denoiser(backend="cpu", quality="realtime") as denoiser:
        for _ in range(24):
            frames.append(clean * random.gamma(4000, 1 / 4000, (48, 80, 1)).astype(np.float32))
            found = viewer.show(frames[-1], small.albedo, small.normal, still=True, wait=True)
        stalled = denoiser(mean := np.mean(frames, axis=0), small.albedo, small.normal)
    assert psnr_db(stalled, clean) + 8 < psnr_db(mean, clean) < psnr_db(found, clean) + 1.5


def test_layers_are_averaged_and_never_taken_for_a_role():
    with Viewer(**QUICK) as viewer:
        for value in (0.2, 0.4):
            layers = {"denoised": flat(value), "alpha": flat(0)[..., 0], "50%##": flat(value)[..., :1]}
            found = viewer.show(flat(0.8), flat(0.8), depth=flat(1)[..., 0], layers=layers, still=True, wait=True)
        state = viewer._loop.state
        assert found.mean() == pytest.approx(0.8, abs=0.05) and state.layer_names() == ["albedo", "depth", *layers]
        state.choose_pass("50%##")
        viewer._loop.step()
        assert state.layer_picture.pixel(3, 3) == pytest.approx((0.3,) * 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"depth": flat(1)}, r"depth must have shape \(height, width\)"),
        ({"depth": np.ones((32, 24), np.float32)}, "depth .* swapped"),
        ({"layers": {"id": flat(1, 5, 5)}}, r"layers\['id'\] has shape"),
        ({"layers": {3: flat(1)}}, "name must be text"),
        ({"layers": [flat(1)]}, "must be a dict"),
    ],
)
def test_a_wrong_depth_or_layer_is_named_and_the_viewer_goes_on(arguments, message):
    with Viewer(**QUICK) as viewer:
        with pytest.raises((TypeError, ValueError), match=message):
            viewer.show(flat(0.5), **arguments)
        assert viewer.show(flat(0.5), wait=True).shape == (24, 32, 3)


def test_the_mouse_moves_a_control_and_that_restarts_the_average(in_a_window, caplog):
    with Viewer(**in_a_window | {"window": (900, 500)}) as viewer:
        app, light = Driver(viewer._loop, caplog), viewer.slider("Light 100%s##x", 0.3, low=0.0, high=2.0)
        count, shadows = viewer.slider("Bounces", 4, low=1, high=9), viewer.checkbox("Shadows", True)

        def averaged_frames():
            viewer.show(flat(light.value), still=True, wait=True)
            return shown(viewer).live.averaged_frames

        assert [averaged_frames() for _ in range(2)] == [1, 2] and "Light 100%s##x" in app.text
        for number, across in ((1, 0.75), (2, 0.99), (3, 0.5)):
            app.click(f"control {number}", across)
            assert [averaged_frames() for _ in range(2)] == [1, 2]
        assert (light.value, count.value, shadows.value) == (pytest.approx(1.5, abs=0.1), 9, False)
        assert isinstance(count.value, int) and shown(viewer).color == pytest.approx(light.value)
        assert viewer.slider("Bounces", 4, low=1, high=9) is count


def test_a_wrong_control_is_refused():
    with Viewer(**QUICK) as viewer:
        size = viewer.slider("Size", 0.5)
        for attempt, message in (
            (lambda: viewer.slider("x", 3.0), "runs from 0.0 to 1.0"),
            (lambda: viewer.slider("x", 1, low=1, high=1), "low under its high"),
            (lambda: viewer.slider("x", 1, high=np.inf), "finite"),
            (lambda: viewer.checkbox("x", "yes"), "True or False"),
            (lambda: viewer.checkbox("Size"), "taken by a slider"),
            (lambda: setattr(size, "value", "1"), "takes numbers"),
        ):
            with pytest.raises((TypeError, ValueError), match=message):
                attempt()


def test_a_control_that_moves_during_a_render_keeps_that_frame_out_of_the_average():
    with Viewer(**QUICK, frames=4) as viewer:
        light, values = viewer.slider("Light", 0.2), []

        def render(_camera):
            values.append(light.value)
            light.value = 0.8 if len(values) == 2 else light.value
            return {"color": flat(values[-1]), "layers": {"same": flat(values[-1])}}

        viewer.run(render, still=True)
        assert shown(viewer).live.averaged_frames == 2 and shown(viewer).color == pytest.approx(0.8)
    with Viewer(**QUICK) as viewer, pytest.raises(ValueError, match=r"\['colour'\]; it needs color"):
        viewer.run(lambda _: {"colour": flat(1)})


@pytest.mark.parametrize("follows", [True, False])
def test_only_a_program_that_follows_the_size_is_stopped_at_the_limit(in_a_window, follows):
    with Viewer(**in_a_window) as viewer:
        viewer._source.viewport.sample_limit, sizes, step = 3, [], viewer._session.step

        def step_until_done(**options):
            step(**options)
            viewer._loop.state.quit |= len(sizes) > 8 or (viewer._source.has_converged and viewer._stream.is_current)

        viewer._session.step = step_until_done
        while viewer.is_open:
            sizes.append(viewer.size if follows else (32, 24))
            viewer.show(flat(0.5, *sizes[-1][::-1]), still=True)
    assert sizes == ([SMALL, *[FULL] * 3] if follows else [(32, 24)] * 9)


@pytest.mark.parametrize("how", ["dropped", "in a cycle", "on another thread"])
def test_a_viewer_that_was_never_closed_does_not_block_the_next(how):
    held = [Viewer(**QUICK)]
    held[0].show(flat(0.5), wait=True)
    if how == "in a cycle":
        held[0].itself = held[0]
    if how == "on another thread":
        (thread := threading.Thread(target=lambda: (held.clear(), gc.collect()))).start()
        thread.join()
    held.clear()
    with Viewer(**QUICK) as viewer:
        assert viewer.show(flat(0.5), wait=True).mean() == pytest.approx(0.5, abs=0.05)
        assert [thread.name for thread in threading.enumerate()].count("grainless-denoise") == 1


def test_cuda_frames_converge_and_move_without_leaving_the_gpu(device, monkeypatch):  # noqa: F811
    results = []
    for place in (np.asarray, device.cupy.asarray):
        random = np.random.default_rng(0)
        with Viewer(Camera(distance=3), **QUICK | {"backend": "cuda"}) as viewer, monkeypatch.context() as strict:
            strict.setattr("grainless.app.picture._DevicePicture.array", lambda _: pytest.fail("it came to the host"))
            for number in range(17):
                viewer.camera = viewer.camera.orbited(0.05 * (number == 1), 0)
                color, depth = wall(viewer.camera, (16, 12))
                noisy, depth = place(color * random.gamma(50, 0.02, color.shape).astype("f")), place(depth.astype("f"))
                found = viewer.show(noisy, depth=depth, layers={"far": depth}, still=True, wait=True)
                results += [found if place is np.asarray else found.get()] * (number in (1, 16))
            assert "variance" in shown(viewer).buffers and shown(viewer).extras["far"].shape == (12, 16, 3)
    np.testing.assert_allclose(results[:2], results[2:], atol=5e-3)
