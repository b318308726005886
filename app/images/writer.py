"""Writes results. A file appears under its real name only when it is whole."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from ...gpu.transfer import Image, srgb_decode, srgb_encode
from ...weights.atomic import replacing
from ..frame import Frame
from . import roles
from .assembly import move_to_window
from .encoder import Page, encode, within_range
from .errors import ImageError
from .exr_export import Changes, export_exr
from .image_file import ImageFile, library_path
from .layers import Layer

MODEL_KEY = "grainless_model"

_PLUGINS = {
    ".exr": "openexr",
    ".pfm": "pnm",
    ".hdr": "hdr",
    ".png": "png",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
}
_WITH_ALPHA = ("openexr", "png", "tiff")
# These describe how the source was stored, and would mislead in another format.
_STORAGE_KEYS = ("compression", "planarconfig", "name", "view", "textureformat", "wrapmodes", "colorInteropID")


def plugin_for(path: Path) -> str:
    if path.suffix.lower() not in _PLUGINS:
        raise ImageError(f"cannot write {path}: its name must end in one of {', '.join(_PLUGINS)}")
    library_path(path)
    return _PLUGINS[path.suffix.lower()]


def write_pixels(path: Path, pixels: NDArray[np.uint8]) -> None:
    """(H, W, 3) or, with straight alpha, (H, W, 4), stored as given."""
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], "uint8")
    spec.attribute("oiio:UnassociatedAlpha", 1)
    with replacing(path) as temporary:
        encode(temporary, plugin_for(path), [(spec, pixels)])


def write_result(
    path: Path,
    frame: Frame,
    denoised: Image,
    *,
    model: str,
    source: Path | None = None,
    alpha: Image | None = None,
    more: Sequence[tuple[Frame, Image]] = (),
) -> None:
    """`denoised` is encoded as `frame.color` is. If `source` is of the same format, all else in it is kept.

    `alpha` replaces the frame's own. `more` holds further layers of an EXR source, each with its result.
    """
    plugin = plugin_for(path)
    metadata = {MODEL_KEY: model, "grainless_version": version("grainless")}
    with ImageFile(source) if source else nullcontext() as original, replacing(path) as temporary:
        if original and original.format == plugin == "openexr":
            export_exr(temporary, original, _changes(original, [(frame, denoised), *more], alpha), metadata)
            return
        if more:
            raise ImageError(f"cannot write {path}: several layers can be denoised only from EXR to EXR")
        coverage = frame.alpha if alpha is None else alpha
        if original and original.format == plugin:
            pages = _same_format(original, frame, denoised, coverage)
        else:
            pages = [_converted(plugin, original, frame, denoised, coverage)]
        _label(pages[0][0], plugin, metadata)
        encode(temporary, plugin, pages)
        if plugin == "hdr":  # the encoder writes no attributes, though the format has room for them
            first, _, rest = temporary.read_bytes().partition(b"\n")
            temporary.write_bytes(b"\n".join([first, f"# {MODEL_KEY}={' '.join(model.split())}".encode(), rest]))


def _input_layer(original: ImageFile, frame: Frame) -> Layer:
    layer = roles.choose_color(original.name, original.layers, frame.origins.get("color"))
    window = original.parts[layer.part].data_window
    if (window.width, window.height) != (frame.width, frame.height):
        raise ImageError(f"{original.path} has changed size since it was read")
    return layer


def _planes(layer: Layer, pixels: Image) -> dict[int, Image]:
    if len(layer.channels) == 1:
        return {layer.channels[0]: pixels.mean(axis=2, dtype=np.float64).astype(np.float32)}
    return {index: pixels[..., component] for component, index in enumerate(layer.channels)}


def _changes(original: ImageFile, results: Sequence[tuple[Frame, Image]], alpha: Image | None) -> Changes:
    changes: Changes = {}

    def put(target: Layer, pixels: Image, read_from: Layer) -> None:
        have, want = (original.parts[layer.part].data_window for layer in (read_from, target))
        changes.setdefault(target.part, {}).update(_planes(target, move_to_window(pixels, have, want)))

    for index, (frame, denoised) in enumerate(results):
        layer = _input_layer(original, frame)
        target = roles.export_target(original.layers, layer)
        put(target, denoised, layer)
        if alpha is not None and index == 0:
            everything = [*original.layers, *(other.alpha_layer(original.parts) for other in original.layers)]
            named = (other for other in everything if other and other.name == frame.origins.get("alpha"))
            if alpha_target := target.alpha_layer(original.parts) or next(named, None):
                put(alpha_target, alpha[..., None], layer)
    return changes


def _stored_color(frame: Frame, denoised: Image, *, srgb: bool, divide_by: Image | None) -> Image:
    """Alpha is divided out in linear light, or edges would darken. Colour at zero alpha stays as it is."""
    if divide_by is None or (divide_by == 1).all():
        if srgb == frame.srgb:
            return denoised
        return srgb_encode(denoised) if srgb else srgb_decode(denoised)
    linear = srgb_decode(denoised) if frame.srgb else denoised
    with np.errstate(over="ignore"):
        straight = np.nan_to_num(np.divide(linear, np.where(divide_by > 0, divide_by, 1)[..., None], dtype=np.float32))
    return srgb_encode(straight) if srgb else straight


def _same_format(original: ImageFile, frame: Frame, denoised: Image, alpha: Image | None) -> list[Page]:
    layer = _input_layer(original, frame)
    pages = [(oiio.ImageSpec(spec), original.read_part(index)) for index, spec in enumerate(original.specs)]
    spec, pixels = pages[layer.part]
    part = original.parts[layer.part]
    srgb = frame.srgb or spec.format.basetype == oiio.UINT8
    color = _stored_color(frame, denoised, srgb=srgb, divide_by=alpha if part.straight_alpha else None)
    # Premultiplying on the way in erased the colour under zero alpha, so there the file's own is kept.
    hidden = frame.alpha == 0 if part.straight_alpha and frame.alpha is not None else np.False_
    for index, plane in _planes(layer, color).items():
        pixels[..., index] = np.where(hidden, pixels[..., index], within_range(plane, spec.format))
    if alpha is not None and layer.alpha is not None:
        pixels[..., layer.alpha] = alpha
    if part.straight_alpha:
        spec.attribute("oiio:UnassociatedAlpha", 1)
    if srgb and part.transfer != "srgb" and part.integer:
        spec.set_colorspace("sRGB")
    if part.integer and spec.get_int_attribute("oiio:BitsPerSample", 8) < 8:
        spec.erase_attribute("oiio:BitsPerSample")
    if spec.format.basetype == oiio.HALF:
        spec.attribute("tiff:half", 1)
    return pages


def _pixel_type(plugin: str, stored: oiio.TypeDesc | None) -> str:
    """`stored` is the source's type, if that holds integers."""
    if plugin == "jpeg" or (plugin == "png" and stored is None):
        return "uint8"
    if plugin in ("png", "tiff") and stored is not None:
        return "uint8" if stored.size() == 1 else "uint16"
    return "float"


