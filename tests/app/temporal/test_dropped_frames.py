import numpy as np
import pytest

from grainless.app.frame import Frame
from grainless.app.picture import pictures
from grainless.app.temporal.dropped_frames import MOST_CHAINED_FRAMES, reaching_back


def moving(x, size=(8, 40)):
    return np.broadcast_to(np.float32([x, 0]), (*size, 2))


def after(dropped, own):
    frame = Frame("live", pictures(color=np.zeros((8, 40, 3), np.float32), motion=own))
    return reaching_back(frame, dropped, lambda motion: motion)


@pytest.mark.parametrize(
    ("own", "dropped", "total"), [(1, [], 1), (1, [2, 4], 7), (None, [2, 4], 6), (1, [1] * MOST_CHAINED_FRAMES, 13)]
)
def test_the_motion_adds_up(own, dropped, total):
    frame = after([moving(x) for x in dropped], own and moving(own))
    assert frame.array("motion")[4, 4].tolist() == [total, 0] and not frame.live.is_cut


@pytest.mark.parametrize(
    "dropped",
    [[moving(1), None], [moving(1, (8, 41))], [moving(1)] * (MOST_CHAINED_FRAMES + 1)],
    ids=["unknown", "another size", "too many"],
)
def test_what_cannot_be_chained_is_a_cut(dropped):
    assert after(dropped, moving(1)).live.is_cut
