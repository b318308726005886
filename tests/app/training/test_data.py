import json
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from grainless.app.tracer.packing import definitions, fixed_uniforms
from grainless.app.training import cycles_scenes
from grainless.app.training.batches import Examples
from grainless.app.training.cycles import CyclesScenes
from grainless.app.training.dataset import render_scenes
from grainless.app.training.noisy_pairs import mixed_passes
from grainless.app.training.passes import long_plan, plan_of_scene, samples_of_passes, shallow_plan
from grainless.app.training.patterns import texture
from grainless.app.training.stored import StoredArrays
from grainless.app.training.tracer_scenes import random_scene
from grainless.weights.errors import GrainlessError


def noisy_wall(rng, plan):
    """A grey wall, whose noise falls with the sample count."""
    passes = np.full((len(plan.pass_samples), plan.size_px, plan.size_px, 9), 0.5, np.float32)
    for layer, samples in zip(passes, plan.pass_samples, strict=True):
        layer[..., :3] = rng.gamma(samples, 3 / samples, (plan.size_px, plan.size_px, 1))
    return passes


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return list(render_scenes(tmp_path_factory.mktemp("scenes"), "wall", noisy_wall, 0, 2))


def test_a_scene_is_stored_exposed_and_with_a_clean_target(paths):
    layers = np.load(paths[0])[..., :3].astype(np.float32)
    assert samples_of_passes(len(layers) - 1) == plan_of_scene(0).pass_samples
    assert layers[-1].mean() == pytest.approx(0.18, rel=0.03)
    assert layers[-1].std() < 0.2 * layers[-2].std()


def test_scenes_depend_on_the_seed_and_are_not_rendered_twice(paths, tmp_path):
    same, other = (next(render_scenes(tmp_path, "wall", noisy_wall, seed, 1)) for seed in (0, 1))
    assert paths[0].read_bytes() == same.read_bytes() != other.read_bytes()
    assert list(render_scenes(tmp_path, "wall", lambda *_: pytest.fail("rendered again"), 0, 1)) == [same]


def test_a_batch_depends_on_the_seed_and_the_step_alone(paths):
    examples = Examples(paths, 0)
    first, second = examples.batch(0).inputs, examples.batch(1).inputs
    np.testing.assert_array_equal(Examples(paths, 0).batch(1).inputs, second)
    assert not np.array_equal(first, second)
    assert not np.array_equal(first, examples.batch(0, part=1).inputs)


@pytest.mark.parametrize("refining", [False, True])
def test_batches_hold_each_set_of_guides_and_clean_inputs(paths, refining):
    examples = Examples(paths, 0)
    guides, noise = set(), []
    for inputs, targets, whites in (examples.batch(step, refining=refining) for step in range(20)):
        assert inputs.min() >= 0 and inputs.max() <= 1 and whites.min() > 0
        assert (inputs[:, 0] != inputs[:, 1]).any()
        inputs = inputs[:, 0]
        guides |= {(bool(crop[3:6].any()), bool(crop[6:].any())) for crop in inputs}
        noise += list(np.abs(inputs[:, :3] - targets).mean((1, 2, 3)))
    assert guides == {(False, False), (True, False), (True, True)}
    assert min(noise) == 0 and max(noise) > 0.03


@pytest.mark.parametrize("plan", [shallow_plan(0), plan_of_scene(0), long_plan(0), long_plan(9)])
def test_a_noisy_pair_shares_no_samples_and_has_far_fewer_than_its_target(plan):
    # Each pass lights a channel of its own, so a mixture shows what went into it.
    samples = np.array(plan.pass_samples)
    layers, rng = np.eye(len(samples) + 1, len(samples))[:, None, None], np.random.default_rng(0)
    for _ in range(40):
        first, second = mixed_passes(rng, layers)[:, 0, 0]
        assert not (first * second).any()
        assert samples[first > 0].sum() == samples[second > 0].sum() <= samples.sum() / 4
        np.testing.assert_allclose(first, samples * (first > 0) / samples[first > 0].sum())


def test_stored_arrays_come_back_whole_and_large_enough(tmp_path):
    arrays = [np.random.default_rng(side).random((2, side, side, 9)).astype(np.float16) for side in (4, 8)]
    for index, array in enumerate(arrays):
        np.save(tmp_path / f"{index}.npy", array)
    stored, rng = StoredArrays(sorted(tmp_path.iterdir())), np.random.default_rng(0)
    np.testing.assert_array_equal(stored.choose(rng, 5, 6), [arrays[1]] * 5)
    assert {array.shape[1] for array in stored.choose(rng, 20, 4)} == {4, 8}


def test_random_scenes_share_one_program_and_all_have_a_light():
    scenes = [random_scene(np.random.default_rng(seed), 128) for seed in range(30)]
    assert len({definitions(scene, editable=True) for scene in scenes}) == 1
    assert all(fixed_uniforms(scene)["lights"][:, 2].sum() == pytest.approx(1) for scene in scenes)


def test_cycles_scenes_depend_on_their_seed_alone():
    for seed in range(12):
        (settings, arrays), again = (
            cycles_scenes.random_scene(np.random.default_rng(seed), 128, None) for _ in range(2)
        )
        assert json.dumps(settings) == json.dumps(again[0])
        assert arrays and all(
            np.isfinite(array).all() and (array == again[1][name]).all() for name, array in arrays.items()
        )


def test_a_python_without_bpy_is_named():
    with closing(CyclesScenes(Path(sys.executable))) as cycles, pytest.raises(GrainlessError, match="with bpy"):
        cycles.render_passes(np.random.default_rng(0), plan_of_scene(0))


def test_textures_are_reflectances():
    images = np.array([texture(np.random.default_rng(seed), 32) for seed in range(40)])
    assert 0 <= images.min() < images.max() <= 1
