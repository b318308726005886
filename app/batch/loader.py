"""Reads each frame of a batch in the light of its sequence: the layers it should have, and a shared exposure."""

import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from ..denoising.denoise import measure_exposure
from ..denoising.recipe import Recipe
from ..frame import GUIDES, Frame, FrameNotice
from ..images.aovs import roles
from ..images.aovs.missing_guides import with_what_it_has
from ..images.aovs.passes import passes_of
from ..images.diagnosis.checks import mean_brightness
from ..images.errors import ImageError, MissingLayerError, OnlyDataError
from ..images.formats.image_file import ImageFile
from ..images.formats.labels import read_labels
from ..images.formats.layers import Layer
from ..images.options import ReadOptions
from ..images.reader import ONLY_DATA, read_frame
from ..images.sequences.frame_files import FrameFile
from ..images.sequences.watching import Stamp, stamp_of
from ..temporal.shots import Shots
from ..temporal.vector_conventions import Vectors
from ..temporal.vectors import read_vectors

_MOST_WITNESSES = 3


@dataclass(frozen=True)
class Loaded:
    frames: list[Frame]  # the beauty first, then those of other eyes and view layers
    scales: list[float | None]
    layers: list[Layer]  # those that --layer names
    flags: list[str]  # what this frame lacks that its sequence has
    brightness: float
    stamp: Stamp  # of its files, before they were read


@dataclass(frozen=True)
class _Exposure:
    path: Path
    stamp: Stamp
    layer: str = ""
    scale: float | None = None  # None for a frame that is black or unreadable


