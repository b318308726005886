import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from grainless.app.training import schedule
from grainless.app.training.parameters import (
    COMBINER_WIDTHS,
    ON_PU_CURVE,
    WIDTHS,
    export,
    fold,
    initial_matrices,
    input_normalisation,
    trained_matrices,
)
from grainless.gpu import Denoiser
from grainless.weights.catalogue import BUILT_IN
from grainless.weights.tza import read_tza, write_tza
from tests.support.oracle import FP32_TOLERANCE, relative_error

RELEASED_WIDTHS = dict(zip(WIDTHS, (16, 16, *[32] * 9, 16, 16, 16, 16, 3), strict=True))


def convolve(padded, weight, bias):
    return np.einsum("hwiyx,oiyx->hwo", sliding_window_view(padded, (3, 3), (0, 1)), weight) + bias


@pytest.mark.parametrize("name", WIDTHS)
def test_folding_the_normalisation_leaves_the_result_unchanged(name):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=initial_matrices(0)[name].shape)
    weight, bias = matrix[:, :-1].reshape(len(matrix), -1, 3, 3), matrix[:, -1]
    padded = np.pad(rng.random((5, 6, weight.shape[1])), ((1, 1), (1, 1), (0, 0)))
    mean, gain = input_normalisation(weight.shape[1]) if name in ("enc_conv0", "dec_conv1a") else (0, 1)
    expected = convolve((padded - mean) * gain, weight, bias)
    if name == "dec_conv0":
        expected = expected * ON_PU_CURVE.output_gain + ON_PU_CURVE.output_mean
    np.testing.assert_allclose(convolve(padded, *fold(name, matrix)), expected, atol=1e-4)


@pytest.mark.parametrize(("name", "widths"), [("realtime.tza", WIDTHS), ("combiner.tza", COMBINER_WIDTHS)])
def test_a_shipped_model_has_the_shape_that_training_makes(name, widths):
    def layout(tensors):
        return {name: (tensor.shape, tensor.dtype) for name, tensor in tensors.items()}

    assert layout(read_tza(BUILT_IN.with_name(name))) == layout(export(initial_matrices(0, widths)))


@pytest.mark.parametrize("widths", [RELEASED_WIDTHS, {name: min(width, 5) for name, width in WIDTHS.items()}])
def test_a_narrower_model_runs_and_is_widened_to_the_same_result(widths, render, tmp_path):
    narrow, wide, rng = tmp_path / "narrow.tza", tmp_path / "wide.tza", np.random.default_rng(0)
    initial = initial_matrices(1, widths)
    write_tza(narrow, export({name: rng.normal(matrix * 1.5, 0.02) for name, matrix in initial.items()}))
    matrices = trained_matrices(narrow, seed=0)
    assert {name: len(matrix) for name, matrix in matrices.items()} == WIDTHS
    assert all(row.any() for matrix in matrices.values() for row in matrix)  # a channel of zeros would never learn
    write_tza(wide, export(matrices))
    with Denoiser(quality="realtime", weights=narrow) as before, Denoiser(quality="realtime", weights=wide) as after:
        expected = before(*render[:3])
        assert expected.std() > 0.01
        assert relative_error(after(*render[:3]), expected) < FP32_TOLERANCE


@pytest.mark.parametrize("steps", [1, 10, 50000])
def test_a_run_ends_with_the_plain_relu_that_the_engines_use(steps):
    run = schedule.Schedule(steps)
    assert run.stage(0).leak > 0 and run.stage(max(steps - 1, 1)).leak == 0
    assert schedule.Schedule(steps, continues=True).stage(0).leak == 0


@pytest.mark.parametrize("continues", [False, True])
def test_a_run_ends_in_full_precision(continues):
    run = schedule.Schedule(50000, continues)
    assert run.stage(0).may_round and not run.stage(run.total_steps - 1000).may_round


@pytest.mark.parametrize("continues", [False, True])
def test_the_learning_rate_warms_up_and_then_falls_to_nothing(continues):
    run = schedule.Schedule(50000, continues)
    first, peak, last = map(run.learning_rate, (0, 10000, 49999))
    assert 0 < last < first < peak / 100
    assert 0 < run.learning_rate(run.total_steps - 1) < first
