"""The CUDA blend against its NumPy definition."""

from dataclasses import replace

import numpy as np
import pytest

from grainless.gpu import blend
from grainless.gpu.engine import Job
from grainless.gpu.history import History, chain_motion
from grainless.gpu.running_mean import RunningMean
from tests.support.motion import assert_close, awkward_frames, defined_stream

from .support import HDR, SMALL_NETWORK


@pytest.mark.parametrize("size", [(1, 1), (21, 35)])
@pytest.mark.parametrize("on_gpu", [True, False])
def test_a_stream_matches_the_definition(device, engine, size, on_gpu):
    frames, history, found = awkward_frames(*size), History(), []
    for frame in frames:
        job = Job(SMALL_NETWORK, HDR, frame[0], *frame[2:4], repair=True)
        frame[1], motion = engine.run(job), frame[4]
        if on_gpu:
            job = replace(
                job, **{role: device.cupy.asarray(getattr(job, role)) for role in ("image", "albedo", "normal")}
            )
            motion = None if motion is None else device.cupy.asarray(motion)
        color = history.run(engine, engine.run, job, motion)
        found.append((color.get() if on_gpu else color, history.rejected))
    np.testing.assert_array_equal(found[0][0], frames[0][1])
    for (color, rejected), wanted in zip(found[1:], defined_stream(frames), strict=True):
        assert_close(color, wanted[0])
        assert_close(rejected.get(), wanted[1])
    assert history.blend_ms > 0


def test_the_host_neither_waits_nor_copies(stand_in, open_engine):
    engine, history = open_engine(), History()
    noisy, _, albedo, normal, motion = map(stand_in.cupy.asarray, awkward_frames(16, 16)[0])
    for _ in range(8):
        stand_in.machine.log.clear()
        history.run(engine, engine.run, Job(SMALL_NETWORK, HDR, noisy, albedo, normal), motion)
    assert "kernel mix" in stand_in.machine.log
    assert not [name for name in stand_in.machine.log if "Synchronize" in name or "Memcpy" in name]


def test_chained_motion(device):
    newer, older = (frame[4] for frame in awkward_frames(21, 35, 2))
    older = np.nan_to_num(older, posinf=0, neginf=0).clip(-9, 9)
    assert_close(chain_motion(device.cupy.asarray(newer), older).get(), blend.chain(newer, older))


@pytest.mark.parametrize("work", [chain_motion, lambda _, image: RunningMean().add(image)[0]], ids=["chain", "mean"])
def test_a_result_is_complete_for_another_threads_stream(device, work):
    ones = device.cupy.asarray(np.ones((5, 7, 2 if work is chain_motion else 3), np.float32))
    zeros = device.cupy.zeros_like(ones)
    ones.get()
    with device.cupy.cuda.Stream(non_blocking=True):
        result = work(zeros, ones)
    assert (result.get() == 1).all()


def test_a_map_of_rejections_stays_as_it_is_while_somebody_holds_it(device, engine):
    history, held = History(), []
    for noisy, _, albedo, normal, motion in awkward_frames(21, 35, 4):
        history.run(engine, engine.run, Job(SMALL_NETWORK, HDR, noisy, albedo, normal), motion)
        if history.rejected is not None:
            held.append((history.rejected, history.rejected.get()))
    assert len({values.tobytes() for _, values in held}) == 3
    for array, values in held:
        np.testing.assert_array_equal(array.get(), values)


def test_the_running_mean_passes_over_a_bad_value(device):
    mean, images = RunningMean(), np.random.default_rng(0).random((3, 5, 7, 3), np.float32)
    wanted = images.mean(axis=0)
    wanted[2, 3], images[2, 2, 3] = images[:2, 2, 3].mean(axis=0), np.nan
    found = [mean.add(device.cupy.asarray(image))[0] for image in images]
    assert_close(found[-1].get(), wanted)
