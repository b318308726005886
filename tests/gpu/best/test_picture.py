"""What `best` makes of a render, and of the pictures on which OIDN's networks fail."""

import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.transfer import srgb_decode, srgb_encode
from tests.support.pictures import psnr, sampled, through_a_gaussian

ROWS, COLUMNS = np.indices((96, 128))
WALL, FACING = (np.full((96, 128, 3), value, np.float32) for value in ((0.3, 0.5, 0.6), (0, 1, 0)))


@pytest.fixture(scope="module")
def best():
    with Denoiser(backend="cpu") as denoiser:
        yield denoiser


@pytest.fixture(scope="module")
def balanced():
    with Denoiser(quality="balanced", backend="cpu") as denoiser:
        yield denoiser


def test_it_is_well_ahead_of_balanced_and_level_with_oidns_best(best, balanced, render):
    with Denoiser(quality="high", backend="cpu") as high:
        guides = high(render.albedo, kind="albedo"), high(render.normal, kind="normal")
        oidns = psnr(high(render.color, *guides, clean_aux=True), render.reference)
    ours = psnr(best(*render[:3]), render.reference)
    assert ours > psnr(balanced(*render[:3]), render.reference) + 0.6
    assert ours > oidns - 0.1


@pytest.mark.parametrize("is_srgb", [False, True])
@pytest.mark.parametrize("guide_count", range(3))
def test_it_gains_with_whatever_it_is_given(best, balanced, render, guide_count, is_srgb):
    truth = render.reference / 2
    color = sampled(truth, 8)
    color, shown = (srgb_encode(color.clip(0, 1)), srgb_decode) if is_srgb else (color, np.asarray)
    ours, theirs = (
        psnr(shown(denoiser(color, *render[1 : 1 + guide_count], hdr=not is_srgb, srgb=is_srgb)), truth)
        for denoiser in (best, balanced)
    )
    assert ours > theirs


def test_noise_that_pixels_share_is_removed(best, balanced, render):
    *images, truth = map(through_a_gaussian, render)
    assert psnr(best(*images), truth) > psnr(balanced(*images), truth) + 2.5


@pytest.mark.parametrize("kind", ["color", "lightmap"])
def test_grey_stays_grey(best, render, kind):
    guides = render[1:3] if kind == "color" else ()
    assert not np.ptp(best(render.color[..., [1, 1, 1]], *guides, kind=kind), axis=2).any()


def test_stars_keep_their_peaks(best, render):
    color, albedo, normal = (image.copy() for image in render[:3])
    is_star = np.random.default_rng(0).random((50, 171)) < 0.004
    color[:56], normal[:56] = (0.002, 0.002, 0.006), 0
    color[:50][is_star] = 0.7
    albedo[:56] = color[:56]
    assert np.median(best(color, albedo, normal)[:50][is_star]) > 0.6


def test_a_lone_firefly_leaves_no_mark(best, render):
    color = sampled(render.reference, 100)
    spoilt = color.copy()
    spoilt[(20, 70, 100), (130, 40, 90)] += 900
    plain, marked = (srgb_encode(best(image, *render[1:3]).clip(0, 1)) for image in (color, spoilt))
    assert np.abs(marked - plain).mean(axis=2).max() < 16 / 255


def test_sharp_guides_are_not_printed_into_a_blurred_picture(best, balanced, render):
    truth = render.reference
    for _ in range(24):
        truth = through_a_gaussian(truth)
    color = sampled(truth, 10)
    assert psnr(best(color, *render[1:3]), truth) > psnr(balanced(color), truth) - 1


def test_flat_guides_do_not_blur_what_lies_behind_glass(best, balanced, render):
    color, pane = sampled(render.reference, 20), np.ones_like(render.color)
    assert psnr(best(color, pane, pane * (0, 1, 0)), render.reference) > psnr(balanced(color), render.reference) - 0.5


def test_a_nearly_converged_weave_is_not_made_worse(best):
    truth = WALL * (0.6 + 0.1 * np.sin(1.7 * COLUMNS) * np.sin(2.3 * ROWS))[..., None]
    color = sampled(truth, 800)
    assert psnr(best(color, WALL, FACING), truth) > psnr(color, truth) - 1


@pytest.mark.parametrize("gain_db", [0, pytest.param(1, marks=pytest.mark.xfail(strict=True, reason="gains 0.98 dB"))])
def test_strands_that_no_guide_shows_are_kept_better(best, balanced, gain_db):
    specks = np.random.default_rng(1).normal(size=ROWS.shape)
    truth = WALL * (0.6 + 0.03 * sum(np.roll(specks, along, 1) for along in range(4)))[..., None]
    color = sampled(truth, 100)
    ours, *others = (psnr(image, truth) for image in (best(color, WALL, FACING), color, balanced(color, WALL, FACING)))
    assert ours > max(others) + gain_db


def test_exposure_makes_no_difference(best, render):
    images = render.crop(48, 64)
    np.testing.assert_allclose(best(images.color * 4096, *images[1:3]) / 4096, best(*images[:3]), rtol=5e-3, atol=1e-4)
