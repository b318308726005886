"""Reports on a call, cancelling it, and Ctrl-C."""

import signal

import numpy as np
import pytest

from grainless.gpu import Denoiser, GrainlessError
from grainless.gpu.vulkan.engine import NcnnCpuEngine


@pytest.fixture(params=["kernel", "kernel in tiles", "ncnn"])
def denoiser(request):
    with Denoiser(quality="realtime", backend="cpu", threads=2) as opened:
        if request.param == "ncnn":
            opened.engine = NcnnCpuEngine()
        if request.param != "kernel":
            opened.engine.max_tile_px = 32 * 32
        yield opened


@pytest.fixture(scope="module")
def image(render):
    return render.mirrored_to(260, 48).color


def test_fractions_rise_from_0_to_1_and_the_result_is_the_same(denoiser, image):
    fractions = []
    assert np.array_equal(denoiser(image, progress=fractions.append), denoiser(image))
    assert (fractions[0], fractions[-1]) == (0, 1) and len(fractions) > 3
    assert fractions == sorted(set(fractions))


@pytest.mark.parametrize("stop_at", [0, 0.2, 1])
def test_false_cancels_and_the_next_call_is_sound(denoiser, image, stop_at):
    expected, fractions = denoiser(image), []
    with pytest.raises(GrainlessError, match="cancelled"):
        denoiser(image[::-1], progress=lambda done: fractions.append(done) or np.float64(done) < stop_at)
    assert sum(done >= stop_at for done in fractions) == 1
    assert np.array_equal(denoiser(image), expected)


@pytest.mark.parametrize("stop_at", [0, 0.2, 1])
def test_a_cancelled_frame_stays_out_of_the_history(denoiser, image, stop_at):
    clean, disturbed = denoiser.history(), denoiser.history()
    for history in (clean, disturbed):
        denoiser(image, history=history)
        denoiser(0.9 * image, history=history)
    with pytest.raises(GrainlessError, match="cancelled"):
        denoiser(image[::-1], history=disturbed, progress=lambda done: done < stop_at)
    assert np.array_equal(denoiser(image, history=disturbed), denoiser(image, history=clean))


def test_ctrl_c_stops_every_thread_before_the_image_is_done(render):
    image = render.mirrored_to(3000, 128).color
    out = np.full_like(image, -1)
    with Denoiser(quality="fast", backend="cpu", threads=2) as denoiser, pytest.raises(KeyboardInterrupt):
        denoiser(image, out=out, progress=lambda done: signal.raise_signal(signal.SIGINT) if done else None)
    assert (out[-1] == -1).all()


def test_a_progress_function_cannot_call_its_denoiser(image):
    with Denoiser(quality="realtime", backend="cpu") as denoiser, pytest.raises(ValueError, match="middle of a call"):
        denoiser(image, progress=lambda done: denoiser(image))
