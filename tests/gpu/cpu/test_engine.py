"""The C kernel against the NumPy definitions, on shapes and values that real renders do not reach."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grainless.gpu import Denoiser, known_answer
from grainless.gpu.cpu import engine as cpu_engine
from grainless.gpu.cpu.binding import instruction_sets
from grainless.gpu.cpu.engine import CpuEngine
from grainless.gpu.cpu.plan import ring_bytes
from grainless.gpu.engine import Job
from grainless.gpu.network import build_network
from grainless.gpu.repair import repair_image
from grainless.gpu.transfer import Curve, Encoding
from grainless.weights.store import WeightStore
from grainless.weights.tza import read_tza
from tests.support.networks import random_tensors
from tests.support.oracle import relative_error

HDR = Encoding(Curve.PU, hdr=True, auto_exposure=True)
ENCODINGS = [
    HDR,
    Encoding(Curve.PU, hdr=False, auto_exposure=True),
    Encoding(Curve.PU, hdr=False, auto_exposure=True, linearise=True),
    Encoding(Curve.LOG, hdr=True, auto_exposure=True),
    Encoding(Curve.SRGB, hdr=False),
    Encoding(Curve.LINEAR, hdr=False, signed=True),
]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 999),
    height=st.integers(1, 150),
    width=st.integers(1, 150),
    guide_count=st.integers(0, 2),
    encoding=st.sampled_from(ENCODINGS),
    instruction_set=st.sampled_from(list(instruction_sets())),
    thread_count=st.integers(1, 4),
)
def test_networks_of_any_widths(seed, height, width, guide_count, encoding, instruction_set, thread_count):
    images = np.random.default_rng(seed).normal(0.4, 0.5, (3, height, width, 3)).astype(np.float32)
    job = Job(build_network(random_tensors(seed), "random"), encoding, *images[: 1 + guide_count])
    engine = CpuEngine(instruction_set, thread_count)
    # A call with every guide comes first, so that anything it leaves in the buffers would show.
    engine.run(replace(job, albedo=images[2], normal=images[1]))
    assert relative_error(engine.run(job), known_answer.work_out(job)) <= 1e-3
    engine.close()


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 999), side=st.integers(1, 24), dtype=st.sampled_from([np.float16, np.float32]))
def test_repair_is_the_numpy_one(seed, side, dtype):
    random = np.random.default_rng(seed)
    image = random.exponential(1e-3, (side, 19, 3))
    hits = random.random(image.shape) < 0.08
    image[hits] = random.choice([np.nan, np.inf, -np.inf, 6e4, 50, -2], hits.sum())
    job = Job(known_answer.small_job().network, HDR, image.astype(dtype), repair=True)
    by_numpy = replace(job, image=repair_image(job.image.astype(np.float32)), repair=False)
    engine = CpuEngine()
    np.testing.assert_allclose(engine.run(job), engine.run(by_numpy), rtol=1e-4, atol=1e-9)
    engine.close()


def test_feature_maps_are_the_layers_outputs():
    job = replace(known_answer.small_job(), repair=False, input_scale=1.0)
    engine = CpuEngine()
    down, up, out = (engine.feature_maps(job, name) for name in ("down", "up", "out"))
    assert down.shape == (16, 24, 32)
    last = job.network.layer("out")
    np.testing.assert_allclose(out, known_answer.activate(last, known_answer.convolve(last, up)), atol=1e-4)


@pytest.mark.parametrize("thread_count", [2, 64])
@pytest.mark.parametrize("size", [(2160, 3840), (8192, 16384)])
def test_large_images_fit_the_memory_budget_without_tiles(thread_count, size):
    network = build_network(read_tza(WeightStore().find("rt_hdr_calb_cnrm_large")), "large")
    job = Job(network, HDR, np.broadcast_to(np.float32(0), (*size, 3)))
    engine = CpuEngine(thread_count=thread_count)
    tiles, schedule = engine._fit(job, None)
    assert len(tiles) == 1
    assert ring_bytes(schedule, engine.kernels.lanes) < 1.2e9


def test_buffers_are_not_kept_in_the_room_of_bests_images(render, monkeypatch):
    images = render.crop(48, 64)[:3]
    with Denoiser(quality="best", backend="cpu") as denoiser:
        whole = denoiser(*images)
        sizes = [size for _, _, size in denoiser.engine._plans.values()]
    assert len(sizes) == 6
    monkeypatch.setattr(cpu_engine, "WORKING_BYTES", sum(sizes))
    with Denoiser(quality="best", backend="cpu") as denoiser:
        np.testing.assert_array_equal(denoiser(*images), whole)
        assert len(denoiser.engine._plans) == 5


def test_an_image_too_wide_for_the_memory_budget_is_tiled(render, monkeypatch):
    images = render.mirrored_to(64, 2000)[:3]
    with Denoiser(quality="fast", backend="cpu") as denoiser:
        whole = denoiser(*images)
        ((_, _, whole_bytes),) = denoiser.engine._plans.values()
    monkeypatch.setattr(cpu_engine, "WORKING_BYTES", whole_bytes // 2)
    with Denoiser(quality="fast", backend="cpu") as denoiser:
        assert relative_error(denoiser(*images), whole) <= 1e-4
        ((tiles, _, tiled_bytes),) = denoiser.engine._plans.values()
    assert len(tiles) > 1
    assert tiled_bytes <= cpu_engine.WORKING_BYTES


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_an_engine_works_in_a_forked_child():
    script = """
import os, signal
from grainless.gpu import known_answer
from grainless.gpu.cpu.engine import CpuEngine
engine, job = CpuEngine(thread_count=2), known_answer.small_job()
expected = engine.run(job)
if os.fork() == 0:
    signal.alarm(20)
    print((engine.run(job) == expected).all(), flush=True)
    os._exit(0)
os.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"