class Loader:
    """Keeps a few names and numbers for each sequence, and no pixels."""

    def __init__(self, options: ReadOptions, recipe: Recipe) -> None:
        self.shots = Shots((), options)  # the whole batch, so that every shard judges alike
        self._options, self._recipe = options, recipe
        self._has: dict[tuple[str, str], bool] = {}  # by sequence and guide
        self._exposures: dict[tuple[Path, str | None], _Exposure] = {}  # by file and the layer asked for
        self._scale_lock = threading.Lock()

    def inputs(self, item: FrameFile) -> tuple[Path, ...]:
        """Every file that the frame's own result depends on."""
        locked = self._locked_exposure(item, self._options.color)
        return (*self.shots.inputs(item), locked.path) if locked else self.shots.inputs(item)

    def stamp(self, item: FrameFile) -> Stamp:
        """It goes by a locked exposure's value, which outlasts denoising its file in place."""
        locked = self._locked_exposure(item, self._options.color)
        return (*stamp_of(self.shots.inputs(item)), (repr(locked and locked.scale), 0, 0, 0))

    def load(self, item: FrameFile, *, keeps_layers: bool) -> Loaded:
        """Without `keeps_layers`, the output has room for one beauty only."""
        stamp, flags = self.stamp(item), list[str]()
        beauty = with_what_it_has(partial(self._read, item), self._options, partial(self._others_have, item))
        if beauty.is_data:
            raise OnlyDataError(f"{item.path}: {ONLY_DATA}")
        self._has |= {(item.sequence, role): True for role in GUIDES if role in beauty.origin.roles}
        has_more = len(beauty.origin.layers) > 1 or self._recipe.layers
        more, named = self._further_layers(item, beauty, flags) if has_more else ([], [])
        if not keeps_layers:
            flags += [f"{layer.name!r}, another eye, is left out: only EXR holds both" for layer in more]
            more = []
        # A guide that the user named belongs to the first beauty.
        found = {role: "none" if getattr(self._options, role) == "none" else None for role in GUIDES}
        options = replace(
            self._options, albedo=found["albedo"], normal=found["normal"], is_color_found=not self._options.color
        )
        frames = [beauty, *(self._read(item, replace(options, color=layer.name)) for layer in more)]
        if self._recipe.passes and beauty.origin.denoised_layers:
            frames = [self._matching_its_passes(item, frame) for frame in frames]
        outdated = [FrameNotice.OTHER_EYES, *[FrameNotice.OTHER_VIEW_LAYERS] * self._recipe.passes]
        notices = tuple(notice for notice in frames[0].diagnosis.notices if notice.kind not in outdated)
        frames[0] = frames[0].with_diagnosis(notices=notices)
        scales = [self.scale(item, frame) for frame in frames]
        return Loaded(frames, scales, named, flags, mean_brightness(beauty), stamp)

    def vectors(self, item: FrameFile, frame: Frame, choice: str | None) -> Vectors | None:
        """A frame that lacks the vectors which others have is blended without them."""
        try:
            return read_vectors(frame, item.filled(choice))
        except MissingLayerError:
            for other in self._witnesses(item):
                with suppress(ImageError):
                    read_vectors(frame.with_origin(path=other.path), other.filled(choice))
                    return None
            raise

    def _further_layers(self, item: FrameFile, beauty: Frame, flags: list[str]) -> tuple[list[Layer], list[Layer]]:
        """The other beauties to denoise, and the other layers that were asked for by name."""
        with ImageFile(item.path) as image:
            layers = image.layers
        own, named = roles.choose_color(beauty.name, layers, beauty.origin.roles["color"]), []
        for wanted in self._recipe.layers:
            try:
                layer = roles.lookup(layers, wanted, own.view) or roles.choose_color(beauty.name, layers, wanted)
                named += [layer, *roles.other_eyes(layers, layer)]
            except MissingLayerError:
                if not any(self._has_layer(other, wanted) for other in self._witnesses(item)):
                    raise
                flags.append(f"has no layer {wanted!r}, unlike other frames of its sequence")
        # Naming one eye asks for that eye alone.
        is_one_eye = self._options.color is not None and own.eye and own.eye in self._options.color.split(".")
        beauties = roles.beauties(layers)
        more = [] if is_one_eye else roles.other_eyes(layers, own)
        more += [layer for layer in beauties if (self._recipe.passes and not self._options.color) or layer in named]
        # A named layer of a view layer whose beauty is not wanted is denoised as a picture of its own.
        views = {layer.view for layer in (own, *more)}
        more += [layer for layer in named if layer.view not in views]
        targets = {roles.export_target(layers, layer) for layer in (own, *more)}
        named = [layer for layer in dict.fromkeys(named) if layer not in (own, *more, *targets)]
        return [layer for layer in dict.fromkeys(more) if layer != own], named

    def _matching_its_passes(self, item: FrameFile, frame: Frame) -> Frame:
        """Passes that are denoised add up to the stored beauty, so its noisy copy is not taken up again."""
        with ImageFile(item.path) as image:
            color = roles.choose_color(image.name, image.layers, frame.origin.roles["color"])
            stored, passes = roles.export_target(image.layers, color), passes_of(image.layers, color)
        if stored != color and any(layer.name in frame.origin.denoised_layers for layer in passes):
            return self._read(item, replace(self._options, color=stored.name))
        return frame

    def _read(self, item: FrameFile, options: ReadOptions) -> Frame:
        return read_frame(item.path, item.options(options), item.companions, self.shots.beside(item))

    def _witnesses(self, item: FrameFile) -> list[FrameFile]:
        return list(islice((other for other in self.shots.shot_of(item) if other != item), _MOST_WITNESSES))

    @staticmethod
    def _has_layer(item: FrameFile, name: str) -> bool:
        with suppress(ImageError), ImageFile(item.path) as image:
            return bool(roles.choose_color(image.name, image.layers, name))
        return False

    def _others_have(self, item: FrameFile, role: str) -> bool:
        """Looks ahead, so that the first frame read is flagged too, if it is the odd one."""
        key = item.sequence, role
        if key not in self._has:
            for other in self._witnesses(item):
                with suppress(ImageError):
                    origins = with_what_it_has(partial(self._read, other), self._options).origin.roles
                    self._has |= {(item.sequence, each): True for each in GUIDES if each in origins}
                    if role in origins or getattr(self._options, role) is None:
                        break
            self._has.setdefault(key, False)
        return self._has[key]

    def scale(self, item: FrameFile, frame: Frame) -> float | None:
        """From the sequence's first sound frame, whatever the range, the shard or what is already done."""
        if not self._recipe.lock_exposure:
            return self._recipe.exposure_scale
        # The light that is in no pass has no layer to measure, and takes the beauty's.
        name = frame.origin.roles["color"]
        locked = self._locked_exposure(item, name if name in frame.origin.layers else self._options.color)
        return locked.scale if locked else None

    def scales_from(self, path: Path) -> dict[str, float]:
        """The exposures that were locked to this file, by layer."""
        with self._scale_lock:
            return {each.layer: each.scale for each in self._exposures.values() if each.path == path and each.scale}

    def _locked_exposure(self, item: FrameFile, layer: str | None) -> _Exposure | None:
        with self._scale_lock:
            for other in self.shots.shot_of(item) if self._recipe.lock_exposure else ():
                known, stamp = self._exposures.get((other.path, layer)), stamp_of([other.path])
                if known is None or known.stamp != stamp:
                    known = self._exposures[other.path, layer] = self._measured(other, layer, stamp, known)
                if known.scale:
                    return known
        return None

    def _measured(self, item: FrameFile, layer: str | None, stamp: Stamp, before: _Exposure | None) -> _Exposure:
        """A frame that was denoised in place keeps the exposure that it had when it was noisy."""
        try:
            frame = self._read(item, replace(self._options, color=layer, albedo="none", normal="none"))
        except ImageError:
            return _Exposure(item.path, stamp)
        name, kept = frame.origin.roles["color"], None
        if frame.is_denoised and (labels := read_labels(item.path)):
            kept = labels.scale_of(name) or (before.scale if before else None)
        return _Exposure(item.path, stamp, name, kept or measure_exposure(frame))
