"""Makes a frame out of a layered image and any guide files."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...gpu.notices import Notice
from ...gpu.transfer import Image, srgb_decode, srgb_encode
from ..frame import ColorEncoding, Diagnosis, Frame, FrameNotice, Geometry, Origin, Rect
from ..picture import pictures
from .aovs import roles
from .aovs.names import NEVER_GUESSED
from .aovs.passes import PassKind, guided_as, kind_of
from .aovs.sidecars import Sidecar
from .diagnosis.guides import has_unit_length, is_clipped, is_unsigned
from .errors import ImageError
from .formats.layers import Layer, Layered, Part, as_three_channels
from .options import ReadOptions


@dataclass(frozen=True)
class _Guide:
    origin: str
    pixels: Image
    part: Part


def assemble(
    image: Layered, options: ReadOptions, find_sidecar: Callable[[str], Sidecar | None] = lambda role: None
) -> Frame:
    """The frame, not yet diagnosed. `find_sidecar` is asked, by role, only for a guide that the image itself lacks."""
    color = roles.choose_color(image.name, image.layers, options.color)
    part = image.parts[color.part]
    notices = _color_notices(image, color) if options.color is None else []
    warnings: list[str] = []

    choices: dict[str, Layer | Sidecar] = {}
    for role, wanted in (("albedo", options.albedo), ("normal", options.normal)):
        if wanted is None:
            choice = _find_guide(image, color, role, find_sidecar, notices)
        else:
            choice = _named_guide(image, color, role, wanted)
        if choice:
            choices[role] = choice

    inside = {role: choice for role, choice in choices.items() if isinstance(choice, Layer)}
    frame, pixels = _read_color(image, color, options.transfer, list(inside.values()))
    guides = {
        role: _Guide(layer.name, values, image.parts[layer.part])
        for (role, layer), values in zip(inside.items(), pixels, strict=True)
    }

    arrays, origins = {}, {"color": color.name}
    for role, choice in choices.items():
        guide = guides[role] if isinstance(choice, Layer) else _read_guide_file(choice.path, role)
        values = as_three_channels(guide.pixels)
        remap = role == "normal" and (not is_clipped(values) if guide.part.integer else is_unsigned(values))
        placed = _placed(values * 2 - 1 if remap else values, guide.part, part)
        if placed is None:
            sizes = f"{guide.origin} is {_size(guide.part)}, but the colour is {_size(part)}"
            if isinstance(choice, Sidecar) and choice.shared:
                warnings.append(f"{sizes}; not used as the {role}")
                continue
            raise ImageError(f"{image.name}: the {role} {sizes}; give one of the same size, or --{role} none")
        if remap:
            text = "the normals are stored as n/2 + 1/2, and were remapped to [-1, 1]"
            notices.append(Notice(FrameNotice.NORMAL_ENCODING, text))
        elif role == "normal" and guide.part.integer:
            text = f"{guide.origin} holds normals with their negative half cut off; they are used as stored"
            notices.append(Notice(FrameNotice.NORMAL_ENCODING, text))
        if guide.part.lossy == "jpeg":
            warnings.append(f"the {role} {guide.origin} is a JPEG, which is lossy; render it to EXR or PNG")
        arrays[role], origins[role] = placed, guide.origin

    frame = frame.with_arrays(**arrays).with_origin(roles={**origins, **frame.origin.roles})
    frame = frame.with_warnings(*warnings).with_diagnosis(notices=tuple(notices))
    wraps = part.wraps if options.wrap is None else options.wrap.removeprefix("none")
    frame = replace(frame, geometry=replace(frame.geometry, wraps=wraps))
    return frame if options.albedo else guided_as(frame, kind_of(image.layers, color))


def picture(image: Layered) -> Frame:
    """The beauty layer alone, undiagnosed."""
    return _read_color(image, roles.choose_color(image.name, image.layers, None, noisy=False), None, [])[0]


def pass_frame(image: Layered, beauty: Frame, name: str) -> tuple[Frame, PassKind]:
    """`beauty` with that layer as its colour, and the guides of the layer's own view layer."""
    layer, own = (roles.choose_color(image.name, image.layers, each) for each in (name, beauty.origin.roles["color"]))
    kind, have, want = kind_of(image.layers, layer), *(image.parts[each.part].data_window for each in (layer, own))
    is_foreign = layer.view != own.view and roles.named_for(image.layers, layer.view, "noisy", "color")
    if is_foreign and kind not in (PassKind.DATA, PassKind.GUIDE):
        other = assemble(image, ReadOptions(color=layer.name))
        arrays = {role: other.array(role) for role in ("color", "albedo", "normal", "alpha")}
    else:
        arrays = {"color": as_three_channels(image.read([layer])[0])}
    moved = {role: None if pixels is None else move_to_window(pixels, have, want) for role, pixels in arrays.items()}
    frame = beauty.with_arrays(denoised=None, **moved).with_roles(color=layer.name)
    return frame, PassKind.LIGHT if is_foreign and kind is PassKind.BEAUTY else kind


