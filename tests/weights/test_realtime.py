"""The built-in model, on renders that it was not trained on."""

import mitsuba as mi
import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.transfer import srgb_decode, srgb_encode
from grainless.weights.catalogue import BUILT_IN
from grainless.weights.tza import read_tza
from tests.support.oracle import FP32_TOLERANCE, oidn_denoise, psnr_db, relative_error
from tests.support.render import Render


@pytest.fixture(scope="module")
def denoiser():
    with Denoiser(quality="realtime", backend="cpu") as denoiser:
        yield denoiser


@pytest.fixture(scope="module")
def renders(render):
    """A Cycles interior and Mitsuba's Cornell box, at 4 samples."""
    mi.set_variant("scalar_rgb")
    box = mi.cornell_box()
    box["sensor"]["film"] |= {"width": 96, "height": 96, "rfilter": {"type": "box"}}
    scene = mi.load_dict(box)
    integrator = mi.load_dict({"type": "aov", "aovs": "albedo:albedo,normal:sh_normal", "color": {"type": "path"}})
    noisy = np.array(mi.render(scene, integrator=integrator, spp=4, seed=1))
    return [render, Render(noisy[..., :3], noisy[..., -6:-3], noisy[..., -3:], np.array(mi.render(scene, spp=256)))]


def with_sparse_noise(render, seed):
    """Nine pixels in ten are black, as at one sample in a room that light seldom reaches."""
    rng, shape = np.random.default_rng(seed), (*render.color.shape[:2], 1)
    gain = (rng.random(shape) < 0.1) * rng.gamma(4, 10 / 4, shape)
    return render._replace(color=(render.reference * gain).astype(np.float32))


def lag_db(denoiser, render, inputs):
    """How far it is behind OIDN's fast."""
    theirs = oidn_denoise(*render[:inputs], quality="fast")
    return psnr_db(theirs, render.reference) - psnr_db(denoiser(*render[:inputs]), render.reference)


def test_the_file_is_small_and_has_nine_inputs():
    tensors = read_tza(BUILT_IN)
    assert BUILT_IN.stat().st_size < 500_000
    assert {tensor.dtype for tensor in tensors.values()} == {np.dtype(np.float16)}
    assert tensors["enc_conv0.weight"].shape[1] == 9


def test_the_real_oidn_runs_it_to_the_same_result(denoiser, render):
    assert relative_error(denoiser(*render[:3]), oidn_denoise(*render[:3], weights=BUILT_IN)) < FP32_TOLERANCE


@pytest.mark.parametrize("inputs", [3, 1])
def test_it_stays_close_to_oidn_fast_on_each_render(denoiser, renders, inputs):
    assert max(lag_db(denoiser, render, inputs) for render in renders) < 0.35


@pytest.mark.parametrize(("inputs", "margin_db"), [(3, 0.8), (1, 1.5)])
def test_it_stays_close_on_sparse_noise(denoiser, renders, inputs, margin_db):
    assert np.mean([lag_db(denoiser, with_sparse_noise(render, 0), inputs) for render in renders]) < margin_db


def test_it_flickers_little_more_than_oidn_fast(denoiser, render):
    gains = np.random.default_rng(0).gamma(1, 1, (2, *render.color.shape[:2], 1)).astype(np.float32)
    takes = [(render.reference * gain, render.albedo, render.normal) for gain in gains]
    ours = psnr_db(*(denoiser(*take) for take in takes))
    theirs = psnr_db(*(oidn_denoise(*take, quality="fast") for take in takes))
    assert 10 ** ((theirs - ours) / 20) < 1.15


def test_converged_renders_pass_through(denoiser, renders):
    assert min(psnr_db(denoiser(render.reference), render.reference) for render in renders) > 35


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


def test_a_holdout_stays_black_whatever_its_guides_show(denoiser, render):
    color = render.color.copy()
    color[:, 40:] = 0
    assert srgb_encode(denoiser(color, render.albedo, render.normal)[:, 48:]).max() < 3 / 255


def test_a_bright_light_keeps_its_colour_and_black_stays_black(denoiser):
    image = np.zeros((96, 96, 3), np.float32)
    image[64:] = 0.2
    image[16:36, 16:36] = light = (20, 6, 1)
    result = denoiser(image)
    assert result[21:31, 21:31].mean((0, 1)) == pytest.approx(light, rel=0.2)
    assert srgb_encode(result[:48, 56:]).max() < 2 / 255
