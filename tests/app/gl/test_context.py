import subprocess
import sys

import pytest

from tests.app.viewer.test_command import environment

SCRIPT = """
from grainless.app.viewer.launch import open_surface
from grainless.app.viewer.options import ViewOptions
for _ in range(3):
    surface = open_surface(ViewOptions(headless={headless}))
    from OpenGL import GL
    try:
        GL.glBindTexture(GL.GL_TEXTURE_2D, 12345)
    except GL.GLError:
        print("raised")
    surface.close()
"""


@pytest.mark.parametrize("headless", [True, False])
def test_gl_errors_are_raised_in_every_context_of_a_process(display, headless):
    command = [sys.executable, "-c", SCRIPT.format(headless=headless)]
    done = subprocess.run(command, env=environment(display), capture_output=True, text=True)
    assert done.stdout.split() == ["raised"] * 3, done.stderr
