"""What the denoiser is given when a program's frames come faster than it takes them."""

import threading

import numpy as np
import pytest

from grainless.app import Viewer
from grainless.app.temporal.dropped_frames import MOST_CHAINED_FRAMES
from grainless.app.viewer.scheduling import results
from tests.app.viewer.driver import PATIENCE_S, flat


@pytest.mark.parametrize(("dropped", "is_cut"), [(3, False), (MOST_CHAINED_FRAMES + 1, True)])
@pytest.mark.parametrize("is_hidden", [False, True])
def test_the_next_frame_reaches_back_over_those_dropped(monkeypatch, room, dropped, is_cut, is_hidden):
    given, has_begun, may_go_on, denoise = [], threading.Event(), threading.Event(), results.denoise

    def held_up(denoiser, frame, *arguments, **options):
        if frame.name == "Renderer":
            given.append(frame)
            has_begun.set()
            assert may_go_on.wait(PATIENCE_S)
        return denoise(denoiser, frame, *arguments, **options)

    monkeypatch.setattr(results, "denoise", held_up)
    motion = np.broadcast_to(np.float32([1, 0]), (24, 32, 2))
    with Viewer(backend="cpu", quality="realtime", headless=True) as viewer:
        viewer.show(flat(0.5), motion=motion)
        assert has_begun.wait(PATIENCE_S)
        if is_hidden:
            may_go_on.set()
            viewer._loop.images.open_paths([room])
            while viewer._loop.state.images.wanted:
                viewer._loop.step()
        for _ in range(dropped):
            viewer.show(flat(0.5), motion=motion)
        # Only once the last frame has pushed the one before it aside.
        receive = viewer._stream.receive
        monkeypatch.setattr(viewer._stream, "receive", lambda arrival: receive(arrival) or may_go_on.set())
        viewer.show(flat(0.5), motion=motion, wait=True)
        assert viewer._loop.state.timing.counters.dropped == (0 if is_hidden else dropped)
    assert len(given) == 2 and given[1].live.is_cut == is_cut
    assert is_cut or given[1].array("motion")[4, 4].tolist() == [dropped + 1, 0]
