import time

import numpy as np
import OpenImageIO as oiio

RGB = ["R", "G", "B"]
GUIDED = [*RGB, "albedo.R", "albedo.G", "albedo.B", "normal.X", "normal.Y", "normal.Z"]
PATIENCE_S = 30


def until(check):
    """The first true result of `check`."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := check()):
        assert time.monotonic() < deadline_s, "gave up waiting"
        time.sleep(0.002)
    return result


def poll_until(source, check):
    """Returns the frames that came on the way."""
    frames = []

    def poll():
        frames.extend(filter(None, [source.poll()]))
        return check()

    until(poll)
    return frames


def frames_during(source, duration_s):
    end_s = time.monotonic() + duration_s
    return poll_until(source, lambda: time.monotonic() > end_s)


def write_flat(path, value, channels=RGB, size=(24, 16)):
    """An EXR of one value, but for normals, which face the camera."""
    pixels = np.full((size[1], size[0], len(channels)), value, np.float32)
    if "normal.X" in channels:
        pixels[..., -3:] = (0, 0, -1)
    spec = oiio.ImageSpec(*size, len(channels), "float")
    spec.channelnames = channels
    output = oiio.ImageOutput.create(str(path))
    assert output.open(str(path), spec) and output.write_image(pixels) and output.close()
    return path


def value_of(frame):
    (value,) = np.unique(frame.color)
    return float(value)
