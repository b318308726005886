"""The exposure and the repair on the GPU, value by value against NumPy's."""

from dataclasses import replace

import numpy as np
import pytest

from grainless.gpu.cuda.ops.launch import Kernels, enqueue_all
from grainless.gpu.cuda.ops.pre_post import PrePost
from grainless.gpu.cuda.ops.queue import Queue
from grainless.gpu.cuda.ops.steps import Tensor
from grainless.gpu.cuda.runtime.api import Arena, Buffer
from grainless.gpu.cuda.runtime.arrays import CallArrays
from grainless.gpu.engine import Job
from grainless.gpu.repair import OUTLIER_RATIO, find_faults, repair_image, typical_brightness
from grainless.gpu.tiles import plan_tiles
from grainless.gpu.transfer import FLOAT_MAX, auto_exposure, encode_main
from tests.gpu.cuda.support import HDR, SMALL_NETWORK, assert_right, job_for


@pytest.fixture
def measure(device):
    """Gives an image's exposure, the repair's threshold, and the colour that reaches the network."""
    queue, staging = Queue(Kernels()), Arena()

    def run(image, repair):
        height, width = image.shape[:2]
        job, (tile,) = Job(SMALL_NETWORK, HDR, image, repair=repair), plan_tiles(height, width, 96, 1 << 30)
        frame = PrePost(queue, staging, job, arrays := CallArrays(job, 0), [tile])
        tensor = Tensor("input", tile.rows.padded_px, tile.columns.padded_px, 16)
        buffer, measures = Buffer(tensor.size_bytes), np.empty(2, np.float32)
        encoded = np.empty((tensor.height, tensor.width, 16), np.float16)
        frame.connect(tensor, buffer.address, buffer.address)
        frame.upload(arrays)
        enqueue_all(queue.stream, frame.before[0])
        queue.stream.download(frame.measures, measures)
        queue.stream.download(buffer.address, encoded)
        assert not (encoded[height:].any() or encoded[:, width:].any() or encoded[..., 3:].any())
        return float(measures[0]), float(measures[1]), encoded[:height, :width, :3]

    return run


def assert_as_numpy(measure, image, repair):
    scale, suspect, encoded = measure(image, repair)
    sound = repair_image(image) if repair else image
    assert scale == pytest.approx(auto_exposure(sound), rel=2e-5)
    assert suspect == pytest.approx(min(OUTLIER_RATIO * typical_brightness(image), FLOAT_MAX), rel=1e-6)
    np.testing.assert_allclose(encoded, encode_main(sound, HDR, scale), rtol=6e-4, atol=1e-6)


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (3, 17), (16, 32), (117, 171), (33, 2900)], ids=str)
def test_a_sound_render(measure, render, size, repair):
    assert_as_numpy(measure, render.mirrored_to(*size).color, repair)


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize("value", [0, -1, np.nan, 1e-9, 1e30])
def test_a_flat_image(measure, value, repair):
    assert_as_numpy(measure, np.full((18, 20, 3), value, np.float32), repair)


@pytest.mark.parametrize("seed", range(6))
def test_faults_alone_in_clusters_and_on_edges(measure, render, seed):
    random, image = np.random.default_rng(seed), render.crop(19 + seed, 37).color.copy()
    values = [np.nan, np.inf, -np.inf, 1e10, 1e17, 3e38, -1e12, 1e4]
    chosen = random.random(image.shape) < (0.01, 0.05, 0.3)[seed % 3]
    chosen[0, 0] = chosen[-1, -1] = True
    image[chosen] = random.choice(values, chosen.sum())
    assert find_faults(image).any()
    assert_as_numpy(measure, image, repair=True)


def test_the_threshold_is_exact(measure):
    image = np.full((9, 9, 3), 1e-3, np.float32)
    image[3:6] = 0
    image[4, 2, 0] = image[4, 6, 0] = 1500
    limit = OUTLIER_RATIO * typical_brightness(image)
    below = np.float32(limit) if float(np.float32(limit)) <= limit else np.nextafter(np.float32(limit), np.float32(0))
    image[4, 2, 0], image[4, 6, 0] = below, np.nextafter(below, np.float32(np.inf))
    assert np.argwhere(find_faults(image)).tolist() == [[4, 6, 0]]
    assert_as_numpy(measure, image, repair=True)


def test_a_repaired_frame_in_tiles_and_with_a_given_scale(engine, render):
    clean = job_for(render.crop(60, 70), repair=True)
    image = clean.image.copy()
    image[31:33, 47:49], image[10, 10, 1] = np.inf, 1e10
    engine.max_tile_px = 48 * 48
    for scale in (None, 2.0):
        result = engine.run(replace(clean, image=image, input_scale=scale))
        assert_right(result, replace(clean, image=repair_image(image), input_scale=scale))


def test_the_exposure_of_the_brightest_image_is_no_denormal(measure):
    assert measure(np.full((18, 20, 3), 3e38, np.float32), False)[0] == np.finfo(np.float32).tiny
