"""Packs all of a scene's textures into one, at 8 bits: OpenGL 3.3 cannot choose a texture by index."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..loading import Loading
from ..mesh_files.contents import Array, Bitmap, EncodedImage
from ..mesh_files.resources import IMAGE_FORMATS
from ..tables import Mistake

LARGEST_SIDE = 4096  # of one texture
MOST_ATLAS_MB = 640
_ATLAS_SIDE = 16384
_BORDER = 1  # texels from the opposite edge, so that filtering wraps around

Place = tuple[int, int, int, int]  # x, y, width and height


@dataclass(frozen=True)
class Atlas:
    texels: Array  # (H, W, 4) bytes
    places: dict[Bitmap, Place]


def _shelved(sizes: dict[Bitmap, tuple[int, int]], longest: int) -> tuple[dict[Bitmap, Place], int, int]:
    """Their places, with none longer than `longest`, and the width and height of the whole."""
    padded = {key: [min(side, longest) + 2 * _BORDER for side in size] for key, size in sizes.items()}
    widest = max((width for width, _ in padded.values()), default=1)
    square = math.sqrt(sum(width * height for width, height in padded.values()))
    room = widest * min(max(math.ceil(square / widest), 1), _ATLAS_SIDE // widest)
    places, x, y, bottom = {}, 0, 0, 1
    for key, (width, height) in sorted(padded.items(), key=lambda each: -each[1][1]):
        if x + width > room:
            x, y = 0, bottom
        places[key] = x + _BORDER, y + _BORDER, width - 2 * _BORDER, height - 2 * _BORDER
        x, bottom = x + width, max(bottom, y + height)
    return places, room, bottom


def _decoded(encoded: EncodedImage, size: tuple[int, int]) -> Array:
    try:
        image: Image.Image = Image.open(io.BytesIO(encoded.data), formats=IMAGE_FORMATS)
        if image.mode.startswith("I"):  # Pillow would clip 16 bits of grey
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = image.convert("RGBA")
    except (OSError, SyntaxError, ValueError):
        raise Mistake(f"the texture {encoded.name} is damaged or cut short") from None
    if image.size != size:  # band by band, since the alpha need not be coverage
        image = Image.merge("RGBA", [band.resize(size, Image.Resampling.BILINEAR) for band in image.split()])
    return np.array(image)


def _composed(bitmap: Bitmap, size: tuple[int, int]) -> Array:
    texels = _decoded(bitmap.whole, size) if bitmap.whole else np.full((*size[::-1], 4), 255, np.uint8)
    for channel, image in bitmap.channels:
        grey = _decoded(image, size)
        is_in_alpha = channel == 3 and (image is bitmap.whole or grey[..., 3].min() < 255)
        # Its own channel serves a grey image, and one that is packed as for glTF.
        texels[..., channel] = grey[..., channel if channel < 3 or is_in_alpha else 0]
    return texels


def build_atlas(bitmaps: Iterable[Bitmap], loading: Loading) -> Atlas:
    """The largest are reduced until all fit."""
    sizes = {bitmap: max((image.size for image in bitmap.images), key=math.prod) for bitmap in bitmaps}
    longest = LARGEST_SIDE
    while True:
        places, width, height = _shelved(sizes, longest)
        if height <= _ATLAS_SIDE and 4 * width * height <= MOST_ATLAS_MB << 20:
            break
        longest //= 2
    if any(max(size) > longest for size in sizes.values()):
        loading.leave_out(f"the detail of textures past {longest} pixels a side")
    texels = np.zeros((height, width, 4), np.uint8)
    for done, (bitmap, (x, y, *size)) in enumerate(places.items()):
        loading.report("decoding textures", 0.35 + 0.25 * done / len(places))
        padded = np.pad(_composed(bitmap, (size[0], size[1])), ((_BORDER,), (_BORDER,), (0,)), "wrap")
        texels[y - _BORDER :, x - _BORDER :][: padded.shape[0], : padded.shape[1]] = padded
    return Atlas(texels, places)
