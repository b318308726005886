import os
import signal
import sys
from pathlib import Path

import pytest

from grainless.app.gl.context import note_current
from tests.support.oracle import oidn_library
from tests.support.render import load_render

os.environ["GRAINLESS_OFFLINE"] = "1"
for name in ("GRAINLESS_WEIGHTS", "GRAINLESS_WEIGHTS_URL", "GRAINLESS_DEBUG", "OCIO"):
    os.environ.pop(name, None)
# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.platform == "linux":
    # Read once, when a test module first imports OpenGL. Tests of real windows run in processes of their own.
    os.environ["PYOPENGL_PLATFORM"] = "egl"


@pytest.fixture(scope="session", autouse=True)
def weights_cache(tmp_path_factory):
    """Intel's weights, taken out of the real OIDN, in a cache that is not the user's."""
    from grainless.weights.importer import import_weights

    folder = tmp_path_factory.mktemp("cache")
    os.environ["GRAINLESS_CACHE"] = str(folder)
    os.environ["GRAINLESS_CONFIG"] = str(tmp_path_factory.mktemp("config"))
    import_weights(oidn_library())
    return folder


@pytest.fixture(scope="session")
def gl_context():
    from grainless.app.gl.egl import HeadlessContext

    with HeadlessContext() as context:
        yield context


@pytest.fixture(autouse=True)
def gl_context_given_back():
    """A test that opens a context of its own leaves none current, and the session's must outlast it."""
    egl = sys.modules.get("OpenGL.EGL")
    display, context = (egl.eglGetCurrentDisplay(), egl.eglGetCurrentContext()) if egl else (None, None)
    yield
    if context:
        egl.eglMakeCurrent(display, egl.EGL_NO_SURFACE, egl.EGL_NO_SURFACE, context)
        note_current()


@pytest.fixture(scope="session")
def render():
    return load_render()


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "renders").is_dir():
        pytest.skip("there is no folder of extra renders beside the checkout")
    return folder
