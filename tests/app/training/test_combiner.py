"""The combiner's training data."""

import numpy as np
import pytest

from grainless.app.training.combiner import examples, export, shots
from grainless.app.training.cycles_scenes import random_scene


@pytest.fixture(scope="module")
def layers(render):
    """A scene's passes with made-up noise, and then its clean picture."""
    _, albedo, normal, truth = render.crop(48, 48)
    random = np.random.default_rng(0)
    colors = [truth * random.gamma(count, 1 / count, (48, 48, 1)) for count in shots.PLAN.pass_samples]
    return np.array([np.dstack([color, albedo, normal]) for color in (*colors, truth)], np.float16)


def test_a_targets_noise_is_unrelated_to_the_inputs(layers):
    found = []
    for seed in range(60):
        noisy, clean, target, _ = shots.random_shot(np.random.default_rng(seed), layers)
        assert np.isfinite(noisy).all() and noisy.shape[:2] == clean.shape[:2] == target.shape[:2]
        if (target != clean).any():
            noises = [((image[..., :3] - clean) / (clean + 0.01)).ravel() for image in (noisy, target)]
            found.append(np.corrcoef(noises)[0, 1])
    assert 20 < len(found) < 50 and abs(np.mean(found)) < 0.05


def test_a_target_keeps_a_fireflys_light_without_its_peak():
    clean = np.full((32, 32, 3), 0.2, np.float32)
    others = clean.copy()
    others[16, 16] = 10
    target = shots._target(clean, others, 1.0)
    assert target.max() < 1.5 and target.sum() == pytest.approx(others.sum(), rel=1e-4)


def test_examples_are_finite_and_in_the_engines_range(layers, tmp_path):
    np.save(tmp_path / "scene.npy", layers)
    for path in examples.make_examples(tmp_path, [tmp_path / "scene.npy"], 0, 12):
        example = np.load(path)
        assert np.isfinite(example).all() and example[..., examples.WEIGHT].min() > 0
        assert 0 <= example[..., examples.FEATURES].min() < example[..., examples.FEATURES].max() <= 1


def test_a_faint_share_of_the_noisy_picture_becomes_none_and_a_large_one_all():
    tensors = {"dec_conv0.weight": np.ones((3, 1, 1, 1), np.float16), "dec_conv0.bias": np.zeros(3, np.float16)}
    weight, bias = (tensor.ravel() for tensor in export.with_firmer_shares(tensors).values())
    np.testing.assert_allclose(np.array([0.15, 0.75]) * weight[2] + bias[2], (0, 1), atol=1e-3)
    assert (weight[1], bias[1]) == (1, 0)


def test_fur_has_thousands_of_strands():
    furry, plain = (len(random_scene(np.random.default_rng(0), 64, kind)[1]["quads"]) for kind in ("fur", "studio"))
    assert furry > plain + 4000