def _color_notices(image: Layered, color: Layer) -> list[Notice]:
    notices = []
    if (target := roles.export_target(image.layers, color)) != color:
        text = f"{target.name!r} is already denoised, so {color.name!r} is the input"
        notices.append(Notice(FrameNotice.COLOR_CHOICE, text))
    eyes = roles.other_eyes(image.layers, color)
    if others := [repr(layer.name) for layer in roles.beauties(image.layers) if layer not in (color, *eyes)]:
        text = f"other view layers hold {', '.join(others)}; --color chooses one"
        notices.append(Notice(FrameNotice.OTHER_VIEW_LAYERS, text))
    if names := ", ".join(repr(eye.name) for eye in eyes):
        text = f"this is one eye of a stereo pair, beside {names}; --color chooses one"
        notices.append(Notice(FrameNotice.OTHER_EYES, text))
    return notices


def _named_guide(image: Layered, color: Layer, role: str, wanted: str) -> Layer | Sidecar | None:
    if wanted.casefold() == "none":
        return None
    if layer := roles.lookup(image.layers, wanted, color.view):
        return layer
    if os.path.isfile(wanted):  # noqa: PTH113  (Path.is_file raises on a name that is too long)
        return Sidecar(Path(wanted))
    raise roles.no_such_layer(image.name, image.layers, wanted, role)


def _find_guide(
    image: Layered, color: Layer, role: str, find_sidecar: Callable[[str], Sidecar | None], notices: list[Notice]
) -> Layer | Sidecar | None:
    others = [layer for layer in image.layers if layer != color]
    view = roles.guide_view(image.layers, color)
    if named := roles.named_for(others, view, role):
        return named
    if role == "normal":
        return _unit_vectors(image, [layer for layer in others if layer.view == view], notices) or find_sidecar(role)
    if sidecar := find_sidecar(role):
        return sidecar
    if second := roles.named_for(others, view, "second_albedo"):
        text = f"{second.name!r} stands in for the albedo; a denoising albedo pass does better on glass and metal"
        notices.append(Notice(FrameNotice.GUIDE_CHOICE, text))
    return second


def _unit_vectors(image: Layered, layers: list[Layer], notices: list[Notice]) -> Layer | None:
    vectors = [layer for layer in layers if layer.kind == "XYZ" and layer.label not in NEVER_GUESSED]
    units = [layer for layer, pixels in zip(vectors, image.read(vectors), strict=True) if has_unit_length(pixels)]
    if len(units) == 1:
        text = f"{units[0].name!r} is taken as the normal, being the one XYZ layer of unit length"
        notices.append(Notice(FrameNotice.GUIDE_CHOICE, text))
        return units[0]
    if units:
        text = f"{' and '.join(repr(unit.name) for unit in units)} could each be the normal; --normal chooses"
        notices.append(Notice(FrameNotice.GUIDE_CHOICE, text))
    return None


def _read_guide_file(path: Path, role: str) -> _Guide:
    from .formats.image_file import ImageFile  # channels from the network need no OpenImageIO until now

    with ImageFile(path) as image:
        first = roles.choose_color(image.name, image.layers, None)
        named = roles.named_for(image.layers, first.view, role)
        layer = named or _find_guide(image, first, role, lambda role: None, [])
        if not isinstance(layer, Layer):
            if sum(other.kind != "grey" for other in image.layers) > 1:
                names = ", ".join(repr(other.name) for other in image.layers)
                raise ImageError(f"{path} has several layers, and none is named as the {role}: {names}")
            layer = first
        return _Guide(path.name, image.read([layer])[0], image.parts[layer.part])


