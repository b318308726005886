"""What a live image does between the tiles and the viewer: motion, and the diagnosis."""

import numpy as np
import pytest

from grainless.app.frame import Rect
from grainless.app.images.options import ReadOptions
from grainless.app.sources import occasional_diagnosis
from grainless.app.sources.tev import image
from grainless.app.sources.tev.image import LiveImage
from grainless.app.sources.tev.memory import Budget
from grainless.app.sources.tev.packets import Create, Update
from grainless.app.temporal.dropped_frames import MOST_CHAINED_FRAMES

from ..helpers import RGB, frames_during, until

WIDTH, HEIGHT = 32, 8


class Stream:
    def __init__(self, layer="motion"):
        self.channels = (*RGB, f"{layer}.X", f"{layer}.Y")
        self.budget = Budget(1 << 30)
        self.image = LiveImage(Create("a", WIDTH, HEIGHT, self.channels, False), ReadOptions(), self.budget)

    def send(self, x=0, y=0, color=0.5):
        planes = [np.broadcast_to(np.float32(value), (HEIGHT, WIDTH)) for value in (color, color, color, x, y)]
        update = Update("a", Rect(0, 0, WIDTH, HEIGHT), dict(zip(self.channels, planes, strict=True)), False)
        self.image.inlet.apply(update, 1 << 20, 0)

    def motion(self):
        return until(self.image.poll).array("motion")[4, 4].tolist()


@pytest.mark.parametrize(("layer", "down"), [("motion", 1), ("Vector", -1)])
def test_motion_reaches_back_over_dropped_frames(layer, down):
    stream = Stream(layer)
    stream.send(1, 2)
    assert stream.motion() == [1, 2 * down]
    stream.send(np.arange(WIDTH), 1)  # read at column 4 + 3
    stream.send(0, 0)
    stream.send(3, 0)
    assert stream.motion() == pytest.approx([3 + 7, down]) and stream.image.dropped_frames == 2
    stream.image.reload()
    assert stream.motion() == [0, 0]


def test_a_frame_that_new_options_overtake_keeps_its_motion():
    stream = Stream()
    stream.send(5)
    stream.motion()
    stream.send(1)
    assert stream.image.poll() is None
    stream.image.set_options(ReadOptions(albedo="none"))
    stream.send(2)
    assert stream.motion() == pytest.approx([3, 0])


def test_too_long_a_gap_is_a_cut():
    stream = Stream()
    for _ in range(MOST_CHAINED_FRAMES + 1):
        stream.send(0.25)
    assert stream.motion() == pytest.approx([0.25 * (MOST_CHAINED_FRAMES + 1), 0])
    for _ in range(MOST_CHAINED_FRAMES + 2):
        stream.send(0.25)
    assert until(stream.image.poll).live.is_cut


def test_a_frame_that_finds_no_room_waits_for_it():
    stream = Stream()
    stream.send()
    with stream.budget.claiming(stream.budget.limit_bytes - stream.budget.claimed_bytes):
        until(lambda: stream.image.poll() or stream.image.problem)
        assert "would take the live port past 1 GiB" in stream.image.problem
    assert until(stream.image.poll) and stream.image.problem is None


def test_only_the_first_frame_waits_for_a_diagnosis_and_the_rest_carry_its_findings(monkeypatch):
    calls, diagnose = [], image.diagnose
    monkeypatch.setattr(image, "diagnose", lambda frame, **named: calls.append(frame) or diagnose(frame, **named))
    monkeypatch.setattr(occasional_diagnosis, "SHORTEST_REST_S", 1000)
    stream = Stream()
    for _ in range(5):
        stream.send(color=np.nan)
        assert "NaN" in until(stream.image.poll).diagnosis.warnings[0]
    assert len(calls) == 1


def test_the_last_frame_of_a_stream_ends_with_findings_of_its_own(monkeypatch):
    monkeypatch.setattr(occasional_diagnosis, "SHORTEST_REST_S", 0)
    monkeypatch.setattr(occasional_diagnosis, "REST_PER_WORK", 0)
    stream = Stream()
    for color, counts in ((0.5, [0]), (np.nan, [0, 1]), (0.5, [1, 0]), (0.6, [0])):
        stream.send(1, color=color)
        frames = [until(stream.image.poll) for _ in counts] + frames_during(stream.image, 0.05)
        assert [len(frame.diagnosis.warnings) for frame in frames] == counts
        assert [frame.array("motion").max() for frame in frames] == [1, 0][: len(counts)]
