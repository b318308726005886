"""The one way in for image files, shared by the viewer and the command line."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...gpu.notices import Notice
from ...gpu.transfer import Image
from ..frame import RENDERER, ColorKind, Frame, FrameNotice
from .aovs import roles
from .aovs.passes import PassKind
from .aovs.sidecars import matte_key, sidecar_finder
from .assembly import assemble, move_to_window, pass_frame, picture
from .diagnosis.checks import diagnose
from .formats.image_file import ImageFile
from .formats.layers import Layer, as_three_channels
from .options import AUTOMATIC, ReadOptions

ONLY_DATA = "it holds only mattes or other data, which are not denoised; --color names a layer to denoise all the same"
_HELD_BYTES = 300 << 20

_log = logging.getLogger(__name__)


def read_frame(
    path: Path, options: ReadOptions = AUTOMATIC, companions: Sequence[Path] = (), beside: Sequence[Path] | None = None
) -> Frame:
    """The colour and its guides, diagnosed. Guides come from the file, its companions, then the files beside it.

    `beside` is this file's entry in `sidecar_files`, and saves listing its folder again.
    """
    _log.debug("reading %s with %s", path, options)
    find_sidecar = sidecar_finder(path, companions, beside)
    with ImageFile(path) as image:
        image.check_complete()
        frame = assemble(image, options, find_sidecar).with_origin(path=path, denoised_with=image.denoised_with)
        if options.color is None and _holds_only_data(image):
            notices = (Notice(FrameNotice.COLOR_CHOICE, ONLY_DATA),)
            return replace(frame, kind=ColorKind.DATA).with_diagnosis(notices=notices)
        frame = frame.with_origin(denoised_layers=roles.denoised_layers(image.layers, image.labels))
        if options.color is None or options.is_color_found:
            frame = _with_renderers_result(image, frame)
    return diagnose(frame, signed=options.signed)


def _with_renderers_result(image: ImageFile, frame: Frame) -> Frame:
    """Cycles denoises with guides that it saves only on request. Without them, nothing could do as well."""
    noisy = roles.choose_color(image.name, image.layers, frame.origin.roles["color"])
    stored, stand_in = (
        roles.export_target(image.layers, noisy),
        roles.named_for(image.layers, noisy.view, "second_albedo"),
    )
    in_use = frame.origin.roles.get("albedo") not in (None, stand_in and stand_in.name)
    has_albedo = in_use or roles.named_for(image.layers, noisy.view, "albedo")
    if stored == noisy or has_albedo or RENDERER not in (image.denoised_with or RENDERER):
        return frame
    text = (
        f"{stored.name!r} is kept: the renderer denoised it with guides that the file lacks. "
        f"Tick Denoising Data among Blender's passes to save them, or pass --color {noisy.name!r}"
    )
    still_true = FrameNotice.OTHER_EYES, FrameNotice.OTHER_VIEW_LAYERS
    others = [notice for notice in frame.diagnosis.notices if notice.kind in still_true]
    own = Notice(FrameNotice.COLOR_CHOICE, text)
    kept = frame.with_arrays(denoised=next(read_in_turn(image, noisy, [stored])))
    return kept.with_origin(denoised_with=RENDERER).with_diagnosis(notices=(own, *others))


def _holds_only_data(image: ImageFile) -> bool:
    """A Cryptomatte in a file of its own may use the bare channels, and then only the file's name tells."""
    color = roles.choose_color(image.name, image.layers, None)
    is_bare = color.label in ("rgb", "rgba") and not roles.named_for(image.layers, color.view, "albedo", "normal")
    return roles.is_matte_or_geometry(image.layers, color) or (is_bare and matte_key(image.path) is not None)


def read_pass(path: Path, beauty: Frame, layer: str) -> tuple[Frame, PassKind]:
    """Any of the beauty's `origin.layers` as stored, in the beauty's data window."""
    with ImageFile(path) as image:
        return pass_frame(image, beauty, layer)


def read_in_turn(image: ImageFile, beauty: Layer, layers: Sequence[Layer]) -> Iterator[Image]:
    """Each layer in the beauty's data window. A part is decoded once for as many layers as are worth holding."""
    window = image.parts[beauty.part].data_window
    together = max(_HELD_BYTES // (12 * window.width * window.height), 1)
    for start in range(0, len(layers), together):
        pixels = image.read(chosen := layers[start : start + together])
        for layer in chosen:
            yield move_to_window(as_three_channels(pixels.pop(0)), image.parts[layer.part].data_window, window)


def read_picture(path: Path) -> Frame:
    """The beauty layer alone, such as a reference or a result: `Combined` rather than `Noisy Image`."""
    with ImageFile(path) as image:
        return picture(image).with_origin(denoised_with=image.denoised_with)
