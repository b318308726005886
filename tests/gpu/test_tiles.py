import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from grainless.gpu.network import padded_px
from grainless.gpu.tiles import plan_tiles


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 1500), st.integers(1, 1500), st.sampled_from([96, 112]), st.integers(0, 1_500_000))
def test_tiles_cover_each_pixel_once_with_enough_around_it(height, width, overlap_px, max_tile_px):
    tiles = plan_tiles(height, width, overlap_px, max_tile_px)
    covered = np.zeros((height, width), np.uint8)
    for tile in tiles:
        covered[tile.rows.keep_start : tile.rows.keep_stop, tile.columns.keep_start : tile.columns.keep_stop] += 1
        for span, size in ((tile.rows, height), (tile.columns, width)):
            assert span.start % 16 == 0
            assert span.start == 0 or span.keep_start - span.start >= overlap_px
            assert span.stop == size or span.stop - span.keep_stop >= overlap_px
    assert (covered == 1).all()
    ((tall_px, wide_px),) = {(tile.rows.padded_px, tile.columns.padded_px) for tile in tiles}
    assert tall_px * wide_px <= max(max_tile_px, (2 * overlap_px + 16) ** 2)
    assert len(tiles) == 1 or padded_px(height) * padded_px(width) > max_tile_px
