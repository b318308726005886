"""The window on Wayland, and what is said on systems that have no EGL."""

import subprocess
import sys

import pytest

from grainless.app.gl import egl, window
from tests.app.sources.helpers import until
from tests.app.viewer.test_command import COMMAND, QUICK, environment, pixels_of


@pytest.fixture(scope="module")
def kiosk(display, tmp_path_factory):
    """The variables that lead to a Weston kiosk of 800x600, which is smaller than the default window."""
    folder = tmp_path_factory.mktemp("xdg")
    variables = {"XDG_RUNTIME_DIR": str(folder)}
    command = ["weston", "--backend=x11-backend.so", "--shell=kiosk-shell.so", "--socket=kiosk", "--use-pixman"]
    command += ["--width=800", "--height=600", "--no-config", f"--log={folder / 'log'}"]
    with subprocess.Popen(command, env=environment(display) | variables) as weston:
        try:
            until((folder / "kiosk").exists)
            yield environment() | variables | {"WAYLAND_DISPLAY": "kiosk"}
        finally:
            weston.terminate()


def test_the_window_fits_a_small_kiosk(kiosk, tmp_path):
    flags = [*QUICK, "--frames", "3", "--screenshot", tmp_path / "last.png"]
    done = subprocess.run([*COMMAND, *flags], env=kiosk, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and "headless" not in done.stderr, done.stderr
    height, width, _ = pixels_of(tmp_path / "last.png").shape
    assert 700 < width <= 800 and 500 < height <= 600


def test_a_protocol_error_ends_the_run_with_a_message(kiosk):
    script = """
import os
os.environ["PYGLFW_LIBRARY_VARIANT"] = "wayland"
from grainless.app.gl import wayland
wayland.refitted = lambda window, *_: window
from grainless.app.cli.main import main
main()
"""
    done = subprocess.run([sys.executable, "-c", script, *QUICK], env=kiosk, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "error: the Wayland compositor has closed" in done.stderr


@pytest.mark.parametrize("platform", ["linux", "win32", "darwin"])
def test_headless_and_mesa_are_advised_only_where_they_work(monkeypatch, platform):
    for name, result in {"create_window": None, "terminate": None, "get_error": (1, b"no driver")}.items():
        monkeypatch.setattr(window.glfw, name, lambda *_, result=result: result)
    with monkeypatch.context() as elsewhere, pytest.raises(egl.NoOpenGLError, match="update the driver") as refusal:
        elsewhere.setattr(sys, "platform", platform)
        advice = egl._how_to_get_egl()
        window._create_window((64, 64))
    assert ("--headless" in str(refusal.value)) == ("Mesa" in advice) == (platform == "linux")
