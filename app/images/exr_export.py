"""Writes a copy of an EXR file with some channels replaced."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from ...gpu.transfer import Image
from .encoder import Page, encode, within_range
from .exr_container import ContainerError, read_container
from .image_file import ImageFile
from .precheck import incomplete

Changes = dict[int, dict[int, Image]]  # part -> channel -> its new (H, W) values

# These treat any 32-bit channel as bytes, so an integer one can pass through disguised as floats.
_TYPE_BLIND = ("none", "rle", "zip", "zips", "piz")


def export_exr(temporary: Path, source: ImageFile, changes: Changes, metadata: Mapping[str, str]) -> None:
    with ExitStack() as stack:
        try:
            container = read_container(stack.enter_context(source.path.open("rb")))
        except ContainerError:
            raise incomplete(source.path) from None
        for part, channels in changes.items():
            scratch = temporary.with_suffix(f".{part}.partial")
            stack.callback(scratch.unlink, missing_ok=True)
            levels = _levels(source, part, channels, container.parts[part].is_mipmap)
            encode(scratch, "openexr", levels, append="AppendMIPLevel")
            try:
                encoded = read_container(stack.enter_context(scratch.open("rb"))).parts[0]
            except ContainerError:
                raise OSError("the encoder stopped short") from None
            container.replace_pixels(part, encoded, with_channel_list=not _integer_channels(source.specs[part]))
        for part in {0, *changes}:
            container.set_strings(part, metadata)
        with temporary.open("wb") as out:
            container.write(out)


def _integer_channels(spec: oiio.ImageSpec) -> list[int]:
    return [index for index in range(spec.nchannels) if spec.channelformat(index).basetype == oiio.UINT32]


def _levels(source: ImageFile, part: int, channels: dict[int, Image], mipmap: bool) -> Iterator[Page]:
    original = source.specs[part]
    integers = _integer_channels(original)
    for level, size in enumerate(source.level_sizes(part) if mipmap else [(original.width, original.height)]):
        pixels = source.read_part(part, level)
        for index in integers:
            pixels[..., index] = source.read_integers(part, level, index).view(np.float32)
        for index, plane in channels.items():
            values = _resized(plane, size) if level else plane
            if index in integers:
                values = (np.clip(values, 0, 1).astype(np.float64) * 0xFFFFFFFF).astype(np.uint32).view(np.float32)
            pixels[..., index] = within_range(values, original.channelformat(index))
        yield _storage_spec(original, size, integers, mipmap), pixels


def _resized(plane: Image, size: tuple[int, int]) -> Image:
    region = oiio.ROI(0, size[0], 0, size[1], 0, 1, 0, 1)
    resized = oiio.ImageBufAlgo.resize(oiio.ImageBuf(np.ascontiguousarray(plane[..., None])), "box", roi=region)
    return np.asarray(resized.get_pixels(oiio.FLOAT), np.float32).reshape(size[::-1])


def _storage_spec(original: oiio.ImageSpec, size: tuple[int, int], integers: list[int], mipmap: bool) -> oiio.ImageSpec:
    """Only what decides how chunks are stored: the other attributes stay in the source's own header."""
    spec = oiio.ImageSpec(*size, original.nchannels, "float" if integers else original.format)
    spec.x, spec.y = original.x, original.y
    spec.tile_width, spec.tile_height = original.tile_width, original.tile_height
    spec.channelnames = original.channelnames
    spec.channelformats = tuple(
        oiio.TypeFloat if index in integers else original.channelformat(index) for index in range(original.nchannels)
    )
    for name in ("compression", "openexr:dwaCompressionLevel", "openexr:roundingmode", "openexr:lineOrder"):
        if (value := original.getattribute(name)) is not None and value != "randomY":
            spec.attribute(name, value)
    if integers and original.get_string_attribute("compression") not in _TYPE_BLIND:
        spec.attribute("compression", "zip")
    if mipmap:
        spec.attribute("textureformat", "Plain Texture")
    return spec
