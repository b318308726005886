"""Reads each frame of a batch in the light of its sequence: the layers it should have, and a shared exposure."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..denoising import Recipe, measure_exposure
from ..frame import Frame
from ..images.diagnosis import mean_brightness
from ..images.errors import ImageError, MissingLayerError
from ..images.frame_files import FrameFile
from ..images.reader import ReadOptions, read_frame

_GUIDES = ("albedo", "normal")
_MOST_WITNESSES = 3


@dataclass(frozen=True)
class Loaded:
    frames: list[Frame]  # the beauty first, then the further layers
    scales: list[float | None]
    flags: list[str]  # what this frame lacks that its sequence has
    brightness: float


class Loader:
    """Used from one thread. Keeps a few names and numbers for each sequence, and no pixels."""

    def __init__(self, options: ReadOptions, recipe: Recipe) -> None:
        self.items: Sequence[FrameFile] = ()  # the whole batch, so that every shard judges alike
        self._options = options
        self._recipe = recipe
        self._guides_seen: dict[str, set[str]] = {}
        self._names_seen: set[tuple[str, str, str | None]] = set()  # sequence, role, layer option
        self._scales: dict[tuple[str, str | None], float] = {}

    def load(self, item: FrameFile) -> Loaded:
        flags: list[str] = []
        frames: list[Frame] = []
        scales = []
        for layer in (self._options.color, *self._recipe.layers):
            try:
                frame = self._read_with_what_it_has(item, layer)
            except MissingLayerError as error:
                if not frames or not self._others_have(item, error.role, layer):
                    raise
                flags.append(f"has no layer {layer!r}, unlike other frames of its sequence")
                continue
            if all(frame.origins["color"] != other.origins["color"] for other in frames):
                frames.append(frame)
                scales.append(self._scale(item, layer, frame))

        has = set(_GUIDES) & set(frames[0].origins)
        if item.sequence not in self._guides_seen:
            self._guides_seen[item.sequence] = has | (self._guides_of_next(item) if len(has) < 2 else set())
        self._guides_seen[item.sequence] |= has
        for role in sorted(self._guides_seen[item.sequence] - has):
            flags.append(f"has no {role}, unlike other frames of its sequence; denoised without it")
        return Loaded(frames, scales, flags, mean_brightness(frames[0]))

    def _read(self, item: FrameFile, options: ReadOptions) -> Frame:
        return read_frame(item.path, item.options(options), item.companions)

    def _read_with_what_it_has(self, item: FrameFile, layer: str | None) -> Frame:
        """A named guide that other frames have is a gap in this one. One that none has is a wrong name."""
        options = replace(self._options, color=layer)
        while True:
            try:
                frame = self._read(item, options)
            except MissingLayerError as error:
                if error.role == "color" or not self._others_have(item, error.role, layer):
                    raise
                self._guides_seen.setdefault(item.sequence, set()).add(error.role)
                options = replace(options, albedo="none") if error.role == "albedo" else replace(options, normal="none")
            else:
                self._names_seen |= {(item.sequence, role, layer) for role in frame.origins}
                return frame

    def _others(self, item: FrameFile) -> list[FrameFile]:
        return [other for other in self.items if other.sequence == item.sequence and other != item]

    def _others_have(self, item: FrameFile, role: str, layer: str | None) -> bool:
        if (item.sequence, role, layer) in self._names_seen:
            return True
        for other in self._others(item)[:_MOST_WITNESSES]:
            with suppress(ImageError):
                self._read(other, replace(self._options, color=layer))
                return True
        return False

    def _guides_of_next(self, item: FrameFile) -> set[str]:
        """So that the first frame read is flagged too, if it is the odd one."""
        for other in self._others(item)[:_MOST_WITNESSES]:
            with suppress(ImageError):
                return set(_GUIDES) & set(self._read(other, self._options).origins)
        return set()

    def _scale(self, item: FrameFile, layer: str | None, frame: Frame) -> float | None:
        """From the sequence's first sound frame, whatever the range, the shard or what is already done."""
        if not self._recipe.lock_exposure:
            return self._recipe.exposure_scale
        key = item.sequence, layer
        if key not in self._scales:
            color_alone = replace(self._options, color=layer, albedo="none", normal="none")
            for other in sorted([item, *self._others(item)], key=lambda other: other.number or 0):
                with suppress(ImageError):
                    if scale := measure_exposure(frame if other == item else self._read(other, color_alone)):
                        self._scales[key] = scale
                        break
        return self._scales.get(key)
