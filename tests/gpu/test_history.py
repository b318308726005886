"""A history, as a program uses it."""

import numpy as np
import pytest

from grainless.gpu import Denoiser

SIZE = 48, 64


@pytest.fixture(scope="module")
def denoiser():
    with Denoiser(quality="realtime", backend="cpu") as opened:
        yield opened


def scene(shift=0, light=1.0, seed=0):
    """Tiles that have moved `shift` pixels to the right: (truth, (noisy, albedo, normal))."""
    rows, columns = np.indices(SIZE)
    albedo = np.random.default_rng(9).uniform(0.2, 0.9, (8, 32, 3))[rows // 8, (columns - shift) // 8].astype("f")
    noisy = albedo * light * np.random.default_rng(seed).gamma(2, 0.5, (*SIZE, 1))
    return albedo * light, (noisy.astype("f"), albedo, np.full((*SIZE, 3), (0, 0, 1), "f"))


def error(image, truth):
    return np.mean((image - truth) ** 2) / np.mean(truth**2)


def test_the_first_frame_and_one_after_a_reset_or_a_new_size_stand_alone(denoiser):
    history, images = denoiser.history(), scene()[1]
    np.testing.assert_array_equal(denoiser(*images, history=history), denoiser(*images))
    images = scene(seed=1)[1]
    assert not np.array_equal(denoiser(*images, history=history), denoiser(*images))
    history.reset()
    np.testing.assert_array_equal(denoiser(*images, history=history), denoiser(*images))
    images = [image[:20] for image in scene(seed=2)[1]]
    np.testing.assert_array_equal(denoiser(*images, history=history), denoiser(*images))


def test_it_follows_the_motion(denoiser):
    errors = {}
    for sign in (-1, 1):
        history = denoiser.history()
        for number in range(6):
            truth, images = scene(3 * number, seed=number)
            result = denoiser(*images, motion=np.full((*SIZE, 2), (3 * sign, 0), "f"), history=history)
        errors[sign] = error(result, truth)
    assert errors[-1] < 0.8 * error(denoiser(*images), truth) < errors[1]


@pytest.mark.parametrize("light", [0.1, 10])
def test_a_light_that_changes_does_not_lag(denoiser, light):
    history = denoiser.history()
    for seed in range(4):
        denoiser(*scene(seed=seed)[1], history=history)
    images = scene(light=light, seed=5)[1]
    assert denoiser(*images, history=history).mean() == pytest.approx(denoiser(*images).mean(), rel=0.1)


@pytest.mark.parametrize("lit", [np.s_[:, :], np.s_[:, :32]], ids=["all", "half"])
def test_a_flickering_light_keeps_its_strength_and_the_blend_its_gain(denoiser, lit):
    history, errors = denoiser.history(), []
    for seed, strength in enumerate((1, 1.15, 0.85, 1.2, 0.8, 1.1)):
        light = np.ones((*SIZE, 1), "f")
        light[lit] = strength
        truth, images = scene(light=light, seed=seed)
        blended, alone = denoiser(*images, history=history), denoiser(*images)
        for side in np.s_[:, :24], np.s_[:, 40:]:
            assert blended[side].mean() == pytest.approx(alone[side].mean(), rel=0.04)
        errors.append([error(image, truth) for image in (blended, alone)])
    assert np.divide(*np.sum(errors[1:], axis=0)) < 0.85


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e30, 1e30])
@pytest.mark.parametrize("role", range(4))
def test_a_bad_pixel_does_not_reach_the_next_frame(denoiser, bad, role):
    history = denoiser.history()
    for seed in range(3):
        truth, images = scene(seed=seed)
        images = [*images, np.zeros((*SIZE, 2), "f")]
        if seed == 1:
            images[role][20, 30] = bad
        result = denoiser(*images[:3], motion=images[3], history=history)
    assert np.abs(result - truth)[15:25, 25:35].max() < 0.3


def test_out_may_be_the_input_or_of_halves(denoiser):
    results = []
    for make_out in (lambda _: None, lambda color: color, lambda color: color.astype(np.float16)):
        history = denoiser.history()
        for seed in range(3):
            images = scene(seed=seed)[1]
            result = denoiser(*images, history=history, out=make_out(images[0]))
        results.append(result)
    np.testing.assert_array_equal(results[1], results[0])
    np.testing.assert_array_equal(results[2], results[0].astype(np.float16))
