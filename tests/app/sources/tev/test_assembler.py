"""The clock is the test's own, so each pause is exact."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grainless.app.frame import Rect
from grainless.app.sources.tev.assembler import Assembler
from grainless.app.sources.tev.packets import Create, PacketError, Update

from ..helpers import GUIDED, RGB

TILES = [Rect(x, y, 4, 4) for y in (0, 4) for x in (0, 4)]
ALBEDO = GUIDED[3:6]


class Sender:
    def __init__(self, channels, size=(8, 8)):
        self.frames, self.now_s = [], 0.0
        self.assembler = Assembler(Create("a", *size, tuple(channels), False), self.frames.append)

    def send(self, value, channels=RGB, tiles=TILES):
        for tile in tiles:
            plane = np.full((tile.height, tile.width), value, np.float32)
            self.assembler.apply(Update("a", tile, dict.fromkeys(channels, plane), False), self.now_s)

    def pause(self, duration_s):
        self.now_s += duration_s
        self.assembler.on_quiet(self.now_s)

    @property
    def values(self):
        """The different values in each frame: one, unless it is torn."""
        return [np.unique(list(frame.values())).tolist() for frame in self.frames]


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    st.sampled_from([[GUIDED[:6]], [RGB, ALBEDO], [[name] for name in GUIDED[:6]]]),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_no_order_of_tiles_and_channels_tears_a_frame(groups, unfilled_alpha, random):
    sender = Sender(GUIDED[:6] + ["A"] * unfilled_alpha)
    order = [(group, tile) for group in groups for tile in TILES]
    random.shuffle(order)
    for value in (1, 2, 3):
        for group, tile in order:
            sender.send(value, group, [tile])
            sender.pause(random.choice([0, 0.03, 0.15]) if value > 1 else 0.01)
    sender.pause(0.3)
    assert sender.values == [[1], [2], [3]]
    assert "A" not in sender.frames[0]


def test_a_fully_covered_frame_needs_no_pause():
    sender = Sender(RGB)
    sender.send(1)
    assert sender.values == [[1]]


def test_a_pause_between_the_channels_of_a_tile_makes_no_frame():
    sender = Sender(RGB)
    sender.send(1, ["R"], TILES[:1])
    sender.pause(0.5)
    assert sender.frames == []
    sender.send(1, ["G", "B"], TILES[:1])
    sender.pause(0.25)
    assert sender.values == [[0, 1]]


def test_a_channel_sent_alone_is_shown_in_the_end():
    sender = Sender(GUIDED)
    sender.send(1, ["R"])
    sender.pause(1.1)
    assert {name: plane.max() for name, plane in sender.frames[0].items()} == {"R": 1, "G": 0, "B": 0}


def test_guides_sent_once_stay_with_later_colour():
    sender = Sender(GUIDED[:6])
    sender.send(9, ALBEDO)
    for value in (1, 2, 3):
        sender.send(value)
    sender.pause(0.03)
    assert sender.values == [[1, 9], [2, 9], [3, 9]]


def test_after_a_long_stall_mid_frame_later_frames_are_whole():
    sender = Sender(RGB)
    sender.send(1)
    sender.send(2, tiles=TILES[:2])
    sender.pause(5)
    sender.send(2, tiles=TILES[2:])
    sender.send(3)
    sender.send(4)
    assert sender.values == [[1], [1, 2], [2], [3], [4]]


def test_a_bucket_renderer_that_never_pauses_long_is_shown_as_it_goes():
    sender = Sender(RGB, (100, 1))
    for x in range(50):
        sender.send(1, tiles=[Rect(x, 0, 1, 1)])
        sender.pause(0.0625)
    assert [frame["R"].sum() for frame in sender.frames] == [16, 32, 48]


def test_overlapping_tiles_are_one_frame():
    sender = Sender(RGB)
    sender.send(1, tiles=[Rect(0, 0, 6, 8), Rect(2, 0, 5, 8), Rect(4, 0, 4, 8)])
    assert sender.values == [[1]]


def test_a_small_tile_redrawn_fast_does_not_copy_the_image_each_time():
    sender = Sender(RGB)
    for value in range(1, 101):
        sender.send(value, tiles=[Rect(0, 0, 1, 1)])
    sender.pause(0.03)
    assert sender.values == [[0, 1], [0, 100]] and sender.assembler.skipped_frames == 98


@pytest.mark.parametrize(
    ("channels", "tile"),
    [(RGB, Rect(-1, 0, 2, 2)), (RGB, Rect(0, 7, 2, 2)), (RGB, Rect(0, 0, 9, 1)), (["R", "Z"], TILES[0])],
)
def test_a_tile_that_does_not_fit_changes_nothing(channels, tile):
    sender = Sender(RGB)
    with pytest.raises(PacketError):
        sender.send(1, channels, [tile])
    sender.pause(5)
    assert sender.frames == []
