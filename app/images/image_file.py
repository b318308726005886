"""An image file opened through OpenImageIO, with its failures turned into plain errors."""

import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from ...gpu.transfer import Image
from ..sources.frame import Rect
from .errors import ImageError, IncompleteImageError
from .exr_container import ContainerError, read_container
from .layers import Layer, Part, find_layers

LIMIT_SIDE_PX = 16384  # an image may have any shape, but no more pixels than a square of this side
_STRIP_ROWS = 256  # a multiple of every EXR compression's block
_SIGNATURES = (b"v/1\x01", b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"#?", b"PF", b"Pf")
_LOSSY = ("jpeg", "dwaa", "dwab", "b44", "b44a")

# Otherwise half a JPEG reads as a whole one with a grey bottom.
oiio.attribute("imageinput:strict", 1)


class ImageFile:
    """Opening reads the headers only."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        self._check_signature()
        config = oiio.ImageSpec()
        config.attribute("oiio:UnassociatedAlpha", 1)  # values as stored: a guide must not be multiplied by alpha
        opened = oiio.ImageInput.open(library_path(path), config)
        if opened is None:
            raise self._failure(oiio.geterror())
        self._input = opened
        try:
            self.format = opened.format_name()
            self.specs = self._read_headers()
            self.parts = [self._describe(spec) for spec in self.specs]
            self.layers = [layer for layer in find_layers(self.parts) if not self.specs[layer.part].deep]
            if not self.layers:
                raise ImageError(f"{path} is a deep EXR, which cannot be denoised; flatten it first")
        except UnicodeDecodeError:
            self.close()
            raise ImageError(f"{path} is damaged: a name in its header is not UTF-8") from None
        except ImageError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._input.geterror()  # an error never collected is printed at exit
        self._input.close()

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

    def read_integers(self, part: int, level: int, channel: int) -> NDArray[np.uint32]:
        """One 32-bit channel, such as object IDs, which floats would round."""
        pixels = self._input.read_image(part, level, channel, channel + 1, "uint32")
        if pixels is None:
            raise self._failure(self._input.geterror())
        return np.asarray(pixels[..., 0], np.uint32)

    def level_sizes(self, part: int) -> list[tuple[int, int]]:
        sizes: list[tuple[int, int]] = []
        while self._input.seek_subimage(part, len(sizes)):
            sizes.append((self._input.spec().width, self._input.spec().height))
        self._input.geterror()
        return sizes

    def check_complete(self) -> None:
        """An EXR file can stop short after the parts that a frame needs."""
        if self.format == "openexr":
            try:
                with self.path.open("rb") as file:
                    read_container(file)
            except (ContainerError, OSError):
                raise self.incomplete() from None

    def incomplete(self) -> IncompleteImageError:
        return IncompleteImageError(f"{self.path} is incomplete or damaged (still being written?)")

    def _read_layers(self, part: int, layers: set[Layer]) -> dict[Layer, Image]:
        spec = self.specs[part]
        first, last = (pick(index for layer in layers for index in layer.channels) for pick in (min, max))
        pixels = {layer: np.empty((spec.height, spec.width, len(layer.channels)), np.float32) for layer in layers}
        # In strips, so that the many layers between the wanted ones are never all in memory.
        in_strips = self.format == "openexr" and not spec.tile_width
        for top in range(0, spec.height, _STRIP_ROWS if in_strips else spec.height):
            if in_strips:
                rows = spec.y + top, spec.y + min(top + _STRIP_ROWS, spec.height)
                strip = self._checked(self._input.read_scanlines(part, 0, *rows, 0, first, last + 1, "float"))
            else:
                strip = self._checked(self._input.read_image(part, 0, first, last + 1, "float"))
            for layer, values in pixels.items():
                values[top : top + len(strip)] = strip[..., [index - first for index in layer.channels]]
        return pixels

    def _checked(self, pixels: Any) -> Image:
        if pixels is None:
            raise self._failure(self._input.geterror())
        return np.asarray(pixels, np.float32)

    def _check_signature(self) -> None:
        try:
            mode = self.path.stat().st_mode
            if not stat.S_ISREG(mode):
                raise ImageError(f"{self.path} is {'a folder, ' if stat.S_ISDIR(mode) else ''}not an image file")
            with self.path.open("rb") as file:
                start = file.read(4)
        except OSError as error:
            raise ImageError(f"cannot read {self.path}: {error.strerror}") from None
        if not start:
            raise IncompleteImageError(f"{self.path} is empty (still being written?)")
        if not any(start.startswith(known) or known.startswith(start) for known in _SIGNATURES):
            raise ImageError(f"{self.path} is not an image in a known format (EXR, PFM, HDR, PNG, TIFF or JPEG)")

    def _failure(self, reason: str) -> ImageError:
        reason = reason.casefold().replace(str(self.path).casefold(), "")
        if "subsampled" in reason:
            return ImageError(f"{self.path} has subsampled (luminance and chroma) channels; convert it to RGB first")
        if any(words in reason for words in ("limits:", "may not exceed", "exceeds user limit", "too large")):
            return self._too_large("a size")
        return self.incomplete()

    def _too_large(self, claim: str) -> ImageError:
        limit = f"{LIMIT_SIDE_PX}x{LIMIT_SIDE_PX} pixels and 1024 channels a part"
        return ImageError(f"{self.path} is too large: its header claims {claim} over the limit of {limit}")

    def _read_headers(self) -> list[oiio.ImageSpec]:
        specs: list[oiio.ImageSpec] = []
        while self._input.seek_subimage(len(specs), 0):
            spec = oiio.ImageSpec(self._input.spec())
            for width, height in ((spec.width, spec.height), (spec.full_width, spec.full_height)):
                if width * height > LIMIT_SIDE_PX**2:
                    raise self._too_large(f"{width}x{height},")
            if spec.depth > 1 or min(spec.width, spec.height) < 1:
                raise ImageError(f"{self.path} is not a flat picture: it is {spec.width}x{spec.height}x{spec.depth}")
            specs.append(spec)
        reason = self._input.geterror()
        if not specs or (self.format == "openexr" and len(specs) < specs[0].get_int_attribute("oiio:subimages")):
            raise self._failure(reason)
        return specs

    def _describe(self, spec: oiio.ImageSpec) -> Part:
        exr = self.format == "openexr"
        integer = not exr and spec.format.basetype not in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE)
        space = spec.get_string_attribute("oiio:ColorSpace").casefold()
        if integer:
            transfer = "linear" if space.startswith(("lin", "scene_linear", "g10")) else "srgb"
        else:
            transfer = "srgb" if exr and space.startswith("srgb") else "hdr"
        compression = "jpeg" if self.format == "jpeg" else spec.get_string_attribute("compression").partition(":")[0]
        channels = tuple(spec.channelnames)
        if not exr and len(channels) <= 2:
            channels = ("Y", "A")[: len(channels)]
        return Part(
            channels=channels,
            data_window=Rect(spec.x, spec.y, spec.width, spec.height),
            display_window=Rect(spec.full_x, spec.full_y, spec.full_width, spec.full_height),
            name=spec.get_string_attribute("oiio:subimagename"),
            eye=spec.get_string_attribute("view") if len(self.specs) > 1 else "",
            integer=integer,
            straight_alpha=self.format == "png" or bool(spec.get_int_attribute("oiio:UnassociatedAlpha")),
            transfer=transfer,
            lossy=compression if compression in _LOSSY else "",
        )


def library_path(path: Path) -> str:
    """OpenImageIO takes only names that are valid Unicode."""
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError:
        raise ImageError(f"the name {str(path)!a} is not valid UTF-8; rename it") from None
