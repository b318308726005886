"""Writes results. A file appears under its real name only when it is whole."""

import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from ...gpu.transfer import Image, srgb_decode, srgb_encode
from ...weights.atomic import replacing
from ..frame import Frame
from .assembly import move_to_window
from .encoder import Page, encode, within_range
from .errors import ImageError
from .exr_edits import exr_planes, input_layer, planes_of
from .exr_export import Edits, export_exr
from .image_file import MODEL_KEY, ImageFile, library_path, text_of
from .views import ViewTransform

_VERSION = {"grainless_version": version("grainless")}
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
_STORAGE_KEYS = ("compression", "planarconfig", "name", "view", "textureformat", "wrapmodes", "colorInteropID", "CICP")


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
    edits: Edits | None = None,
    view: ViewTransform | None = None,
    labels: Mapping[str, str] | None = None,
    check: Callable[[], None] | None = None,
) -> list[str]:
    """`denoised` is encoded as `frame.color` is. If `source` is of the same format, all else in it is kept.

    `alpha` replaces the frame's own. From EXR to EXR, `edits` stands for both, and may hold further layers. `view` is
    baked in. `labels` are stored beside the model's name. `check` is called last, and raises to keep the old file.
    Returns notes for the user.
    """
    plugin = plugin_for(path)
    if view and not takes_a_view(path):
        raise ImageError(f"cannot write {path}: a view can be baked only into PNG, JPEG or TIFF")
    labels = {MODEL_KEY: model, **(labels or {})}
    coverage = frame.alpha if alpha is None else alpha
    with replacing(path) as temporary:
        # Windows cannot replace a file that is open.
        with ImageFile(source) if source else nullcontext() as original:
            same_format = original if original and original.format == plugin and not view else None
            if same_format and plugin == "openexr":
                edits = edits or Edits(exr_planes(same_format, frame, denoised, alpha))
                notes = export_exr(temporary, same_format, edits, labels | _VERSION)
            else:
                if same_format:
                    pages = _same_format(same_format, frame, denoised, coverage)
                else:
                    pages = [_converted(plugin, original, frame, denoised, coverage, view)]
                notes = _encode_labelled(temporary, plugin, pages, labels, frame)
        if check:
            check()
    return notes


def _encode_labelled(path: Path, plugin: str, pages: list[Page], labels: dict[str, str], frame: Frame) -> list[str]:
    _label(pages[0][0], plugin, labels)
    encode(path, plugin, pages)
    if plugin == "hdr":  # the encoder writes no attributes, though the format has room for them
        first, _, rest = path.read_bytes().partition(b"\n")
        path.write_bytes(b"\n".join([first, *(f"# {line}".encode() for line in _lines(labels)), rest]))
    if frame.pixel_aspect != 1 and plugin in ("hdr", "pnm"):
        return [f"the pixel aspect of {frame.pixel_aspect:g} is lost in this format; EXR, PNG, TIFF and JPEG keep it"]
    return []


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
    layer = input_layer(original, frame)
    pages = [(oiio.ImageSpec(spec), original.read_part(index)) for index, spec in enumerate(original.specs)]
    spec, pixels = pages[layer.part]
    part = original.parts[layer.part]
    srgb = frame.srgb or (spec.format.basetype == oiio.UINT8 and not frame.curve)
    color = _stored_color(frame, denoised, srgb=srgb, divide_by=alpha if part.straight_alpha else None)
    if frame.curve:
        color = frame.curve.encode(color)
    # Premultiplying on the way in erased the colour under zero alpha, so there the file's own is kept.
    hidden = frame.alpha == 0 if part.straight_alpha and frame.alpha is not None else np.False_
    for index, plane in planes_of(layer, color).items():
        pixels[..., index] = np.where(hidden, pixels[..., index], within_range(plane[:], spec.format))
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
    return list(pages)


def _pixel_type(plugin: str, stored: oiio.TypeDesc | None) -> str:
    """`stored` is the source's type, if that holds integers."""
    if plugin == "jpeg" or (plugin == "png" and stored is None):
        return "uint8"
    if plugin in ("png", "tiff") and stored is not None:
        return "uint8" if stored.size() == 1 else "uint16"
    return "float"


