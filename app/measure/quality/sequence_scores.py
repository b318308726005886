"""Scores pairs of files one after another, keeping only their figures."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np
import OpenImageIO as oiio

from ....gpu.transfer import Image
from ....weights.errors import GrainlessError
from ...frame import Frame
from ...images.formats.encoder import encode_labelled
from ...images.formats.labels import OTHER
from ...images.formats.overwriting import Guard
from ...images.formats.view_transforms import PICTURE_SUFFIXES, to_bytes
from ...images.reader import read_picture
from ...images.writer import plugin_for, write_pixels
from .metrics import Scores, compare_frames, decibels, mean_square
from .pairs import FramePair

MEASURES = ("psnr", "flip", "hdr_flip", "rel_mse")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    name: str
    number: int | None
    psnr: float | None
    flip: float | None
    hdr_flip: float | None
    rel_mse: float
    identical: bool
    width: int
    height: int
    layer: str | None
    reference_layer: str | None
    flicker: float | None  # the mean square of the change in its error since the frame before

    @property
    def tpsnr(self) -> float | None:
        return None if self.flicker is None else decibels(self.flicker)


def score_pairs(pairs: Sequence[FramePair], map_paths: Sequence[Path | None], guard: Guard) -> list[Row]:
    for path in filter(None, map_paths):
        plugin_for(path)
    guard.check(*filter(None, map_paths))
    rows: list[Row] = []
    last_error: Image | None = None
    for pair, map_path in zip(pairs, map_paths, strict=True):
        pictures = read_picture(pair.image), read_picture(pair.reference)
        try:
            scores = compare_frames(*pictures)
        except GrainlessError as error:
            raise GrainlessError(f"{pair.image.name}: {error}") from None
        _warn_of(pictures, scores)
        if map_path:
            _write_map(map_path, scores, guard)
        now = scores.display_error
        flicker = mean_square(now - last_error) if last_error is not None and last_error.shape == now.shape else None
        figures = scores.psnr, scores.flip, scores.hdr_flip, scores.rel_mse, scores.identical
        layers = pictures[0].origin.roles.get("color"), pictures[1].origin.roles.get("color")
        rows.append(Row(pair.image.name, pair.number, *figures, scores.width, scores.height, *layers, flicker))
        last_error = now
    return rows


def _warn_of(pictures: Sequence[Frame], scores: Scores) -> None:
    for picture in pictures:
        if broken := np.count_nonzero(~np.isfinite(picture.color).all(axis=2)):
            _log.warning(
                f"{picture.name} has NaN or Inf in {broken} of its pixels; NaN counts as 0, and Inf is clamped"
            )
    if any((picture.width, picture.height) != (scores.width, scores.height) for picture in pictures):
        size = f"{scores.width}x{scores.height}"
        _log.warning(f"the data windows differ, so only the {size} pixels that both hold are compared")


def _write_map(path: Path, scores: Scores, guard: Guard) -> None:
    """In colour for 8 bits. A float file holds the values, and an EXR holds HDR-FLIP's too."""
    assert scores.error_map is not None and scores.hdr_error_map is not None
    if path.suffix.lower() in PICTURE_SUFFIXES:
        from matplotlib import colormaps

        write_pixels(path, to_bytes(colormaps["magma"](scores.error_map)[..., :3]), guard)
        return
    plugin, planes = plugin_for(path), dict.fromkeys("RGB", scores.error_map)
    planes |= {"hdr_flip.Y": scores.hdr_error_map} if plugin == "openexr" else {}
    spec = oiio.ImageSpec(scores.width, scores.height, len(planes), "float")
    spec.channelnames, spec.alpha_channel = tuple(planes), -1
    with guard.writing(path) as temporary:
        encode_labelled(temporary, plugin, [(spec, np.dstack(list(planes.values())))], OTHER)


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def mean_row(rows: Sequence[Row]) -> Row:
    """A frame with no PSNR, because it is the same as its reference, is left out of that mean."""
    psnr, flip, hdr_flip = (_mean([getattr(row, name) for row in rows]) for name in MEASURES[:3])
    rel_mse, identical = fmean(row.rel_mse for row in rows), all(row.identical for row in rows)
    return replace(rows[0], psnr=psnr, flip=flip, hdr_flip=hdr_flip, rel_mse=rel_mse, identical=identical)


def worst_row(rows: Sequence[Row]) -> Row:
    return min(rows, key=lambda row: (np.inf if row.psnr is None else row.psnr, -row.rel_mse, row.identical))


def temporal_psnr(rows: Sequence[Row]) -> float | None:
    return decibels(_mean([row.flicker for row in rows]) or 0)
