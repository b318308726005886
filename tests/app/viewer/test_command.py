"""The command as a user runs it, in a process of its own."""

import csv
import json
import os
import signal
import subprocess
import sys
import time

import OpenImageIO as oiio
import pytest

from grainless.app.cli.main import run
from grainless.app.gl.window import match_gl_platform
from tests.app.cli.test_denoise_temporal import frame, write_pan

from .driver import PATIENCE_S

COMMAND = [sys.executable, "-m", "grainless.app.cli.main"]
QUICK = ["--backend", "cpu", "--quality", "fast", "--size", "64x36"]


def environment(display=None):
    dropped = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "PYOPENGL_PLATFORM")
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    return kept | ({"DISPLAY": display} if display else {})


def grainless(folder, *arguments, display=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment(display), capture_output=True, text=True, timeout=300)


def pixels_of(path):
    return oiio.ImageBuf(str(path)).get_pixels(oiio.UINT8)


def test_a_window_runs_its_frames_then_leaves_a_record_and_a_screenshot(display, tmp_path, room):
    flags = ["--frames", 3, "--record", "run.csv", "--screenshot", "last.png", "--window", "900x600"]
    done = grainless(tmp_path, room, *QUICK, *flags, display=display)
    assert (done.returncode, done.stderr) == (0, "")
    with (tmp_path / "run.csv").open() as file:
        assert [(row["frame"], row["width"]) for row in csv.DictReader(file)] == [(str(n), "80") for n in range(3)]
    screen = pixels_of(tmp_path / "last.png")
    assert screen.shape == (600, 900, 3) and screen[200:400, :500].mean() > 60


def test_ctrl_q_and_a_kill_each_end_the_run_in_order(display, tmp_path):
    for name in ("key", "kill"):
        record = tmp_path / f"{name}.csv"
        with subprocess.Popen([*COMMAND, *QUICK, "--record", record], env=environment(display)) as process:
            try:
                deadline_s = time.monotonic() + PATIENCE_S
                while not (record.exists() and record.stat().st_size):
                    assert time.monotonic() < deadline_s and process.poll() is None
                    time.sleep(0.05)
                if name == "key":
                    subprocess.run(["xdotool", "mousemove", "300", "300", "key", "ctrl+q"], env=environment(display))
                else:
                    process.send_signal(signal.SIGTERM)
                assert process.wait(PATIENCE_S) == 0
            finally:
                process.kill()
        assert json.loads(record.with_suffix(".json").read_text())["complete"]


def test_with_no_display_it_saves_a_screenshot_and_says_where(tmp_path):
    (tmp_path / "grainless.png").write_text("mine")
    done = grainless(tmp_path, *QUICK)
    assert done.returncode == 0 and "no display" in done.stderr and str(tmp_path / "grainless-2.png") in done.stdout
    assert pixels_of(tmp_path / "grainless-2.png")[200:500, :900].mean() > 60
    assert (tmp_path / "grainless.png").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["absent.exr"], 1, "absent.exr"),
        (["bad.exr"], 1, "bad.exr"),
        (["empty"], 1, "no images"),
        (["room.exr", "--albedo", "nonsense"], 1, "nonsense"),
        (["room.exr", "--reference", "bad.exr"], 1, "bad.exr"),
        (["room.exr", "--weights", "bad.exr"], 1, "bad.exr"),
        (["room.exr", "--view", "nonsense"], 1, "ACES"),
        (["room.exr", "--record", "room.exr"], 1, "exists"),
        (["room.exr", "--screenshot", "nowhere/a.png"], 1, "nowhere"),
        (["--screenshot", "a.gif"], 2, ".png"),
        (["--listen", "port"], 2, "port"),
        (["--scene", "nonsense"], 2, "studio"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, room, monkeypatch, capsys, arguments, status, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.exr").write_text("not a picture at all")
    (tmp_path / "empty").mkdir()
    assert run([*arguments, "--headless", *QUICK]) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_the_viewer_imports_from_a_checkout_that_is_not_installed():
    no_version = "import importlib.metadata as m; m.version = m.Distribution.from_name = None; "
    subprocess.run([sys.executable, "-c", no_version + "import grainless.app.viewer.launch"], check=True)


def test_the_tracer_starts_without_the_slow_imports(tmp_path):
    script = f"""
import sys
from grainless.app.cli.main import run
assert run({["--headless", "--frames", "1", *QUICK]}) == 0
print(*{{"OpenImageIO", "PyOpenColorIO", "matplotlib", "flip_evaluator", "pooch", "watchfiles"}} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], env=environment(), capture_output=True, text=True, check=True)
    assert done.stdout.strip() == ""


@pytest.mark.parametrize(
    ("given", "is_wayland", "expected"),
    [({}, True, "egl"), ({"PYOPENGL_PLATFORM": "glx"}, True, "egl"), ({"WAYLAND_DISPLAY": "wayland-0"}, False, "glx")],
)
def test_pyopengls_platform_matches_the_windows(given, is_wayland, expected):
    assert match_gl_platform(given, is_wayland=is_wayland) == (expected == "egl")
    assert given["PYOPENGL_PLATFORM"] == expected


def test_a_closed_program_is_not_left_bound_for_the_overlay_to_restore(gl_context):
    from OpenGL import GL

    from grainless.app.gl.objects import ScreenProgram

    program = ScreenProgram("out vec4 color; void main() { color = vec4(1); }")
    program.set()
    program.close()
    assert GL.glGetIntegerv(GL.GL_CURRENT_PROGRAM) == 0
    assert not GL.glIsProgram(program.id)


@pytest.mark.parametrize("flags", [[], ["--temporal"], ["--prefilter"]], ids=str)
def test_the_viewer_and_the_batch_give_the_same_pixels(tmp_path, monkeypatch, render, flags):
    monkeypatch.chdir(tmp_path)
    write_pan(render, range(1, 5))
    assert run(["denoise", "in", "-o", "batch", *QUICK[:4], *flags]) == 0
    done = grainless(tmp_path, "in", "--headless", "--save-frames", "viewer/s.####.exr", *QUICK[:4], *flags)
    assert done.returncode == 0, done.stderr
    for number in range(1, 5):
        assert (frame("viewer", number) == frame("batch", number)).all()
