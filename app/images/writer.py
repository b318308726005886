"""Writes results. A file appears under its real name only when it is whole."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from ...gpu.transfer import Image, srgb_decode, srgb_encode
from ..frame import Frame
from .aovs.roles import denoised_layers
from .assembly import move_to_window
from .errors import ImageError
from .exr_edits import exr_planes, input_layer, layers_in, leaves_light_noisy, planes_of
from .formats.dither import dithered_bytes
from .formats.encoder import Page, encode_labelled, within_range
from .formats.exr_export import Edits, export_exr
from .formats.image_file import ImageFile, library_path, name_of, text_of
from .formats.labels import OTHER, RESULT, Kind, Labels, layer_list
from .formats.overwriting import CAREFUL, Guard, identity
from .formats.view_transforms import ViewTransform

_PLUGINS = {
    ".exr": "openexr",
    ".pfm": "pnm",
    ".hdr": "hdr",
    ".png": "png",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".dpx": "dpx",
}
_WITH_ALPHA = ("openexr", "png", "tiff", "dpx")
# These describe how the source was stored, and would mislead in another format.
_STORAGE_KEYS = ("compression", "planarconfig", "name", "view", "textureformat", "wrapmodes", "colorInteropID", "CICP")


def plugin_for(path: Path) -> str:
    if path.suffix.lower() not in _PLUGINS:
        raise ImageError(f"cannot write {path}: its name must end in one of {', '.join(_PLUGINS)}")
    library_path(path)
    return _PLUGINS[path.suffix.lower()]


def write_pixels(path: Path, pixels: NDArray[Any], guard: Guard = CAREFUL) -> None:
    """(H, W, 3) or, with straight alpha, (H, W, 4). Bytes are stored as given, and floats in [0, 1] are dithered."""
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], "uint8")
    spec.attribute("oiio:UnassociatedAlpha", 1)
    stored = pixels if pixels.dtype == np.uint8 else dithered_bytes(pixels)
    with guard.writing(path) as temporary:
        encode_labelled(temporary, plugin_for(path), [(spec, stored)], OTHER)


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
    labels: Labels = RESULT,
    guard: Guard = CAREFUL,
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
    is_in_place = guard.is_input(path) or (source is not None and identity(source) == identity(path))
    labels = replace(labels, model=model, kind=Kind.IN_PLACE if is_in_place else labels.kind)
    coverage = frame.alpha if alpha is None else alpha
    with guard.writing(path) as temporary:
        # Windows cannot replace a file that is open.
        with ImageFile(source) if source else nullcontext() as original:
            same_format = original if original and original.format == plugin and not view else None
            if same_format and plugin == "openexr":
                edits = edits or Edits(exr_planes(same_format, frame, denoised, alpha))
                notes = _export_layers(temporary, path, same_format, edits, labels)
            else:
                if same_format:
                    pages = _same_format(same_format, frame, denoised, coverage)
                else:
                    pages = [_converted(plugin, original, frame, denoised, coverage, view)]
                notes = _encode(temporary, plugin, pages, labels, frame)
        if check:
            check()
    return notes


def _export_layers(temporary: Path, path: Path, original: ImageFile, edits: Edits, labels: Labels) -> list[str]:
    denoised = layers_in(original, edits.planes) | denoised_layers(original.layers, original.labels)
    notes = export_exr(temporary, path, original, edits, replace(labels, layers=layer_list(denoised)))
    if leaves_light_noisy(original, denoised):
        notes.append("light passes stay noisy and no longer add up to the beauty; `denoise --passes` takes them too")
    return notes


def _encode(path: Path, plugin: str, pages: list[Page], labels: Labels, frame: Frame) -> list[str]:
    notes = []
    for spec, _ in pages:
        if text_of(spec, "tiff:ColorSpace") == "CMYK" and spec.format.size() > 1:
            for name in ("tiff:ColorSpace", "tiff:PhotometricInterpretation", "ICCProfile.*"):
                spec.erase_attribute(name)
            notes.append("CMYK can be written only in 8 bits, so the result is RGB, which keeps the depth")
    if plugin == "jpeg":
        pages[0][0].attribute("compression", "jpeg:98")
        pages[0][0].attribute("jpeg:subsampling", "4:4:4")
    encode_labelled(path, plugin, pages, labels)
    if (aspect := frame.geometry.pixel_aspect) != 1 and plugin in ("hdr", "pnm"):
        notes.append(f"the pixel aspect of {aspect:g} is lost in this format; EXR, PNG, TIFF and JPEG keep it")
    return notes


def _on_levels(color: Image, stored: oiio.TypeDesc) -> Image:
    """Dithered, if it is to be stored in 8 bits."""
    return np.divide(dithered_bytes(color), 255, dtype=np.float32) if stored.basetype == oiio.UINT8 else color


def _stored_color(frame: Frame, denoised: Image, *, srgb: bool, divide_by: Image | None) -> Image:
    """Alpha is divided out in linear light, or edges would darken. Colour at zero alpha stays as it is."""
    if divide_by is None or (divide_by == 1).all():
        if srgb == frame.encoding.srgb:
            return denoised
        return srgb_encode(denoised) if srgb else srgb_decode(denoised)
    linear = srgb_decode(denoised) if frame.encoding.srgb else denoised
    with np.errstate(over="ignore"):
        straight = np.nan_to_num(np.divide(linear, np.where(divide_by > 0, divide_by, 1)[..., None], dtype=np.float32))
    return srgb_encode(straight) if srgb else straight


def _same_format(original: ImageFile, frame: Frame, denoised: Image, alpha: Image | None) -> list[Page]:
    layer = input_layer(original, frame)
    pages = [(oiio.ImageSpec(spec), original.read_part(index)) for index, spec in enumerate(original.specs)]
    spec, pixels = pages[layer.part]
    part = original.parts[layer.part]
    srgb = frame.encoding.srgb or (spec.format.basetype == oiio.UINT8 and not frame.encoding.curve)
    color = _stored_color(frame, denoised, srgb=srgb, divide_by=alpha if part.straight_alpha else None)
    if frame.encoding.curve:
        color = frame.encoding.curve.encode(color)
    # Premultiplying on the way in erased the colour under zero alpha, so there the file's own is kept.
    hidden = frame.alpha == 0 if part.straight_alpha and frame.alpha is not None else np.False_
    for index, plane in planes_of(layer, _on_levels(color, spec.format)).items():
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
    return "uint16" if plugin == "dpx" else "float"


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
    is_straight = integer and plugin != "dpx"  # a DPX cannot say that its alpha is straight
    if view or frame.encoding.to_rec709 is not None:
        linear = _stored_color(frame, denoised, srgb=False, divide_by=alpha if is_straight else None)
        pixels = _viewed(frame, linear, view) if view else frame.encoding.in_rec709(linear)
        pixels = srgb_encode(np.clip(pixels, 0, 1)) if integer and not view else pixels
    else:
        pixels = _stored_color(frame, denoised, srgb=integer, divide_by=alpha if is_straight else None)
    pixels = _on_levels(pixels, oiio.TypeDesc(pixel_type))
    if alpha is not None:
        pixels = np.dstack([pixels, alpha])
    if integer:
        pixels = np.clip(pixels, 0, 1)

    data, display = frame.geometry.data_window, frame.geometry.display_window
    if data and display and plugin != "openexr":
        pixels = move_to_window(pixels, data, display)
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], pixel_type)
    if data and display and plugin == "openexr":
        spec.x, spec.y, spec.full_x, spec.full_y = data.x, data.y, display.x, display.y
        spec.full_width, spec.full_height = display.width, display.height
    if original:
        _copy_texts(original.specs[index], spec)
    if frame.geometry.pixel_aspect != 1:
        spec.attribute("PixelAspectRatio", frame.geometry.pixel_aspect)
    if frame.origin.fps and plugin == "openexr":
        spec.attribute("FramesPerSecond", oiio.TypeRational, frame.origin.fps.as_integer_ratio())
    elif frame.origin.fps and plugin == "dpx":
        spec.attribute("dpx:FrameRate", float(frame.origin.fps))
    if integer:
        spec.attribute("oiio:UnassociatedAlpha", int(is_straight and alpha is not None))
        if not view or "srgb" in view.display.casefold():
            spec.set_colorspace("sRGB")
    return spec, pixels


def _viewed(frame: Frame, linear: Image, view: ViewTransform) -> Image:
    linear = frame.encoding.in_rec709(linear) if view.takes_rec709 or frame.encoding.srgb else linear
    return view(srgb_encode(linear), srgb=True) if frame.encoding.srgb else view(linear)


def displayed(frame: Frame, denoised: Image, view: ViewTransform) -> Image:
    """The display window as the viewer shows it, over black."""
    pixels = _viewed(frame, srgb_decode(denoised) if frame.encoding.srgb else denoised, view)
    data, display = frame.geometry.data_window, frame.geometry.display_window
    return move_to_window(pixels, data, display) if data and display else pixels


def _copy_texts(source: oiio.ImageSpec, target: oiio.ImageSpec) -> None:
    for attribute in source.extra_attribs:
        name = name_of(attribute)
        is_plain = attribute.type == oiio.TypeString or name == "Orientation"
        if is_plain and ":" not in name and name not in _STORAGE_KEYS:
            target.extra_attribs.add_or_replace(attribute)


def takes_a_view(output: Path) -> bool:
    return plugin_for(output) in ("png", "tiff", "jpeg")


def keeps_layers(source: Path, output: Path) -> bool:
    return source.suffix.lower() == output.suffix.lower() == ".exr"


def holds_negatives(output: Path) -> bool:
    return plugin_for(output) in ("openexr", "pnm", "tiff")
