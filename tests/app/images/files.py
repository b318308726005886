"""Makes and reads test images with OpenImageIO directly, so that no check leans on the code under test."""

import numpy as np
import OpenImageIO as oiio


def named(prefix, pixels, components="RGB"):
    return {f"{prefix}.{name}" if prefix else name: pixels[..., index] for index, name in enumerate(components)}


def layered(render, color=None):
    return (
        named("", render.color if color is None else color)
        | named("albedo", render.albedo)
        | named("normal", render.normal, "XYZ")
    )


def part(channels, *, data=(0, 0), display=None, tile=0, **attributes):
    """A float16 plane is stored as half, any other as float."""
    planes = list(channels.values())
    height, width = planes[0].shape
    types = ["half" if plane.dtype == np.float16 else "float" for plane in planes]
    spec = oiio.ImageSpec(width, height, len(planes), types[0])
    spec.channelnames = tuple(channels)
    if len(set(types)) > 1:
        spec.channelformats = tuple(map(oiio.TypeDesc, types))
    spec.x, spec.y = data
    spec.full_x, spec.full_y, spec.full_width, spec.full_height = display or (0, 0, width, height)
    spec.tile_width = spec.tile_height = tile
    for name, value in attributes.items():
        spec.attribute(name, value)
    return spec, np.stack(planes, 2, dtype=np.float32)


def write_parts(path, *parts):
    output = oiio.ImageOutput.create(path.suffix[1:])
    assert output.open(str(path), [spec for spec, _ in parts]), output.geterror()
    for index, (spec, pixels) in enumerate(parts):
        assert not index or output.open(str(path), spec, "AppendSubimage")
        assert output.write_image(pixels), output.geterror()
    output.close()
    return path


def write_exr(path, channels, **options):
    return write_parts(path, part(channels, **options))


def write_image(path, pixels, stored="float", **attributes):
    """Stored as given: straight alpha, unless the attributes say otherwise."""
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], stored)
    for name, value in ({"oiio:UnassociatedAlpha": 1} | attributes).items():
        spec.attribute(name, value)
    output = oiio.ImageOutput.create(str(path))
    assert output.open(str(path), spec) and output.write_image(np.ascontiguousarray(pixels)), output.geterror()
    output.close()
    return path


def read_parts(path, level=0):
    """Each part's spec and its channels by name, as stored."""
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    image, parts = oiio.ImageInput.open(str(path), config), []
    while image.seek_subimage(len(parts), level):
        spec = oiio.ImageSpec(image.spec())
        # Each read decompresses every channel, so there is one for each type, not for each channel.
        stored = [str(spec.channelformat(index)) for index in range(spec.nchannels)]
        pixels = {kind: image.read_image(len(parts), level, 0, spec.nchannels, kind) for kind in set(stored)}
        channels = {name: pixels[stored[index]][..., index].copy() for index, name in enumerate(spec.channelnames)}
        parts.append((spec, channels))
    image.geterror()
    image.close()
    return parts


def read_channels(path):
    return {name: plane for _, channels in read_parts(path) for name, plane in channels.items()}


def read_rgb(path, prefix=""):
    channels = read_channels(path)
    return np.stack([channels[f"{prefix}.{name}" if prefix else name] for name in "RGB"], 2)


def assert_dithered(stored, exact):
    """In levels of 8 bits: each is the level just below or above, and on the whole they are neither dark nor bright."""
    error = np.asarray(stored, np.float64) - exact
    assert np.abs(error).max() < 1
    assert abs(error.mean()) < 1.2 / np.sqrt(error.size / 3)


def speckle(height=12, width=16, channels=3, seed=0):
    return np.random.default_rng(seed).random((height, width, channels), np.float32)


def unit_vectors(height=12, width=16, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(height, width, 3))
    return (vectors / np.linalg.norm(vectors, axis=2, keepdims=True)).astype(np.float32)
