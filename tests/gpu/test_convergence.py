import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.convergence import restore_detail
from grainless.gpu.running_mean import RunningMean
from tests.support.oracle import psnr_db


def test_the_running_mean_has_the_variance_of_a_mean():
    images, mean = (
        np.random.default_rng(0).gamma(1, 1, (20, 4, 5, 3)).astype(np.float32),
        RunningMean(keeps_variance=True),
    )
    for image in images:
        mean.add(image)
    np.testing.assert_allclose(mean.mean, images.mean(axis=0), rtol=1e-5)
    np.testing.assert_allclose(mean.variance, images.var(axis=0, ddof=1) / 20, rtol=1e-4)


@pytest.mark.parametrize("exposure", [1e-4, 1, 1e4])
def test_a_denoised_mean_keeps_up_with_the_plain_one(render, exposure):
    crop, random, gaps_db = render.crop(48, 64), np.random.default_rng(0), {}
    with Denoiser(backend="cpu", quality="realtime") as denoiser:
        for frames in (16, 128, 1024, 4096, 32768, 131072):
            # The mean of that many exponential samples.
            mean = (exposure * crop.reference * random.gamma(frames, 1 / frames, (48, 64, 1))).astype(np.float32)
            stalled = denoiser(mean, crop.albedo, crop.normal)
            denoiser.restore_detail(clean := stalled.copy(), mean, np.square(mean) / frames, frames)
            scores_db = [psnr_db(image / exposure, crop.reference) for image in (stalled, clean, mean)]
            gaps_db[frames] = np.subtract(scores_db[:2], scores_db[2])
    assert gaps_db[131072][0] < -10 and gaps_db[16][1] > 1
    assert min(restored_db for _, restored_db in gaps_db.values()) > -1.5


@pytest.mark.parametrize("noise", [0.04, 0.02, 0.01, 0.005])
def test_a_few_very_clean_frames_are_not_made_worse(render, noise):
    crop, steps = render.crop(48, 64), np.random.default_rng(0).normal(0, noise, (48, 64, 1))
    mean = (crop.reference * (1 + steps)).astype(np.float32)
    with Denoiser(backend="cpu", quality="realtime") as denoiser:
        denoiser.restore_detail(clean := denoiser(mean, crop.albedo, crop.normal), mean, np.square(noise * mean), 16)
    assert psnr_db(clean, crop.reference) > psnr_db(mean, crop.reference) - 1.5


@pytest.mark.parametrize("firefly", [1e3, 1e30])
def test_a_firefly_stays_out_and_spoils_nothing(firefly):
    mean, clean = RunningMean(keeps_variance=True), np.full((16, 16, 3), 0.5, np.float32)
    for number in range(16):
        mean.add(np.where((np.arange(256) == 100).reshape(16, 16, 1) & (number == 3), np.float32(firefly), clean))
    restore_detail(clean, mean.mean, mean.variance, 16)
    assert np.abs(clean - 0.5).max() < 0.005


def test_a_glint_that_one_sample_hit_comes_back_in_the_end():
    clean, variance = np.full((16, 16, 3), 0.2, np.float32), np.zeros((16, 16, 3), np.float32)
    mean = clean.copy()
    mean[8, 8], variance[8, 8] = 3.2, 9
    restore_detail(clean, mean, variance, 4096)
    assert clean[8, 8] == pytest.approx(1.7, abs=0.01)