def _converted(plugin: str, original: ImageFile | None, frame: Frame, denoised: Image, alpha: Image | None) -> Page:
    """The colour and alpha alone, in another format than the source's."""
    index = _input_layer(original, frame).part if original else 0
    stored = original.specs[index].format if original and original.parts[index].integer else None
    pixel_type = _pixel_type(plugin, stored)
    integer = pixel_type != "float"
    alpha = np.nan_to_num(alpha) if integer and alpha is not None else alpha
    alpha = alpha if plugin in _WITH_ALPHA else None
    pixels = _stored_color(frame, denoised, srgb=integer, divide_by=alpha if integer else None)
    if alpha is not None:
        pixels = np.dstack([pixels, alpha])
    if integer:
        pixels = np.clip(pixels, 0, 1)

    data, display = frame.data_window, frame.display_window
    if data and display and plugin != "openexr":
        pixels = move_to_window(pixels, data, display)
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], pixel_type)
    if data and display and plugin == "openexr":
        spec.x, spec.y, spec.full_x, spec.full_y = data.x, data.y, display.x, display.y
        spec.full_width, spec.full_height = display.width, display.height
    for attribute in original.specs[index].extra_attribs if original else ():
        name = attribute.name
        if (
            ":" not in name
            and name not in _STORAGE_KEYS
            and (isinstance(attribute.value, str) or name == "Orientation")
        ):
            spec.attribute(name, attribute.value)
    if integer:
        spec.set_colorspace("sRGB")
        spec.attribute("oiio:UnassociatedAlpha", int(alpha is not None))
    return spec, pixels


def _label(spec: oiio.ImageSpec, plugin: str, metadata: Mapping[str, str]) -> None:
    for name, text in metadata.items():
        spec.attribute(name, text)
    if plugin in ("tiff", "jpeg"):  # these have no free-form attributes
        lines = spec.get_string_attribute("ImageDescription").splitlines()
        kept = [line for line in lines if not line.startswith(MODEL_KEY)]
        spec.attribute("ImageDescription", "\n".join([*kept, f"{MODEL_KEY}={metadata[MODEL_KEY]}"]))
    if plugin == "jpeg":
        spec.attribute("compression", "jpeg:98")
        spec.attribute("jpeg:subsampling", "4:4:4")


def model_of(image: ImageFile) -> str | None:
    """The model named in a file that grainless wrote."""
    spec = image.specs[0]
    text = spec.get_string_attribute("ImageDescription")
    if image.format == "hdr":
        with image.path.open("rb") as file:
            text = file.read(1024).partition(b"\n\n")[0].decode(errors="replace")
    line = re.search(f"{MODEL_KEY}=(.+)", text)
    return spec.get_string_attribute(MODEL_KEY) or (line[1] if line else None)


def keeps_layers(source: Path, output: Path) -> bool:
    return source.suffix.lower() == output.suffix.lower() == ".exr"


def holds_negatives(output: Path) -> bool:
    return plugin_for(output) in ("openexr", "pnm", "tiff")
