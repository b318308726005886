"""Compiles every shape of our convolution, which takes minutes. pytest runs this file only when it is named."""

import pytest

from grainless.gpu.cuda.ops.tile_shapes import shapes_for

from .counts.machine_code import usage
from .stand_in.cudnn import ARCHITECTURES


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_no_shape_spills_a_register(cuda_extra, architecture):
    sums = (False, True) if architecture >= 80 else (False,)
    shapes = [shape for joins in (False, True) for half in sums for shape in shapes_for(architecture, joins, half)]
    assert [shape.name for shape in shapes if usage(shape)[2]] == []
