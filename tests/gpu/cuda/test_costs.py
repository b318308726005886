"""Counts and memory layouts, which need neither a GPU nor the `cuda` extra."""

import itertools
import json
from pathlib import Path

import pytest

from grainless.gpu.cuda import costs
from grainless.gpu.cuda.engine import largest_tile_px
from grainless.gpu.cuda.ops.cudnn_conv import WORKSPACE_BYTES
from grainless.gpu.cuda.ops.memory_plan import MemoryPlan
from grainless.gpu.cuda.ops.steps import Form, forms_of, layer_steps
from grainless.gpu.network import build_network
from grainless.weights.store import WeightStore
from grainless.weights.tza import read_tza

from .support import SMALL_NETWORK, needs_oidn, random_network

MODELS = ["rt_hdr_alb_nrm_small", "rt_hdr_alb_nrm", "rt_hdr_calb_cnrm_large"]


def every_mix_of_forms(network, height, width):
    options = [[layer_steps(layer, form, height, width) for form in forms_of(layer)] for layer in network.layers]
    return [list(itertools.chain(*mix)) for mix in itertools.product(*options)]


def test_counts_worked_out_by_hand():
    # For each pixel: 16 channels in, 32 wide, 8 out.
    joined, transposed = (costs.network_cost(SMALL_NETWORK, form, 16, 16) for form in (Form.JOINED, Form.TRANSPOSED))
    assert joined.multiply_adds == 256 * 9 * (16 * 32 + 48 * 32 + 32 * 8)
    assert transposed.multiply_adds == 256 * (9 * (16 * 32 + 16 * 32 + 32 * 8) + 4 * 32 * 32)
    activations = (16 + 32) + (32 + 8) + (8 + 16 + 48) + (48 + 32) + (32 + 8)
    assert joined.moved_bytes == 2 * (256 * activations + joined.multiply_adds // 256 + 32 + 32 + 8)


def test_no_step_overwrites_a_tensor_that_is_still_needed():
    for steps in every_mix_of_forms(random_network((8, 40, 16) * 5), 48, 80):
        layout, intact = MemoryPlan(steps), {steps[0].reads[0]}
        for step in steps:
            start, end = layout.offsets[step.writes], layout.offsets[step.writes] + step.writes.size_bytes
            assert start >= WORKSPACE_BYTES and start % 256 == 0 and end <= layout.size_bytes
            intact = {old for old in intact if not start - old.size_bytes < layout.offsets[old] < end} | {step.writes}
            assert intact >= set(step.reads)


@needs_oidn
@pytest.mark.parametrize("model", MODELS)
def test_1080p_takes_under_a_gigabyte_whatever_the_tuner_chooses(model):
    network = build_network(read_tza(WeightStore().find(model)), model)
    staged_numpy_images_bytes = 4 * 1920 * 1080 * 12
    for steps in every_mix_of_forms(network, 1088, 1920):
        assert MemoryPlan(steps).size_bytes + staged_numpy_images_bytes < 1e9
        most_elements_per_px = max(step.writes.size_bytes for step in steps) / 2 / (1088 * 1920)
        assert most_elements_per_px * largest_tile_px(network) < 2**31


@needs_oidn
def test_the_manual_has_the_current_counts(capsys):
    costs.print_table([WeightStore().find(model) for model in MODELS])
    assert capsys.readouterr().out in (Path(__file__).parents[3] / "docs" / "cuda.md").read_text(encoding="utf-8")


@needs_oidn
def test_our_kernels_reach_the_counts_at_1080p(capsys):
    costs.print_json(WeightStore().find("rt_hdr_alb_nrm"))
    counts = json.loads(capsys.readouterr().out)
    assert counts["own"]["launches"] <= 20 < counts["cudnn"]["launches"]
    assert counts["own"]["bytes"] <= 2.1e9 < counts["cudnn"]["bytes"]
