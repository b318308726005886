import numpy as np

from grainless.app.denoising.energy import with_light_of


def test_a_picture_that_has_its_light_is_left_alone_up_to_its_borders():
    picture = np.random.default_rng(0).random((20, 30, 3), np.float32)
    np.testing.assert_allclose(with_light_of(picture, picture), picture, rtol=1e-4)


def test_the_light_is_the_noisy_pictures():
    noisy, clean = np.random.default_rng(0).random((2, 20, 30, 3), np.float32)
    np.testing.assert_allclose(with_light_of(3 * noisy, clean).sum((0, 1)), 3 * noisy.sum((0, 1)), rtol=1e-4)
