"""Holds the counts that `python -m tests.gpu.cuda.counts` prints."""

import pytest

from grainless.gpu.cuda.ops.steps import fused_step
from grainless.gpu.cuda.ops.tile_shapes import Shape, Tiling

from .counts import frames
from .counts.machine_code import costliest_tilings, count_instructions, device_of, machine_code
from .support import PLAIN_WIDTHS, random_network


def test_a_graph_has_no_events_unless_layer_times_are_read(stand_in):
    assert frames.event_nodes(stand_in) == 0


def test_a_steady_frame_with_a_history_allocates_nothing(stand_in):
    assert frames.allocations(stand_in) == 0


def test_the_viewer_copies_each_picture_once(stand_in, gl_context):
    assert frames.pictures_copied(stand_in) == (4, 5)


@pytest.mark.parametrize("architecture", [89, 90])
def test_the_costliest_layers_reach_their_products_soon(cuda_extra, architecture):
    for name, tiling in costliest_tilings(architecture).items():
        code, shape = machine_code(tiling.shape), tiling.shape
        assert code.before_products <= 90 and code.spilled_bytes == 0, name
        assert code.registers * shape.threads * shape.blocks <= 65536, name


def test_instructions_are_counted_along_the_longest_way():
    texts = ["MOV R0", ".L_x_0", "IADD R0", "BAR.SYNC 0x0", "@P0 BRA `(.L_x_1)", "IMAD R1", "LDGSTS [R1]", ".L_x_1"]
    texts += ["LDSM R2", "HMMA R4", "LDSM R2", "HMMA R4", "@P1 BRA `(.L_x_0)", "STG [R0]", "EXIT"]
    listing = "\n".join(f"{text}:" if text[0] == "." else f"  /*00*/ {text} ;" for text in texts)
    assert count_instructions(listing) == (4, 8)


def test_the_guess_counts_registers():
    # Shared memory alone would let three of these share a multiprocessor of an H100.
    step, device = fused_step(random_network(PLAIN_WIDTHS).layer("dec_conv1b"), 1088, 1920), device_of(90)
    tiling = Tiling(step, Shape(90, False, False, 4, 4, 8), keeps_filters=True)
    assert device.multiprocessor_shared_bytes // tiling.shared_bytes == 3 and tiling.blocks_at_once(device) == 1
    assert costliest_tilings(90)["dec_conv1b"].blocks_at_once(device) > 1
