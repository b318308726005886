"""The kernels that work across frames, against their NumPy definitions."""

from dataclasses import replace

import numpy as np
import pytest

from grainless.gpu import blend, convergence
from grainless.gpu.engine import Job
from grainless.gpu.history import History, chain_motion
from grainless.gpu.reprojection import FAR_OUTSIDE_PX, motion_from_depth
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


def mean_of(*images):
    mean = RunningMean(keeps_variance=True)
    for image in images:
        mean.add(image)
    return mean


@pytest.mark.parametrize("work", [chain_motion, lambda _, image: mean_of(image).mean], ids=["chain", "mean"])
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
    images = np.random.default_rng(0).random((5, 5, 7, 3), np.float32)
    sound = images.copy()
    sound[4, 2, 3], images[4, 2, 3] = images[:4, 2, 3].mean(axis=0), np.nan
    found = mean_of(*map(device.cupy.asarray, images))
    assert_close(found.mean.get(), sound.mean(axis=0))
    assert_close(found.variance.get(), sound.var(axis=0, ddof=1) / 5)


@pytest.mark.parametrize("size", [(1, 1), (21, 35)])
@pytest.mark.parametrize("on_gpu", [True, False])
def test_restored_detail_matches_the_definition(device, engine, render, size, on_gpu):
    crop = render.crop(*size)
    mean, clean = np.array(crop.color, np.float32), np.array(crop.reference, np.float32)
    variance = np.square(mean - clean) * np.linspace(0, 1.5, size[1], dtype=np.float32)[:, None]
    variance[5:6, 5:6] = np.inf
    wanted, arrays = clean.copy(), [clean.copy(), mean, variance]
    convergence.restore_detail(wanted, mean, variance, 2000)
    arrays = list(map(device.cupy.asarray, arrays)) if on_gpu else arrays
    engine.restore_detail(*arrays, 2000, None)
    assert np.abs(wanted - clean).max() > 1e-3
    assert_close(arrays[0].get() if on_gpu else arrays[0], wanted)


def test_motion_from_depth_matches_the_definition(device):
    random = np.random.default_rng(0)
    depth = random.uniform(0.5, 4, (21, 35)).astype(np.float32)
    depth[0, :5] = 0, np.inf, np.nan, -1, 0.01
    rays = np.array([[0.02, 0, -0.3], [0, -0.02, 0.2], [0, 0, -1]])
    to_earlier = np.linalg.inv(rays) @ (np.eye(3, 4) + random.uniform(0.02, 0.05, (3, 4)))
    wanted = motion_from_depth(depth, rays, to_earlier)
    assert (wanted[0, 4] == FAR_OUTSIDE_PX).all() and np.isfinite(wanted).all()
    assert_close(motion_from_depth(device.cupy.asarray(depth), rays, to_earlier).get(), wanted)
