"""The CUDA steps of `best` against their NumPy definition, and the whole call against the CPU's."""

import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.best.combiner import Candidates, Guides
from grainless.gpu.best.host import HostSteps
from grainless.gpu.engine import Job
from grainless.gpu.transfer import Curve, Encoding
from tests.support.pictures import psnr, sampled, through_a_gaussian

from .support import HDR, SMALL_NETWORK, needs_oidn

SRGB = Encoding(Curve.LINEAR, hdr=False)


def awkward(render, is_grey):
    """With a firefly, a caustic, an ember and bad values."""
    _, albedo, normal, truth = (image.copy() for image in render.crop(37, 75))
    color = sampled(truth[..., [1, 1, 1]] if is_grey else truth, 200).clip(0.05, 0.5)
    color[5, 5] = color[30, 30] = color[10:30:3, 65] = 700
    albedo[29:32, 29:32], albedo[30, 30] = 0.1, 1
    color[0, 40], color[20, 40], albedo[3, 50, 0], normal[8, 50, 1] = np.nan, -5, np.nan, np.inf
    return color, albedo, normal


@pytest.mark.parametrize(("encoding", "guide_count", "is_grey"), [(HDR, 2, False), (HDR, 0, True), (SRGB, 1, False)])
def test_each_step_matches_the_definition(device, engine, render, encoding, guide_count, is_grey):
    color, *guides = awkward(render, is_grey)
    albedo, normal = (*guides[:guide_count], None, None)[:2]
    more = list(np.random.default_rng(0).random((5, *color.shape), np.float32))

    def steps_on(steps, put, get):
        images = [None if image is None else put(image) for image in (color, albedo, normal, *more)]
        main, unguided, built_in, clean_albedo, shares = images[3:]
        with steps.call(Job(SMALL_NETWORK, encoding, *images[:3], repair=True)) as job:
            candidates = Candidates(main, unguided, built_in, steps.cleaned(job))
            planes = steps.features(candidates, Guides(job.albedo, clean_albedo, job.normal), encoding is SRGB)
            result = steps.finish(candidates, shares, job)
        return [get(image) for image in (candidates.noisy, *planes, result)]

    def download(image):
        pixels = np.empty(image.shape, np.float32)
        engine._queue.stream.download(image.__cuda_array_interface__["data"][0], pixels)
        return pixels

    wanted = steps_on(HostSteps(1), np.asarray, np.asarray)
    for found, expected in zip(steps_on(engine.new_best_steps(), device.cupy.asarray, download), wanted, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
    firefly, caustic = wanted[0][(5, 10), (5, 65), 0]
    assert (firefly < 1 and caustic == 700) if encoding.hdr else firefly == caustic == 1


@needs_oidn
@pytest.mark.parametrize("on_gpu", [True, False])
def test_the_whole_call_matches_the_cpus(device, render, on_gpu):
    images = render.crop(45, 70)[:3]
    with Denoiser(backend="cuda") as cuda, Denoiser(backend="cpu") as cpu:
        result = cuda(*map(device.cupy.asarray if on_gpu else np.asarray, images))
        assert psnr(result.get() if on_gpu else result, cpu(*images)) > 55
        assert list(cuda.timings) == list(cuda.layer_kernels) == [layer.name for layer in cpu.network.layers]
        assert cuda.total_ms > cuda.engine.total_ms()


@needs_oidn
def test_the_host_neither_waits_nor_copies(stand_in, render):
    images = [stand_in.cupy.asarray(image) for image in render.crop(16, 16)[:3]]
    with Denoiser(backend="cuda") as denoiser:
        for _ in range(4):
            stand_in.machine.log.clear()
            denoiser(*images)
        assert "kernel combine" in stand_in.machine.log
        assert not [name for name in stand_in.machine.log if "Synchronize" in name or "Memcpy" in name]


def test_a_live_stream_with_shared_noise_goes_to_the_built_in_model(device, render):
    with Denoiser(backend="cuda", live=True) as denoiser:
        denoiser(*(device.cupy.asarray(np.ascontiguousarray(through_a_gaussian(image))) for image in render[:3]))
        assert (denoiser.model, denoiser.notices) == ("realtime", [])
