"""An image file opened through OpenImageIO, with its failures turned into plain errors."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import OpenImageIO as oiio

from ....gpu.transfer import Image
from ...frame import Rect
from ..errors import ImageError, IncompleteImageError
from .color_tags import ColorTags, color_tags
from .exr_container import ContainerError, read_container
from .frame_rate import parse_rate
from .labels import Labels, read_labels
from .layers import Layer, Part, find_layers
from .precheck import check_size, has_cicp, incomplete, precheck, too_large

_STRIP_ROWS, _DWAB_ROWS = 32, 256  # whole blocks of an EXR compression; short strips stay in the cache
_WIDEST_PIXEL = 100
_READS_CICP = 30100
_MATTE_NAME = re.compile(r"cryptomatte/\w+/name", re.ASCII)
_QUOTED = re.compile(r'"([^"]*)"')  # an item of a list of strings, as OpenImageIO prints it
_LOSSY = ("jpeg", "dwaa", "dwab", "b44", "b44a")

# Otherwise a damaged JPEG reads as a whole one with a grey bottom.
oiio.attribute("imageinput:strict", 1)
# The default from 3.2 on. The older reader prints to stderr, and can crash on some channels of a part with mixed types.
oiio.attribute("openexr:core", 1)


class ImageFile:
    """Opening reads the headers only."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        precheck(path)
        config = oiio.ImageSpec()
        config.attribute("oiio:UnassociatedAlpha", 1)  # values as stored: a guide must not be multiplied by alpha
        opened = oiio.ImageInput.open(library_path(path), config)
        if opened is None:
            raise self._failure(_reason(oiio.geterror))
        self._input = opened
        try:
            self.format = opened.format_name()
            self.specs = self._read_headers()
            self.parts = [self._describe(spec) for spec in self.specs]
            self.layers = [layer for layer in find_layers(self.parts) if not self.specs[layer.part].deep]
            if not self.layers:
                raise ImageError(f"{path} is a deep EXR, which cannot be denoised; flatten it first")
        except ImageError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        _reason(self._input.geterror)  # an error never collected is printed at exit
        self._input.close()

    @cached_property
    def labels(self) -> Labels | None:
        return read_labels(self.path)

    @property
    def denoised_with(self) -> str | None:
        """The model named in a file that grainless denoised."""
        return (self.labels and self.labels.model) or None

    def read(self, layers: Sequence[Layer]) -> list[Image]:
        """Each layer as stored. Only the parts that hold them are decoded, and each once."""
        pixels: dict[Layer, Image] = {}
        try:
            for part in {layer.part for layer in layers}:
                pixels |= self._read_layers(part, {layer for layer in layers if layer.part == part})
        except MemoryError:
            raise ImageError(f"{self.path} is too large for this machine's memory") from None
        return [pixels[layer] for layer in layers]

    def read_part(self, part: int, level: int = 0) -> Image:
        """Every channel of one part."""
        return self._checked(self._input.read_image(part, level, 0, self.specs[part].nchannels, "float"))

    def level_sizes(self, part: int) -> list[tuple[int, int]]:
        sizes: list[tuple[int, int]] = []
        while self._input.seek_subimage(part, len(sizes)):
            sizes.append((self._input.spec().width, self._input.spec().height))
        _reason(self._input.geterror)
        return sizes

    def check_complete(self) -> None:
        """An EXR file can stop short after the parts that a frame needs."""
        if self.format == "openexr":
            try:
                with self.path.open("rb") as file:
                    read_container(file)
            except (ContainerError, OSError):
                raise incomplete(self.path) from None

    def _read_layers(self, part: int, layers: set[Layer]) -> dict[Layer, Image]:
        spec = self.specs[part]
        first, last = (pick(index for layer in layers for index in layer.channels) for pick in (min, max))
        pixels = {layer: np.empty((spec.height, spec.width, len(layer.channels)), np.float32) for layer in layers}
        # In strips, so that the many layers between the wanted ones are never all in memory.
        in_strips = self.format == "openexr" and not spec.tile_width
        step = _STRIP_ROWS if self.parts[part].lossy != "dwab" else _DWAB_ROWS
        for top in range(0, spec.height, step if in_strips else spec.height):
            if in_strips:
                rows = spec.y + top, spec.y + min(top + step, spec.height)
                strip = self._checked(self._input.read_scanlines(part, 0, *rows, 0, first, last + 1, "float"))
            else:
                strip = self._checked(self._input.read_image(part, 0, first, last + 1, "float"))
            for layer, values in pixels.items():
                for component, index in enumerate(layer.channels):
                    values[top : top + len(strip), :, component] = strip[..., index - first]
        return pixels

    def _checked(self, pixels: Any) -> Image:
        # OpenImageIO 3.0 gives pixels for a TIFF that is cut short, and only notes the error.
        if pixels is None or self._input.has_error:
            raise self._failure(_reason(self._input.geterror))
        return np.asarray(pixels, np.float32)

    def _failure(self, reason: str) -> ImageError:
        reason = reason.casefold().replace(str(self.path).casefold(), "")
        if "subsampled" in reason:
            return ImageError(f"{self.path} has subsampled (luminance and chroma) channels; convert it to RGB first")
        if any(words in reason for words in ("limits:", "may not exceed", "tiff header claims")):
            return too_large(self.path)
        return incomplete(self.path)

    def _read_headers(self) -> list[oiio.ImageSpec]:
        specs: list[oiio.ImageSpec] = []
        while self._input.seek_subimage(len(specs), 0):
            spec = oiio.ImageSpec(self._input.spec())
            check_size(self.path, spec.width, spec.height)
            check_size(self.path, spec.full_width, spec.full_height)
            if spec.depth > 1 or min(spec.width, spec.height) < 1:
                raise ImageError(f"{self.path} is not a flat picture: it is {spec.width}x{spec.height}x{spec.depth}")
            if self.format == "tiff" and _is_misread(spec):
                space = text_of(spec, "tiff:ColorSpace").replace("color separated", "separate inks")
                raise ImageError(f"{self.path} is stored as {space}; convert it to RGB first")
            specs.append(spec)
        reason = _reason(self._input.geterror)
        if not specs or (self.format == "openexr" and len(specs) < specs[0].get_int_attribute("oiio:subimages")):
            raise self._failure(reason)
        return specs

    def _describe(self, spec: oiio.ImageSpec) -> Part:
        exr = self.format == "openexr"
        integer = not exr and spec.format.basetype not in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE)
        space = (text_of(spec, "colorInteropID") or text_of(spec, "oiio:ColorSpace")).casefold()
        if integer:
            transfer = "linear" if space.startswith(("lin", "scene_linear", "g10")) else "srgb"
        else:
            transfer = "srgb" if exr and space.startswith("srgb") else "hdr"
        compression = "jpeg" if self.format == "jpeg" else spec.get_string_attribute("compression").partition(":")[0]
        channels = tuple(map(_text, channel_bytes(spec)))
        eyes = tuple(_QUOTED.findall(text_of(spec, "multiView")))
        tags = color_tags(spec, space, is_integer=integer)
        if self.format == "png" and oiio.VERSION < _READS_CICP and has_cicp(self.path):
            tags = ColorTags(problem="its cICP tag needs OpenImageIO 3.1 or later")
        if tags.curve:
            transfer = "hdr" if tags.curve.linear[-1] > 1.01 else "linear"
        aspect = spec.get_float_attribute("PixelAspectRatio", 1)
        if not exr and len(channels) <= 2:
            channels = ("Y", "A")[: len(channels)]
        return Part(
            channels=channels,
            data_window=Rect(spec.x, spec.y, spec.width, spec.height),
            display_window=Rect(spec.full_x, spec.full_y, spec.full_width, spec.full_height),
            name=text_of(spec, "oiio:subimagename"),
            eye=text_of(spec, "view") if len(self.specs) > 1 else next(iter(eyes), ""),
            eyes=eyes,
            integer=integer,
            straight_alpha=self.format == "png" or bool(spec.get_int_attribute("oiio:UnassociatedAlpha")),
            transfer=transfer,
            lossy=compression if compression in _LOSSY else "",
            pixel_aspect=aspect if 1 / _WIDEST_PIXEL <= aspect <= _WIDEST_PIXEL and abs(aspect - 1) > 1e-3 else 1.0,
            wraps=_wraps(spec),
            tags=tags,
            fps=_frame_rate(spec),
            mattes=tuple(
                text_of(spec, name) for name in map(name_of, spec.extra_attribs) if _MATTE_NAME.fullmatch(name)
            ),
        )


