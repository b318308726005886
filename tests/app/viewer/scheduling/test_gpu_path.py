"""The viewer on the product's CUDA engine and interop: on the stand-in driver, and on a GPU where there is one."""

import pytest

from grainless.app.sources.source import Renders
from grainless.app.state.view import Layout
from tests.app.viewer.driver import assert_shows, bytes_of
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
from tests.support.oracle import oidn_denoise


@pytest.fixture
def on_gpu(device, start):  # noqa: F811
    app = start(backend="cuda", size=(32, 16), layout=Layout.SIDE_BY_SIDE, headless=True, temporal=False)
    app.until(lambda: app.loop.scheduler.is_on_device)
    return app


def assert_halves_agree(app):
    frame = app.state.frame
    expected = oidn_denoise(frame.color.copy(), frame.albedo.copy(), frame.normal.copy(), quality="fast")
    assert_shows(app.picture(0), bytes_of(frame.color))
    assert_shows(app.picture(1), bytes_of(expected), tolerance=2)


def test_frames_stay_on_the_gpu_and_the_overlay_says_so(on_gpu, monkeypatch):
    from grainless.app.gl import objects as gl_objects
    from grainless.app.gl import pictures

    with monkeypatch.context() as strict:
        strict.setattr(pictures, "read_texture", lambda *_, **__: pytest.fail("a frame came to the host"))
        strict.setattr(gl_objects.Texture, "upload", lambda *_: pytest.fail("a frame came from the host"))
        on_gpu.frames(3)
    assert_halves_agree(on_gpu)
    assert "no host copy" in on_gpu.text and on_gpu.state.result.layer_ms

    on_gpu.state.window.pointer_px = on_gpu.place(5, 3)
    from grainless.app.viewer.analysis.inspector import probe

    frame, denoised = on_gpu.state.frame, on_gpu.state.result.denoised.array()
    assert probe(on_gpu.state).values == {"noisy": tuple(frame.color[3, 5]), "denoised": tuple(denoised[3, 5])}

    on_gpu.state.inspect("enc_conv1")
    assert on_gpu.until(lambda: on_gpu.state.inspection.features).shape == (8, 16, 32)
    on_gpu.state.inspect(None)
    on_gpu.state.can(Renders).resize((20, 12))
    on_gpu.until(lambda: on_gpu.loop.scheduler.is_on_device and on_gpu.state.frame.width == 20)
    assert_halves_agree(on_gpu)


@pytest.mark.parametrize("refused", ["cudaGLGetDevices", "cudaGraphicsMapResources"])
def test_refused_interop_falls_back_to_copies(stand_in, start, refused):  # noqa: F811
    app = start(backend="cuda", size=(32, 16), layout=Layout.SIDE_BY_SIDE, headless=True, temporal=False)
    if refused == "cudaGraphicsMapResources":
        app.until(lambda: app.loop.scheduler.is_on_device)
    stand_in.cudart.failures[refused] = "cudaErrorUnknown"
    app.until(lambda: "no interop" in app.state.denoising.route)
    app.frames(2)
    assert app.state.result.info.backend == "cuda" and "copied through the host (no interop:" in app.text
    assert_halves_agree(app)
