"""Reads a frame's motion vectors as the renderer stored them. vector_conventions.py settles what they mean."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...gpu.transfer import Image
from ..frame import Frame, Rect
from ..images.aovs.names import CYCLES_MOTION
from ..images.assembly import move_to_window
from ..images.errors import ImageError, MissingLayerError
from ..images.formats.image_file import ImageFile
from ..images.formats.layers import Layer
from .vector_conventions import Vectors

_NAME = re.compile(
    r"(.*motion)?vectors?|motion(back|fore|backward|forward|vec)?|(vray)?velocity|mv|(optical)?flow|forward|backward"
)
# Mitsuba writes two unnamed channels as Y and A.
_COMPONENTS = ("x y z w", "r g b a", "red green blue alpha", "x y", "r g", "red green", "u v", "y a")


@dataclass(frozen=True)
class _Group:
    name: str
    part: int
    channels: tuple[int, ...]

    @property
    def view(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def label(self) -> str:
        return self.name.rpartition(".")[2]


def read_vectors(frame: Frame, choice: str | None = None) -> Vectors | None:
    """`choice` is a layer of the frame's file, or another file. Without one, a layer is found by its name."""
    if frame.origin.path is None:
        return None
    with ImageFile(frame.origin.path) as image:
        own = next((layer for layer in image.layers if layer.name == frame.origin.roles.get("color")), image.layers[0])
        groups = _of_view(_named(_groups(image), choice), image, own)
        if groups:
            return _read(image, groups, frame, " and ".join(repr(group.name) for group in groups))
        if choice is None:
            return None
        if not os.path.isfile(choice):  # noqa: PTH113  (Path.is_file raises on a name that is too long)
            names = ", ".join(repr(group.name) for group in _groups(image))
            raise MissingLayerError(f"{choice!r} is not a file, or a layer of {image.name}: it has {names}", "motion")
    with ImageFile(Path(choice)) as image:
        groups = _named(_groups(image), None) or _groups(image)
        if not groups or (len(groups) > 1 and not _named(groups, None)):
            raise ImageError(f"{choice} holds no layer that could be the motion: that needs two to four channels")
        return _read(image, groups, frame, image.name)


def _groups(image: ImageFile) -> list[_Group]:
    groups = []
    for index, part in enumerate(image.parts):
        members: dict[str, dict[str, int]] = {}
        for position, channel in enumerate(part.channels):
            prefix, _, component = channel.rpartition(".")
            members.setdefault(prefix, {})[component.casefold()] = position
        for prefix, found in members.items():
            if order := next((names for names in map(str.split, _COMPONENTS) if found.keys() >= set(names)), None):
                groups.append(_Group(prefix or part.name or "RGB", index, tuple(found[name] for name in order)))
    return groups


def _named(groups: list[_Group], choice: str | None) -> list[_Group]:
    if choice is None:
        return [group for group in groups if _NAME.fullmatch(re.sub(r"[ _-]", "", group.label.casefold()))]
    return [group for group in groups if choice.casefold() in (group.name.casefold(), group.label.casefold())]


def _of_view(groups: list[_Group], image: ImageFile, color: Layer) -> list[_Group]:
    """Those of the colour's own view layer and eye, if it has any."""
    eye, view = image.parts[color.part].eye, color.name.rpartition(".")[0]
    groups = [group for group in groups if image.parts[group.part].eye == eye] or groups
    view = view if any(group.view == view for group in groups) else next((group.view for group in groups), "")
    return [group for group in groups if group.view == view]


def _read(image: ImageFile, groups: list[_Group], frame: Frame, name: str) -> Vectors:
    layers = [Layer(group.name, "", "", "XYZ", group.part, group.channels) for group in groups]
    want = frame.geometry.data_window or Rect(0, 0, frame.width, frame.height)
    fields = []
    for layer, pixels in zip(layers, image.read(layers), strict=True):
        part = image.parts[layer.part]
        if part.display_window == (frame.geometry.display_window or want):
            pixels = move_to_window(pixels, part.data_window, want)
        if pixels.shape[:2] != (frame.height, frame.width):
            sizes = f"{pixels.shape[1]}x{pixels.shape[0]}, but the colour is {frame.width}x{frame.height}"
            raise ImageError(f"{frame.name}: the motion {name} is {sizes}; give one of the same size, or --motion flow")
        fields.append(np.ascontiguousarray(pixels[..., :2]))
        if pixels.shape[2] == 4 and not _is_blue_and_alpha(pixels[::4, ::4, 2:]):
            fields.append(np.ascontiguousarray(pixels[..., 2:]))
    whole = frame.geometry.display_window or want
    like_cycles = groups[0].label.casefold() == CYCLES_MOTION and len(fields) == 2
    return Vectors(name, tuple(fields), (whole.width, whole.height), like_cycles)


def _is_blue_and_alpha(pair: Image) -> bool:
    """Two components saved as RGBA."""
    return bool(not pair[..., 0].any() and pair[..., 1].min() >= 0 and pair[..., 1].max() == 1)
