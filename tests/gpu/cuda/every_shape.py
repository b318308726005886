"""Compiles every shape of our convolution, which takes minutes. pytest runs this file only when it is named."""

import pytest

from grainless.gpu.cuda.shapes import shapes_for

from .stand_in.cudnn import ARCHITECTURES
from .test_own import spilled_bytes


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_no_shape_spills_a_register(cuda_extra, architecture):
    sums = (False, True) if architecture in (86, 89, 120) else (False,)
    shapes = [shape for joins in (False, True) for half in sums for shape in shapes_for(architecture, joins, half)]
    assert [shape.name for shape in shapes if spilled_bytes(shape)] == []
