"""The C blend against its NumPy definition."""

import numpy as np
import pytest

from grainless.gpu import blend, convergence
from grainless.gpu.cpu.binding import instruction_sets
from grainless.gpu.cpu.temporal import CpuTemporal
from grainless.gpu.temporal_backends import NumpyTemporal
from tests.support.motion import assert_close, awkward_frames, defined_stream

pytestmark = pytest.mark.parametrize("size", [(1, 1), (2, 17), (13, 3), (190, 200), (9, 300)])


@pytest.fixture(params=[*instruction_sets(), "NumPy"])
def temporal_backend(request):
    return NumpyTemporal() if request.param == "NumPy" else CpuTemporal(request.param, 3)


@pytest.mark.parametrize("form", ["packed", "half", "strided", "unguided"])
def test_a_stream(temporal_backend, size, form):
    frames = awkward_frames(*size)
    for frame in frames:
        for index, image in enumerate(frame):
            if form == "unguided" and index in (2, 3):
                frame[index] = None
            elif form == "half" and image is not None:
                frame[index] = image.clip(-6e4, 6e4).astype(np.float16)
            elif form == "strided" and image is not None:
                frame[index] = np.asfortranarray(image)
    past, out = temporal_backend.first_past(*frames[0][1:4]), np.empty((*size, 3), np.float32)
    for (*images, motion), (color, rejected) in zip(frames[1:], defined_stream(frames), strict=True):
        past, found = temporal_backend.with_past(images, past, motion, blend.MOST_PAST_FRAMES, out)
        assert_close(out, color)
        assert_close(found, rejected)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_neighbours(temporal_backend, size, count):
    frames = awkward_frames(*size, count)
    found, wanted = (
        each.with_neighbours(each.prepare(*frames[0][:4]), [(each.prepare(*at[:4]), at[4]) for at in frames[1:]])
        for each in (temporal_backend, blend)
    )
    assert_close(found, wanted)


def test_chained_motion(temporal_backend, size):
    newer, older = (frame[4] for frame in awkward_frames(*size, 2))
    older = np.nan_to_num(older, posinf=0, neginf=0).clip(-9, 9)
    assert_close(temporal_backend.chain(newer, older), blend.chain(newer, older))


@pytest.mark.parametrize("channels", [3, 4], ids=["packed", "from a texture"])
def test_restored_detail(temporal_backend, size, channels):
    random = np.random.default_rng(0)
    clean, mean = (random.random((*size, count), np.float32)[..., :3] - 0.05 for count in (3, channels))
    variance = (random.random((*size, channels), np.float32) * np.linspace(0, 0.3, size[1], dtype="f")[:, None])[
        ..., :3
    ]
    variance[5:6, 1:2], variance[100:101, 100:101] = np.inf, np.nan
    convergence.restore_detail(wanted := clean.copy(), mean, variance, 2000)
    temporal_backend.restore_detail(clean, mean, variance, 2000)
    assert_close(clean, wanted)
