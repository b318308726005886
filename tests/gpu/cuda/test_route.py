"""The viewer's route from the path tracer through CUDA, on a bare EGL context."""

import logging
import subprocess
import sys

import numpy as np
import pytest

from grainless.app.sources import viewport
from grainless.gpu import Denoiser, exclusive
from grainless.gpu.known_answer import agrees

from .counts.frames import ALLOCATIONS, PLANS
from .live_tracer import live_tracer

SIZE = 32, 16

pytestmark = pytest.mark.usefixtures("gl_context")


@pytest.mark.parametrize("is_mesh", [False, True], ids=["shapes", "mesh"])
def test_still_and_moving_frames_equal_those_of_the_host_route(device, tmp_path, is_mesh):
    scene = "studio"
    if is_mesh:
        # scripts/card-report runs these where only some packages are installed.
        for package in ("trimesh", "PIL"):
            pytest.importorskip(package)
        from tests.support.gltf import Gltf, ball

        scene = Gltf().add(ball()).write(tmp_path / "ball.glb")
    with live_tracer(SIZE, scene=scene) as viewer, Denoiser(backend="cuda", quality="realtime") as denoiser:
        history, routes = denoiser.history(), []
        for moves in (False,) * 4 + (True, True, False, False):
            if moves:
                viewer.orbit()
            result = viewer.frame()
            frame = result.frame
            history.expect_mean(frame.live.averaged_frames)
            wanted = denoiser(frame.color, frame.albedo, frame.normal, motion=frame.array("motion"), history=history)
            assert agrees(result.denoised.array(), wanted)
            routes.append((viewer.scheduler.is_on_device, "motion" in frame.buffers))
    assert routes[-4:] == [(True, True), (True, True), (True, False), (True, False)]


def test_a_viewport_steps_up_and_converges_on_the_gpu(device, monkeypatch):
    monkeypatch.setattr(viewport, "FRACTIONS", (1 / 2,))
    with live_tracer(None, temporal=False) as viewer, Denoiser(backend="cuda", quality="realtime") as denoiser:
        viewer.source.viewport.fit(SIZE)
        viewer.source.accumulate = True
        while (frame := (result := viewer.frame()).frame).live.averaged_frames < 16:
            pass
        assert viewer.scheduler.is_on_device and (frame.width, frame.height) == SIZE
        shown, plain = frame.color.copy(), denoiser(frame.color, frame.albedo, frame.normal)
        denoiser.restore_detail(wanted := plain.copy(), shown, frame.array("variance"), 16)
        assert np.abs(wanted - plain).max() > 0.02 and agrees(result.denoised.array(), wanted)
        assert viewer.scheduler.advance(repeat_stills=False) is None and viewer.scheduler.has_work
        np.testing.assert_array_equal(frame.color, shown)


@pytest.mark.parametrize("change", ["poll", "resize"])
def test_the_frame_in_view_outlives_what_the_tracer_does_next(device, change):
    with live_tracer(SIZE) as viewer:
        frame = viewer.frame_on_device().frame
        shown = frame.color.copy()
        if change == "poll":
            following = viewer.source.poll()
            # The mean goes on, and the new frame's share of it is not negative.
            assert following.live.samples == frame.live.samples + 1 and (following.color != shown).any()
            assert (following.color >= shown * (1 - 1 / following.live.samples) - 1e-4).all()
        else:
            viewer.source.resize((20, 12))  # this closes the film, as closing the source does
        np.testing.assert_array_equal(frame.color, shown)


def test_four_sizes_stay_on_the_gpu_and_allocate_nothing_after_the_first_round(stand_in):
    with live_tracer(SIZE) as viewer:
        for is_first_round in (True, False):
            stand_in.machine.log.clear()
            for size in ((16, 8), (20, 12), (32, 20), (40, 20)):
                viewer.source.resize(size)
                for _ in range(4):
                    viewer.orbit()
                    frame = (viewer.frame_on_device() if is_first_round else viewer.frame()).frame
                    assert viewer.scheduler.is_on_device and (frame.width, frame.height) == size
            assert bool(set(stand_in.machine.log) & {*ALLOCATIONS, *PLANS}) == is_first_round


def test_layers_are_timed_only_while_their_times_are_in_view_or_recorded(stand_in, tmp_path):
    with live_tracer(SIZE) as viewer:
        state = viewer.state
        for tab, overlay, record, is_timed in [
            ("Denoise", True, None, True),
            ("Source", True, None, False),
            ("Denoise", False, None, False),
            ("Source", True, tmp_path, True),
        ]:
            state.window.tab, state.window.show_overlay, state.timing.recording_to = tab, overlay, record
            results = [viewer.frame_on_device() for _ in range(3)]
            assert (bool(results[-1].layer_ms), bool(stand_in.cudart.event_nodes)) == (is_timed, is_timed)
            assert results[-1].denoise_ms > 0


def test_a_frame_does_not_wait_for_other_work_on_the_default_stream(stand_in):
    with live_tracer(SIZE, temporal=False) as viewer:
        viewer.frame_on_device()
        done = []
        stand_in.machine.enqueue(0, lambda: done.append("other work"))
        viewer.frame_on_device()
        assert done == []


def test_the_tuner_is_kept_out_while_the_tracer_draws(stand_in, monkeypatch):
    with live_tracer(SIZE) as viewer:
        poll, held = viewer.source.poll, []
        monkeypatch.setattr(viewer.source, "poll", lambda: held.append(exclusive._gpu.locked()) or poll())
        viewer.frame_on_device()
    assert len(held) > 1 and all(held) and not exclusive._gpu.locked()


@pytest.mark.parametrize("where", ["starting", "denoising"])
def test_a_bug_of_ours_is_an_error_and_not_a_lack_of_interop(stand_in, monkeypatch, caplog, where):
    place = {"starting": "gl.interop.InteropPath.__init__", "denoising": "viewer.scheduling.gpu_path.denoised"}[where]
    monkeypatch.setattr(f"grainless.app.{place}", lambda *_, **__: [][0])
    with live_tracer(SIZE) as viewer:
        results = [viewer.frame() for _ in range(5)]
        assert viewer.state.denoising.route.startswith("copied through the host (after an error: IndexError")
    (error,) = (record.getMessage() for record in caplog.records if record.levelno == logging.ERROR)
    assert "IndexError" in error and "interop" not in error and results[-1].denoised.array().mean() > 0


@pytest.mark.parametrize("refused", ["MapResources", "ResourceGetMappedPointer", "UnmapResources"])
def test_the_drivers_refusal_is_a_lack_of_interop(stand_in, caplog, refused):
    with live_tracer(SIZE) as viewer:
        viewer.frame_on_device()
        stand_in.cudart.failures[f"cudaGraphics{refused}"] = "cudaErrorUnknown"
        assert viewer.frame().denoised.array().mean() > 0
        assert f"(no interop: cudaGraphics{refused} failed" in viewer.state.denoising.route
        for resource in stand_in.cudart.resources.values():
            resource.mapping = None
    assert not [record for record in caplog.records if record.levelno == logging.ERROR]


def test_the_route_needs_no_package_that_a_machine_with_a_gpu_may_lack(cuda_extra):
    script = """
import sys
sys.modules.update(dict.fromkeys("OpenImageIO PyOpenColorIO glfw imgui slimgui ncnn isal watchfiles pooch".split()))
sys.modules["platformdirs"] = None
from grainless.app.gl.egl import HeadlessContext
from tests.gpu.cuda import live_tracer, stand_in
stand_in.install(setattr)
with HeadlessContext(), live_tracer.live_tracer((16, 16)) as viewer:
    viewer.frame_on_device()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
