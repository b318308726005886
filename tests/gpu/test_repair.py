import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.repair import find_faults, repair_image
from tests.support.oracle import psnr_db


def test_a_fault_becomes_the_mean_of_its_sound_neighbours():
    image = np.full((3, 3, 3), 2, np.float32)
    image[1, 1, 0], image[0, 0, 0], image[2, 2, 0] = 1e10, np.nan, 9
    repaired = repair_image(image)
    assert (repaired[1, 1, 0], repaired[0, 0, 0]) == (3, 2)
    assert (repaired != image).sum() == 2


def test_fireflies_suns_and_negatives_are_not_faults(render):
    image = render.color.copy()
    image[10, 10], image[50:53, 50:53], image[70, 70] = 5e3, 1e9, -4
    assert not find_faults(image).any()


@pytest.mark.parametrize("quality", ["realtime", "fast"])
@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, 1e10, 3e38])
def test_one_bad_pixel_does_not_spoil_the_frame(render, quality, value):
    broken = render.color.copy()
    broken[60, 80] = broken[0, 0] = value
    with Denoiser(quality=quality, backend="cpu") as denoiser:
        clean, repaired = (denoiser(color, render.albedo, render.normal) for color in (render.color, broken))
        assert np.array_equal(clean, denoiser(*render[:3], repair=False))
        assert np.isfinite(denoiser(broken, render.albedo, render.normal, repair=False)).all()
    assert psnr_db(repaired, render.reference) > psnr_db(clean, render.reference) - 0.5
