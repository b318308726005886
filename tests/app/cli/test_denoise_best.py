"""`denoise` with no flag: the best picture, its alpha, and a Combined that the renderer denoised."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from grainless.app.images.reader import read_frame
from grainless.gpu import Denoiser
from tests.app.images.files import layered, named, read_channels, read_rgb, write_exr
from tests.support.pictures import through_a_gaussian

IN = Path("in.exr")
DISTANCE = np.hypot(*(np.indices((96, 96)) - 48))


def write_ball(coverage, samples):
    alpha = (np.random.default_rng(0).binomial(samples, coverage) / samples).astype(np.float32)
    write_exr(IN, named("", np.dstack([alpha * 0.6, alpha * 0.4, alpha * 0.3])) | {"A": alpha})
    return alpha


@pytest.mark.parametrize("flags", ["", "--prefilter"])
def test_an_ordinary_frame_gets_the_librarys_best_picture_and_no_note(denoise, render, flags):
    images = render.crop(48, 64)
    images = images._replace(albedo=images.albedo * 3, color=images.color - np.float32(1e-6))
    write_exr(IN, layered(images))
    assert denoise(f"in.exr -o out.exr {flags}", quality=None).err == []
    with Denoiser(quality="best", backend="cpu") as best:
        assert_array_equal(read_rgb("out.exr"), best(*images[:3]))


def test_high_prefilters(denoise, render):
    write_exr(IN, layered(render.crop(32, 32)))
    outcome = denoise("in.exr -o out.exr", quality="high")
    assert outcome.err == [] and "rt_hdr_calb_cnrm_large" in outcome.out


def test_shared_noise_is_spoken_of_only_where_it_stays(denoise, render):
    write_exr(IN, layered(render._make(map(through_a_gaussian, render))))
    assert denoise("in.exr -o out.exr", quality=None).err == []
    assert "--quality best" in denoise("in.exr -o out.exr", quality="fast").err[-1]


@pytest.mark.parametrize("samples", [1, 8])
def test_a_noisy_alpha_is_denoised_unless_told_not_to(denoise, samples):
    coverage = np.clip((40 - DISTANCE) / 25, 0, 1)
    alpha = write_ball(coverage, samples)
    denoise("in.exr -o out.exr", quality=None)
    result = read_channels("out.exr")["A"]
    assert np.std(result - coverage) < np.std(alpha - coverage) / 3
    assert not result[DISTANCE > 45].any() and (result[DISTANCE < 10] == 1).all()
    denoise("in.exr -o out.exr --no-denoise-alpha", quality=None)
    assert_array_equal(read_channels("out.exr")["A"], alpha)


@pytest.mark.parametrize(("edge_px", "samples"), [(1, 4), (25, 4096)])
def test_a_clean_alpha_is_left_as_it_is(denoise, edge_px, samples):
    alpha = write_ball(np.clip((40 - DISTANCE) / edge_px, 0, 1), samples)
    denoise("in.exr -o out.exr", quality=None)
    assert_array_equal(read_channels("out.exr")["A"], alpha)
    assert not read_rgb("out.exr")[alpha == 0].any()


@pytest.mark.parametrize("quality", ["realtime", "fast", "best"])
def test_a_pixel_that_no_sample_hit_is_no_hole(denoise, quality):
    alpha = write_ball(0.4 * (DISTANCE < 30), 2)
    denoise("in.exr -o out.exr", quality=quality)
    result = read_rgb("out.exr")
    assert (alpha[DISTANCE < 26] == 0).any() and result[DISTANCE < 26].sum(axis=1).min() > 0
    assert not result[DISTANCE > 37].any()


def write_as_blender_does(render, views=("V",), guides=None):
    color, _, _, stored = render.crop(32, 48)
    channels = {}
    for view in views:
        channels |= named(f"{view}.Combined", stored) | named(f"{view}.Noisy Image", color)
    write_exr(IN, channels | (named(f"V.{guides}", render.crop(32, 48).albedo) if guides else {}))
    return stored


@pytest.mark.parametrize(("flags", "guides"), [("", None), ("--albedo none", None), ("--passes", "Diffuse Color")])
def test_what_the_renderer_denoised_with_guides_that_are_gone_is_kept(denoise, render, flags, guides):
    stored = write_as_blender_does(render, "VW", guides)
    assert "Denoising Data" in "".join(denoise(f"in.exr -o once.exr {flags}").err)
    assert denoise(f"once.exr -o twice.exr {flags}").status == 0
    for view in "VW":
        assert_array_equal(read_rgb("twice.exr", f"{view}.Combined"), stored)
    assert_array_equal(read_frame(IN).array("denoised"), stored)


@pytest.mark.parametrize(("flags", "guides"), [("--color 'Noisy Image'", None), ("", "Denoising Albedo")])
def test_it_is_replaced_on_request_or_with_guides(denoise, render, flags, guides):
    stored = write_as_blender_does(render, guides=guides)
    assert "Denoising Data" not in "".join(denoise(f"in.exr -o out.exr {flags}").err)
    assert not np.array_equal(read_rgb("out.exr", "V.Combined"), stored)
