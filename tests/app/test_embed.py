"""`grainless.app.Viewer`, as a renderer's author uses it."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest

from grainless.app import Camera, Viewer
from grainless.app.measure.records.reader import read_record
from grainless.gpu import Denoiser
from grainless.weights.errors import GrainlessError
from tests.support.oracle import psnr_db
from tests.support.tensor import Tensor

from .viewer.driver import PATIENCE_S, flat
from .viewer.test_command import environment

QUICK = {"backend": "cpu", "quality": "realtime", "headless": True}


def test_a_waited_frame_is_the_denoisers_and_the_arrays_may_be_reused(small, tmp_path):
    with Denoiser(backend="cpu", quality="realtime") as denoiser:
        expected = denoiser(*small[:3])
    with Viewer(**QUICK, record=tmp_path / "run.csv", layout="noisy") as viewer:
        np.testing.assert_array_equal(viewer.show(*(Tensor(np.array(it)) for it in small[:3]), wait=True), expected)
        color = flat(1.0)
        assert viewer.show(color) is None
        color[:] = 0
        viewer.screenshot(tmp_path / "window.png")
        assert viewer.is_open
    assert not viewer.is_open and read_record(tmp_path / "run.csv").sizes == ((80, 48), (32, 24))
    assert oiio.ImageBuf(str(tmp_path / "window.png")).get_pixels(oiio.UINT8)[360, 400].min() == 255
    with pytest.raises(ValueError, match="closed"):
        viewer.show(color)


def test_a_wrong_shape_is_named_and_the_viewer_goes_on():
    with Viewer(**QUICK) as viewer:
        with pytest.raises(ValueError, match="channels first"):
            viewer.show(np.zeros((3, 24, 32), np.float32))
        with pytest.raises(GrainlessError, match="another Viewer"):
            Viewer(**QUICK)
        assert viewer.show(flat(0.5), wait=True).shape == (24, 32, 3)


def test_still_frames_are_averaged_until_the_camera_moves(small):
    rng, clean = np.random.default_rng(0), small.reference

    def shown_db(viewer):
        noisy = clean * rng.gamma(0.5, 2, (48, 80, 1)).astype(np.float32)
        return psnr_db(viewer.show(noisy, small.albedo, small.normal, still=True, wait=True), clean)

    with Viewer(**QUICK) as viewer:
        first, *_, last = (shown_db(viewer) for _ in range(32))
        viewer.camera = viewer.camera.orbited(0.1, 0)
        assert last > first + 4 and shown_db(viewer) < last - 3


def test_motion_turns_the_history_on(small):
    rng, at_rest = np.random.default_rng(0), np.zeros((48, 80, 2), np.float32)
    frames = [small.reference * rng.gamma(1, 1, (48, 80, 1)).astype(np.float32) for _ in range(3)]
    with Denoiser(backend="cpu", quality="realtime") as denoiser, Viewer(**QUICK) as viewer:
        history = denoiser.history()
        for frame in frames:
            expected = denoiser(frame, motion=at_rest, history=history)
            np.testing.assert_array_equal(viewer.show(frame, motion=at_rest, wait=True), expected)


def test_run_renders_on_one_other_thread_along_a_path():
    calls = []

    def render(camera):
        calls.append((threading.current_thread(), camera))
        return flat(0.5), flat(0.5)

    with Viewer(Camera(distance=4), **QUICK, frames=4, camera_path="orbit") as viewer:
        viewer.run(render)
    threads, cameras = zip(*calls, strict=True)
    assert len(set(threads) - {threading.current_thread()}) == 1
    assert cameras[0] == Camera(distance=4) and len(set(cameras)) == len(cameras) >= 4


def test_run_records_the_renderers_own_time(tmp_path):
    spans_ms = []

    def render(camera):
        started_s = time.perf_counter()
        time.sleep(0.03)
        spans_ms.append((time.perf_counter() - started_s) * 1000)
        return flat(0.5)

    with Viewer(**QUICK, frames=3, record=tmp_path / "run.csv") as viewer:
        viewer.run(render)
    record = read_record(tmp_path / "run.csv")
    source_ms = record.stage_ms["source"][:3]
    assert (source_ms >= spans_ms[:3]).all()
    assert (record.start_s["source"][:3] + source_ms / 1000 <= record.start_s["denoise"][:3]).all()


def test_the_renderers_exception_closes_the_window_and_reaches_the_caller():
    viewer = Viewer(**QUICK)
    with pytest.raises(ZeroDivisionError):
        viewer.run(lambda _: 1 / 0)
    assert not viewer.is_open
    with Viewer(**QUICK) as viewer:
        viewer.run(lambda _: viewer.close() or flat(0.5))


def test_the_window_answers_while_a_slow_renderer_works(display):
    script = """
import sys, numpy
from grainless.app import Viewer
with Viewer(quality="realtime", backend="cpu") as viewer:
    home = viewer.camera
    viewer.show(numpy.ones((8, 8, 3), "f"), wait=True)
    def render(camera):
        print("rendering", flush=True)
        sys.stdin.readline()
        return numpy.ones((8, 8, 3), "f")
    viewer.run(render)
    print(viewer.camera != home, flush=True)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment(display)}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            assert process.stdout.readline() == "rendering\n"
            drag = "mousemove 300 300 mousedown 1 mousemove 400 300 mouseup 1 key ctrl+q"
            subprocess.run(["xdotool", *drag.split()], env=environment(display), check=True)
            assert process.stdout.readline() == "True\n"
            process.stdin.close()
            assert process.wait(PATIENCE_S) == 0
        finally:
            process.kill()


def test_importing_the_package_loads_no_window_library():
    code = "import sys, grainless.app; from grainless.app import Camera, Viewer; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"glfw", "imgui", "slimgui", "OpenGL"} & set(loaded)


@pytest.mark.parametrize("variant", ["scalar_rgb", "llvm_ad_rgb"])
def test_the_mitsuba_example_shows_its_cornell_box(tmp_path, variant):
    example = Path(__file__).parents[2] / "examples" / "mitsuba_viewport.py"
    assert len(example.read_text().splitlines()) < 60
    command = [sys.executable, example, "--variant", variant, "--height", "100"]
    subprocess.run(command, cwd=tmp_path, env=environment(), check=True, timeout=120)
    window = oiio.ImageBuf(str(tmp_path / "grainless.png")).get_pixels(oiio.UINT8).astype(int)
    left, right = window[300:400, 175:200].mean((0, 1)), window[300:400, 730:755].mean((0, 1))
    assert left[0] > 2 * left[1] and right[1] > 1.2 * right[0]
