import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from grainless.app.training import schedule
from grainless.app.training.parameters import (
    ON_PU_CURVE,
    WIDTHS,
    export,
    fold,
    initial_matrices,
    input_normalisation,
)
from grainless.weights.catalogue import BUILT_IN
from grainless.weights.tza import read_tza


def convolve(padded, weight, bias):
    return np.einsum("hwiyx,oiyx->hwo", sliding_window_view(padded, (3, 3), (0, 1)), weight) + bias


@pytest.mark.parametrize("name", WIDTHS)
def test_folding_the_normalisation_leaves_the_result_unchanged(name):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=initial_matrices(0)[name].shape)
    weight, bias = matrix[:, :-1].reshape(len(matrix), -1, 3, 3), matrix[:, -1]
    padded = np.pad(rng.random((5, 6, weight.shape[1])), ((1, 1), (1, 1), (0, 0)))
    mean, gain = input_normalisation(name) or (0, 1)
    expected = convolve((padded - mean) * gain, weight, bias)
    if name == "dec_conv0":
        expected = expected * ON_PU_CURVE.output_gain + ON_PU_CURVE.output_mean
    np.testing.assert_allclose(convolve(padded, *fold(name, matrix)), expected, atol=1e-4)


def test_the_built_in_model_has_the_shape_that_training_makes():
    def layout(tensors):
        return {name: (tensor.shape, tensor.dtype) for name, tensor in tensors.items()}

    assert layout(read_tza(BUILT_IN)) == layout(export(initial_matrices(0)))


@pytest.mark.parametrize("steps", [1, 10, 50000])
def test_a_run_ends_with_the_plain_relu_that_the_engines_use(steps):
    run = schedule.Schedule(steps)
    assert run.leak(0) > 0 and run.leak(max(steps - 1, 1)) == 0
    assert schedule.Schedule(steps, continues=True).leak(0) == 0


@pytest.mark.parametrize("continues", [False, True])
def test_the_learning_rate_warms_up_and_then_falls_to_nothing(continues):
    run = schedule.Schedule(50000, continues)
    first, peak, last = map(run.learning_rate, (0, 10000, 49999))
    assert 0 < last < first < peak / 100
    assert 0 < run.learning_rate(run.total_steps - 1) < first