def _read_color(image: Layered, color: Layer, transfer: str | None, more: list[Layer]) -> tuple[Frame, list[Image]]:
    """A frame without guides, and the pixels of `more` layers, decoded in the same pass."""
    part = image.parts[color.part]
    alpha_layer = color.alpha_layer(image.parts) or _loose_alpha(image, color)
    twin = None if alpha_layer else _possible_twin(image, color)
    wanted = list(filter(None, [color, alpha_layer, twin, twin and twin.alpha_layer(image.parts), *more]))
    pixels = dict(zip(wanted, image.read(wanted), strict=True))
    if twin and np.array_equal(pixels[twin], pixels[color], equal_nan=True):
        alpha_layer = twin.alpha_layer(image.parts)

    curve, transfer = None if transfer else part.tags.curve, transfer or part.transfer
    values = as_three_channels(curve.decode(pixels[color]) if curve else pixels[color])
    alpha = _placed(pixels[alpha_layer], image.parts[alpha_layer.part], part) if alpha_layer else None
    if alpha is not None and part.straight_alpha and (alpha != 1).any():
        covered = srgb_encode(srgb_decode(values) * alpha) if transfer == "srgb" else values * alpha
        values = np.where(alpha == 1, values, covered)
    plain = part.data_window == part.display_window == Rect(0, 0, values.shape[1], values.shape[0])
    windows = (None, None) if plain else (part.data_window, part.display_window)
    origins = {"color": color.name} | ({"alpha": alpha_layer.name} if alpha_layer and alpha is not None else {})
    warnings = (f"{part.tags.problem}, so its colours are taken as sRGB's",) if part.tags.problem else ()
    frame = Frame(
        image.name,
        pictures(color=values, alpha=None if alpha is None else alpha[..., 0]),
        encoding=ColorEncoding(transfer == "hdr", transfer == "srgb", part.tags.to_rec709, curve),
        geometry=Geometry(windows[0], windows[1], part.pixel_aspect),
        origin=Origin(origins, tuple(layer.name for layer in image.layers), fps=part.fps, lossy=part.lossy),
        diagnosis=Diagnosis(warnings),
    )
    return frame, [pixels[layer] for layer in more]


def _loose_alpha(image: Layered, color: Layer) -> Layer | None:
    """RenderMan's `a` stands apart from its `Ci`."""
    named = (layer for layer in image.layers if layer.kind == "grey" and layer.label in ("a", "alpha"))
    return next((layer for layer in named if layer.view == color.view and layer != color), None)


def _possible_twin(image: Layered, color: Layer) -> Layer | None:
    """Mitsuba repeats the bare colour under the integrator's name, and only that copy has the alpha."""
    with_alpha = [
        layer for layer in image.layers if layer.alpha is not None and (layer.kind, layer.part) == ("RGB", color.part)
    ]
    return with_alpha[0] if len(with_alpha) == 1 and color.label == "rgb" else None


def _size(part: Part) -> str:
    return f"{part.data_window.width}x{part.data_window.height}"


def _placed(pixels: Image, source: Part, target: Part) -> Image | None:
    """The pixels in the target's data window, or None if the two are not the same picture."""
    have, want = source.data_window, target.data_window
    if source.display_window == target.display_window:
        return move_to_window(pixels, have, want)
    return pixels if (have.width, have.height) == (want.width, want.height) else None


def move_to_window(pixels: Image, have: Rect, want: Rect) -> Image:
    """Crops, and pads with zeros."""
    if have == want:
        return pixels
    moved = np.zeros((want.height, want.width, *pixels.shape[2:]), pixels.dtype)
    left, right = max(have.x, want.x), min(have.x + have.width, want.x + want.width)
    top, bottom = max(have.y, want.y), min(have.y + have.height, want.y + want.height)
    if left < right and top < bottom:
        inside = pixels[top - have.y : bottom - have.y, left - have.x : right - have.x]
        moved[top - want.y : bottom - want.y, left - want.x : right - want.x] = inside
    return moved
