"""The CPU engine against the real OIDN."""

import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.cpu.binding import instruction_sets
from grainless.gpu.cpu.engine import CpuEngine
from grainless.gpu.tiles import plan_tiles
from grainless.weights.catalogue import CATALOGUE
from tests.support.modes import MODES
from tests.support.oracle import FP32_TOLERANCE, oidn_denoise, relative_error


def assert_matches_oidn(denoiser, *images, **options):
    expected = oidn_denoise(*images, quality=denoiser.quality, **options)
    assert relative_error(denoiser(*images, **options), expected) <= FP32_TOLERANCE


@pytest.fixture
def fast():
    with Denoiser(quality="fast", backend="cpu") as denoiser:
        yield denoiser


def test_the_modes_use_every_published_model():
    assert {mode.model for mode in MODES} == set(CATALOGUE)


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.name)
def test_every_mode(mode, render):
    with Denoiser(quality=mode.quality, backend="cpu") as denoiser:
        assert isinstance(denoiser.engine, CpuEngine)
        assert_matches_oidn(denoiser, *mode.images(render), **mode.options)
        assert denoiser.model == mode.model


@pytest.mark.parametrize("instruction_set", instruction_sets())
@pytest.mark.parametrize(("quality", "thread_count"), [("balanced", 1), ("high", 5)])
def test_every_instruction_set(instruction_set, quality, thread_count, render):
    with Denoiser(quality=quality, backend="cpu") as denoiser:
        denoiser.engine = CpuEngine(instruction_set, thread_count)
        assert_matches_oidn(denoiser, *render[:3], clean_aux=True)


@pytest.mark.parametrize(
    "size", [(1, 1), (4, 4), (3, 17), (17, 3), (16, 16), (33, 49), (1, 700), (2100, 5), (300, 530)]
)
def test_any_size(fast, render, size):
    assert_matches_oidn(fast, *render.mirrored_to(*size)[:3])


@pytest.mark.parametrize("quality", ["fast", "high"])
def test_tiles_leave_no_seam(render, quality):
    images = render.mirrored_to(350, 395)[:3]
    with Denoiser(quality=quality, backend="cpu") as denoiser:
        whole = denoiser(*images, clean_aux=True)
        denoiser.engine.max_tile_px = 320 * 320
        tiled = denoiser(*images, clean_aux=True)
    assert len(plan_tiles(350, 395, denoiser.network.tile_overlap_px, 320 * 320)) > 2
    assert relative_error(tiled, whole) <= 1e-4


@pytest.mark.parametrize("options", [{"hdr": True}, {"hdr": False}, {"hdr": False, "input_scale": 2.0}])
def test_one_channel(fast, render, options):
    grey = 4 * render.color[..., 1]
    assert (grey > 1).any()
    assert_matches_oidn(fast, grey, **options)
    assert fast(grey[..., None], **options).shape == (*grey.shape, 1)


def test_nan_and_negative_values_without_repair(fast, render):
    color, albedo, normal = (image.copy() for image in render[:3])
    color[5, 5], color[40, 50], albedo[9, 9], albedo[20, 20], normal[30, 30] = np.nan, -3, np.nan, 20, -np.inf
    expected = oidn_denoise(color, albedo, normal, quality="fast")
    assert relative_error(fast(color, albedo, normal, repair=False), expected) <= FP32_TOLERANCE


@pytest.mark.parametrize("brightness", [0, 1e-6, 1e6])
def test_exposure_follows_the_brightness(fast, render, brightness):
    result = fast(render.color * brightness)
    expected = oidn_denoise(render.color * brightness, quality="fast")
    assert relative_error(result / (brightness or 1), expected / (brightness or 1)) <= FP32_TOLERANCE