def is_cut_short(path: Path) -> bool:
    try:
        with ImageFile(path) as image:
            image.check_complete()
            # Opening has checked a PNG's or a JPEG's outline.
            for part in () if image.format in ("openexr", "png", "jpeg") else range(len(image.specs)):
                image.read_part(part)
    except ImageError as error:
        return isinstance(error, IncompleteImageError)
    return False


def _is_misread(tiff: oiio.ImageSpec) -> bool:
    """OpenImageIO gives CMYK with an alpha as bare inks, and Lab in 8 bits whatever it holds."""
    is_inks = text_of(tiff, "tiff:ColorSpace") == "color separated"
    return is_inks or tiff.get_int_attribute("oiio:BitsPerSample") > 8 * tiff.format.size()


def _frame_rate(spec: oiio.ImageSpec) -> Fraction | None:
    stated = spec.getattribute("FramesPerSecond") or spec.getattribute("dpx:FrameRate")
    try:
        return parse_rate("{}/{}".format(*stated) if isinstance(stated, tuple) else stated)
    except (ValueError, IndexError):
        return None


def _bytes_of(get: Callable[[], str]) -> bytes:
    """OpenImageIO gives some strings only as UTF-8, and their bytes only in its error."""
    try:
        return get().encode(errors="surrogateescape")
    except UnicodeDecodeError as error:
        return error.object


def _text(stored: bytes) -> str:
    """Escapes keep two names apart that differ only in bytes which are not UTF-8."""
    return stored.decode(errors="backslashreplace")


def text_of(spec: oiio.ImageSpec, attribute: str) -> str:
    return _text(spec.get_bytes_attribute(attribute))


def name_of(attribute: oiio.ParamValue) -> str:
    return _text(_bytes_of(lambda: attribute.name))


def channel_bytes(spec: oiio.ImageSpec) -> list[bytes]:
    return [_bytes_of(partial(spec.channel_name, index)) for index in range(spec.nchannels)]


def _wraps(spec: oiio.ImageSpec) -> str:
    if text_of(spec, "textureformat").casefold().startswith("latlong"):
        return "x"
    modes = text_of(spec, "wrapmodes").split(",")
    return "".join(axis for axis, mode in zip("xy", (modes[0], modes[-1]), strict=True) if mode == "periodic")


def _reason(take_error: Callable[[], str]) -> str:
    return _text(_bytes_of(take_error))


def library_path(path: Path) -> str:
    """OpenImageIO takes only names that are valid Unicode."""
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError:
        raise ImageError(f"the name {str(path)!a} is not valid UTF-8; rename it") from None
