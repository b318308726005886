"""Frames and motion that reach every branch of the temporal blend."""

import numpy as np

from grainless.gpu import blend


def awkward_frames(height, width, count=4, seed=0):
    """(noisy, denoised, albedo, normal, motion): smooth and wild motion, a change of light, and bad values."""
    random = np.random.default_rng(seed)
    base, albedo, normal = (random.random((1, 1, 3)) + 0.2 * random.random((height, width, 3)) for _ in range(3))
    frames = []
    for number in range(count):
        denoised = base * random.uniform(0.9, 1.1, base.shape)
        denoised[: height // 3, : width // 3] *= 1 + number
        noisy = denoised * random.exponential(1, base.shape)
        motion = np.indices((height, width)).transpose(1, 2, 0) * 0.04 + random.uniform(-2, 1, 2)
        motion[height // 2 :, width // 2 :] = random.normal(0, 4, motion[height // 2 :, width // 2 :].shape)
        frame = [image.astype(np.float32) for image in (noisy, denoised, albedo, normal - 0.6, motion)]
        for image in (frame[0], *frame[2:]):
            image.flat[random.integers(image.size, size=4)] = np.nan, np.inf, -np.inf, -1e30
        frames.append([*frame[:4], None if number == 2 else frame[4]])
    return frames


def defined_stream(frames):
    """What the NumPy definition makes of each frame after the first: (colour, rejected)."""
    past = blend.prepare(*frames[0][:4])
    for *images, motion in frames[1:]:
        past, trust = blend.with_past(blend.prepare(*images), past, motion, blend.MOST_PAST_FRAMES)
        yield past.root**2, 1 - trust[..., 0]


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=2e-4, atol=2e-4)
