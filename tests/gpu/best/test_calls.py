"""`best` as a caller meets it: when it is chosen, and that a call's options mean what they do elsewhere."""

import shutil

import numpy as np
import pytest

from grainless.gpu import Denoiser, GrainlessError
from grainless.gpu.best import host
from grainless.gpu.best.fireflies import remove_fireflies
from grainless.weights.store import WeightStore
from tests.support.pictures import sampled, through_a_gaussian


@pytest.fixture(scope="module")
def best():
    with Denoiser(quality="best", backend="cpu") as denoiser:
        yield denoiser


@pytest.fixture
def images(render):
    return render.crop(40, 56)[:3]


@pytest.fixture
def only_balanced(tmp_path):
    (tmp_path / "weights").mkdir()
    shutil.copy(WeightStore().find("rt_hdr_alb_nrm"), tmp_path / "weights")
    return tmp_path


def test_it_is_the_default_but_not_for_a_history(best, images):
    with Denoiser(backend="cpu") as denoiser:
        np.testing.assert_array_equal(denoiser(*images), best(*images))
        assert (denoiser.quality, denoiser.model) == ("best", "rt_hdr_calb_cnrm_large")
        denoiser(*images, history=denoiser.history())
        assert (denoiser.quality, denoiser.model) == ("balanced", "rt_hdr_alb_nrm")
    np.testing.assert_array_equal(best(*images, history=best.history()), best(*images))


@pytest.mark.parametrize(("quality", "model"), [(None, "realtime"), ("balanced", "rt_hdr_alb_nrm")])
def test_live_frames_with_shared_noise_go_to_the_built_in_model(render, quality, model):
    white, shared = render[:3], [through_a_gaussian(image) for image in render[:3]]
    with Denoiser(quality=quality, backend="cpu") as denoiser:
        for _ in range(4):  # as when two streams take turns
            for images, wanted in (shared, model), (white, "rt_hdr_alb_nrm"):
                denoiser(*images, history=denoiser.history())
                assert denoiser.model == wanted


def test_the_layers_are_the_main_passs_and_the_total_is_everything(best, images):
    best(*images)
    assert list(best.timings) == [layer.name for layer in best.network.layers]
    assert len(best.networks) == 6 and best.total_ms > best.engine.total_ms()


def test_feature_maps_are_of_the_prefiltered_guides(best, images):
    with Denoiser(quality="balanced", backend="cpu") as balanced, Denoiser(quality="high", backend="cpu") as high:
        guides = balanced(images[1], kind="albedo"), balanced(images[2], kind="normal")
        wanted = high.feature_maps("enc_conv2a", images[0], *guides, clean_aux=True)
    np.testing.assert_array_equal(best.feature_maps("enc_conv2a", *images), wanted)


def test_bands_leave_no_seams(best, images, monkeypatch):
    whole = best(*images)
    monkeypatch.setattr(host, "_BAND_PX", 1)
    np.testing.assert_allclose(best(*images), whole, rtol=1e-4)


def test_out_may_be_the_input_or_of_halves(best, images):
    wanted, color = best(*images), images[0].copy()
    assert best(color, *images[1:], out=color) is color
    np.testing.assert_array_equal(color, wanted)
    np.testing.assert_array_equal(best(*images, out=np.empty(color.shape, np.float16)), wanted.astype(np.float16))


@pytest.mark.parametrize("hdr", [True, False])
def test_one_channel_is_a_grey_picture(best, images, hdr):
    grey = images[0][..., 1]
    np.testing.assert_array_equal(best(grey, hdr=hdr), best(np.dstack([grey] * 3), hdr=hdr)[..., 0])


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (17, 1)])
def test_tiny_images(best, render, size):
    result = best(*render.crop(*size)[:3])
    assert result.shape == (*size, 3) and np.isfinite(result).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -1e30, 3e38])
@pytest.mark.parametrize("role", range(3))
def test_a_bad_value_stays_small(best, images, role, bad):
    spoilt = [image.copy() for image in images]
    spoilt[role][20, 30] = bad
    is_changed = np.abs(best(*spoilt).clip(0, 1) - best(*images).clip(0, 1)).max(axis=2) > 0.2
    assert is_changed.sum() <= 1
    assert np.isfinite(best(*spoilt, repair=False)).all()


def test_progress_rises_once_through_all_the_networks_and_can_cancel(best, images):
    fractions = []
    wanted = best(*images, progress=fractions.append)
    assert (fractions[0], fractions[-1]) == (0, 1) and (np.diff(fractions) > -1e-9).all()
    with pytest.raises(GrainlessError, match="cancelled"):
        best(*images, progress=lambda fraction: fraction < 0.7)
    np.testing.assert_array_equal(best(*images), wanted)


def test_with_only_balanceds_weights_the_default_says_so_and_the_name_fails(only_balanced, images, monkeypatch):
    monkeypatch.setenv("GRAINLESS_CACHE", str(only_balanced))
    with Denoiser(backend="cpu", fall_back=False) as denoiser:
        denoiser(*images)
        assert denoiser.quality == "balanced" and "so balanced is in use" in denoiser.notices[0]
        assert set(denoiser.missing_models) == {"rt_hdr_calb_cnrm_large", "rt_hdr", "rt_alb", "rt_nrm"}
    with Denoiser(quality="best", backend="cpu") as denoiser, pytest.raises(GrainlessError, match="weights import"):
        denoiser(*images)


def test_a_users_own_model_is_not_passed_over(only_balanced, images):
    for weights in only_balanced / "weights", only_balanced / "weights" / "rt_hdr_alb_nrm.tza":
        with Denoiser(backend="cpu", weights=weights) as denoiser:
            denoiser(*images)
            assert (denoiser.model, denoiser.notices) == ("rt_hdr_alb_nrm", [])
    with pytest.raises(GrainlessError, match="several networks"):
        Denoiser(quality="best", backend="cpu", weights=weights)


@pytest.mark.parametrize("what", ["firefly", "caustic", "ember", "star", "sparse"])
def test_only_a_lone_firefly_is_removed(what):
    albedo = np.full((40, 40, 3), 0.1, np.float32)
    color = albedo.copy() if what == "star" else sampled(albedo, 50)
    color[20, 20] = 500
    if what == "caustic":
        color[12:30:4, 24] = 30
    albedo[20, 20] = 1 if what == "ember" else 0.1
    color[19, 21] *= what != "sparse"
    before = color.copy()
    remove_fireflies(color, albedo)
    assert color[20, 20, 0] == pytest.approx(0.1 if what == "firefly" else 500, rel=0.2)
    assert np.count_nonzero(color != before) == 3 * (what == "firefly")