def _converted(
    plugin: str,
    original: ImageFile | None,
    frame: Frame,
    denoised: Image,
    alpha: Image | None,
    view: ViewTransform | None,
) -> Page:
    """The colour, in sRGB's primaries, and the alpha: all that goes into another format than the source's."""
    index = input_layer(original, frame).part if original else 0
    stored = original.specs[index].format if original and original.parts[index].integer else None
    pixel_type = _pixel_type(plugin, stored)
    pixel_type = "uint16" if view and pixel_type == "float" else pixel_type
    integer = pixel_type != "float"
    alpha = np.nan_to_num(alpha) if integer and alpha is not None else alpha
    alpha = alpha if plugin in _WITH_ALPHA else None
    if view or frame.to_rec709 is not None:
        linear = _stored_color(frame, denoised, srgb=False, divide_by=alpha if integer else None)
        pixels = _viewed(frame, linear, view) if view else frame.in_rec709(linear)
        pixels = srgb_encode(np.clip(pixels, 0, 1)) if integer and not view else pixels
    else:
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
    if original:
        _copy_texts(original.specs[index], spec)
    if frame.pixel_aspect != 1:
        spec.attribute("PixelAspectRatio", frame.pixel_aspect)
    if integer:
        spec.attribute("oiio:UnassociatedAlpha", int(alpha is not None))
        if not view or "srgb" in view.display.casefold():
            spec.set_colorspace("sRGB")
    return spec, pixels


def _viewed(frame: Frame, linear: Image, view: ViewTransform) -> Image:
    linear = frame.in_rec709(linear) if view.takes_rec709 or frame.srgb else linear
    return view(srgb_encode(linear), srgb=True) if frame.srgb else view(linear)


def displayed(frame: Frame, denoised: Image, view: ViewTransform) -> Image:
    """The display window as the viewer shows it, over black."""
    pixels = _viewed(frame, srgb_decode(denoised) if frame.srgb else denoised, view)
    data, display = frame.data_window, frame.display_window
    return move_to_window(pixels, data, display) if data and display else pixels


def _copy_texts(source: oiio.ImageSpec, target: oiio.ImageSpec) -> None:
    for attribute in source.extra_attribs:
        with suppress(UnicodeDecodeError):
            name, value = attribute.name, attribute.value
            if ":" not in name and name not in _STORAGE_KEYS and (isinstance(value, str) or name == "Orientation"):
                target.attribute(name, value)


def _lines(labels: Mapping[str, str]) -> list[str]:
    return [f"{name}={' '.join(text.split())}" for name, text in labels.items()]


def _label(spec: oiio.ImageSpec, plugin: str, labels: dict[str, str]) -> None:
    for name, text in (labels | _VERSION).items():
        spec.attribute(name, text)
    if plugin in ("tiff", "jpeg"):  # these have no free-form attributes
        kept = [line for line in text_of(spec, "ImageDescription").splitlines() if not line.startswith("grainless_")]
        spec.attribute("ImageDescription", "\n".join([*kept, *_lines(labels)]))
    if plugin == "jpeg":
        spec.attribute("compression", "jpeg:98")
        spec.attribute("jpeg:subsampling", "4:4:4")


def label_of(image: ImageFile, name: str) -> str | None:
    """One of the `labels` that a result was written with, in EXR, PNG, TIFF or JPEG."""
    line = re.search(f"^{name}=(.+)", text_of(image.specs[0], "ImageDescription"), re.MULTILINE)
    return text_of(image.specs[0], name) or (line[1] if line else None)


def takes_a_view(output: Path) -> bool:
    return plugin_for(output) in ("png", "tiff", "jpeg")


def keeps_layers(source: Path, output: Path) -> bool:
    return source.suffix.lower() == output.suffix.lower() == ".exr"


def holds_negatives(output: Path) -> bool:
    return plugin_for(output) in ("openexr", "pnm", "tiff")
