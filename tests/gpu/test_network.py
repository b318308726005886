import numpy as np
import pytest

from grainless.gpu.network import build_network
from grainless.weights.errors import WeightsError
from grainless.weights.store import WeightStore
from grainless.weights.tza import read_tza
from tests.support.networks import random_tensors


@pytest.mark.parametrize(
    ("name", "multiply_adds", "overlap_px"),
    [("rt_hdr_alb_nrm_small", 62_136, 96), ("rt_hdr_alb_nrm", 125_406, 96), ("rt_hdr_calb_cnrm_large", 312_192, 112)],
)
def test_intels_three_sizes(name, multiply_adds, overlap_px):
    network = build_network(read_tza(WeightStore().find(name)), name)
    assert (network.multiply_adds_per_px, network.tile_overlap_px) == (multiply_adds, overlap_px)


@pytest.mark.parametrize(
    ("tensor", "damage", "cause"),
    [
        ("enc_conv2.bias", None, "no tensor 'enc_conv2.bias'"),
        ("enc_conv2.weight", lambda weight: weight[..., :1], "not a 3x3 convolution"),
        ("dec_conv1a.weight", lambda weight: weight[:, 1:], "dec_conv1a takes"),
        ("dec_conv0.bias", lambda bias: bias * np.nan, "NaN"),
    ],
)
def test_another_shape_is_refused_by_name(tensor, damage, cause):
    tensors = random_tensors(0)
    original = tensors.pop(tensor)
    if damage:
        tensors[tensor] = damage(original)
    with pytest.raises(WeightsError, match=f"mine.*{cause}"):
        build_network(tensors, "mine")
