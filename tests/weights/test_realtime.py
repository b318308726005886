"""The built-in model, on renders that it was not trained on."""

import numpy as np
import pytest

from grainless.app.images.reader import read_frame, read_picture
from grainless.gpu import Denoiser
from grainless.gpu.transfer import srgb_decode, srgb_encode
from grainless.weights.catalogue import BUILT_IN
from grainless.weights.tza import read_tza
from tests.support.oracle import FP32_TOLERANCE, oidn_denoise, psnr_db, relative_error

SCENES = ("cycles_room", "cycles_bridge", "mitsuba_glass")


@pytest.fixture(scope="module")
def denoiser():
    with Denoiser(quality="realtime", backend="cpu") as denoiser:
        yield denoiser


@pytest.fixture(scope="module")
def renders(shared):
    folders = [shared / "renders" / name for name in SCENES]
    return [(read_frame(folder / "noisy.exr"), read_picture(folder / "reference.exr").color) for folder in folders]


def test_the_file_is_small_and_has_nine_inputs():
    tensors = read_tza(BUILT_IN)
    assert BUILT_IN.stat().st_size < 500_000
    assert {tensor.dtype for tensor in tensors.values()} == {np.dtype(np.float16)}
    assert tensors["enc_conv0.weight"].shape[1] == 9


def test_the_real_oidn_runs_it_to_the_same_result(denoiser, render):
    assert relative_error(denoiser(*render[:3]), oidn_denoise(*render[:3], weights=BUILT_IN)) < FP32_TOLERANCE


@pytest.mark.parametrize(("inputs", "margin_db"), [(3, 1.0), (1, 1.5)])
def test_it_stays_close_to_oidn_fast(denoiser, renders, inputs, margin_db):
    gaps_db = []
    for frame, reference in renders:
        images = (frame.color, frame.albedo, frame.normal)[:inputs]
        theirs = oidn_denoise(*images, quality="fast")
        gaps_db.append(psnr_db(theirs, reference) - psnr_db(denoiser(*images), reference))
    assert np.mean(gaps_db) < margin_db


def test_converged_renders_pass_through(denoiser, renders):
    assert min(psnr_db(denoiser(reference), reference) for _, reference in renders) > 35


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_each_set_of_guides_removes_noise_without_a_cast(denoiser, render, inputs):
    result = denoiser(*render[:inputs])
    assert psnr_db(result, render.reference) > psnr_db(render.color, render.reference) + 6
    ratios = result.clip(0, 1).mean((0, 1)) / render.reference.clip(0, 1).mean((0, 1))
    assert np.abs(ratios - 1).max() < 0.04 and np.ptp(ratios) < 0.02


def test_it_denoises_an_srgb_picture(denoiser, render):
    encoded = srgb_encode(render.color.clip(0, 1))
    result = srgb_decode(denoiser(encoded, render.albedo, render.normal, hdr=False, srgb=True))
    assert psnr_db(result, render.reference) > psnr_db(render.color, render.reference) + 6


def test_a_flat_wall_comes_out_flat(denoiser):
    albedo = np.full((128, 128, 3), (0.6, 0.5, 0.4), np.float32)
    normal = np.full_like(albedo, (0, 0, 1))
    noise = np.random.default_rng(0).gamma(4, 1 / 4, (128, 128, 1)).astype(np.float32)
    assert psnr_db(denoiser(0.4 * albedo * noise, albedo, normal), 0.4 * albedo) > 40


def test_a_bright_light_keeps_its_colour_and_black_stays_black(denoiser):
    image = np.zeros((96, 96, 3), np.float32)
    image[64:] = 0.2
    image[16:36, 16:36] = light = (20, 6, 1)
    result = denoiser(image)
    assert result[21:31, 21:31].mean((0, 1)) == pytest.approx(light, rel=0.2)
    assert srgb_encode(result[:48, 56:]).max() < 2 / 255
