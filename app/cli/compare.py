"""`grainless compare`: the error of an image against a reference, or of one sequence against another."""

import json
import logging
from pathlib import Path
from typing import Any

import click

from ..images.formats.overwriting import Guard
from ..images.sequences.numbering import Pattern
from ..measure.quality.flip import flip_missing
from ..measure.quality.pairs import FramePair, files_named, frame_pairs
from ..measure.quality.sequence_scores import MEASURES, Row, mean_row, score_pairs, temporal_psnr, worst_row
from .options import overwrite_option
from .table import print_table

_HEADINGS = ("PSNR", "FLIP", "HDR-FLIP", "rel. MSE")
_NO_PSNR = "the same once clamped to [0, 1]"

_log = logging.getLogger(__name__)


def _cells(row: Row) -> list[str]:
    psnr = "identical" if row.identical else "same in [0, 1]" if row.psnr is None else f"{row.psnr:.2f} dB"
    flips = ("-" if value is None else f"{value:.4f}" for value in (row.flip, row.hdr_flip))
    return [psnr, *flips, f"{row.rel_mse:.4g}"]


def _keys(row: Row) -> dict[str, Any]:
    return {
        name: getattr(row, name) for name in (*MEASURES, "identical", "width", "height", "layer", "reference_layer")
    }


def _print_one(row: Row) -> None:
    cells = _cells(row)
    cells[0] = _NO_PSNR if row.psnr is None and not row.identical else cells[0]
    for heading, cell in zip(_HEADINGS, cells, strict=True):
        if cell != "-":
            click.echo(f"{heading}  {cell}")


def _print_many(rows: list[Row]) -> None:
    worst, flicker_db = worst_row(rows), temporal_psnr(rows)
    named = [*((row.name, row) for row in rows), ("mean", mean_row(rows))]
    named += [] if worst.identical else [(f"worst: {worst.name}", worst)]
    print_table([["frame", *_HEADINGS], *([name, *_cells(row)] for name, row in named)], align="<>>>>")
    if flicker_db is not None:
        click.echo(f"temporal PSNR  {flicker_db:.2f} dB")


def _map_paths(name: Path | None, pairs: list[FramePair], is_sequence: bool) -> list[Path | None]:
    if name is None:
        return [None] * len(pairs)
    if not is_sequence:
        return [name]
    if (pattern := Pattern.parse(name)) is None:
        raise click.UsageError("for a sequence, --error-map needs a place for the frame number, as in error.####.png")
    return [pattern.path(index if pair.number is None else pair.number) for index, pair in enumerate(pairs, 1)]


@click.command("compare")
@click.argument("image", type=click.Path(readable=False, path_type=Path))
@click.argument("reference", type=click.Path(readable=False, path_type=Path))
@click.option("--error-map", type=click.Path(path_type=Path), metavar="FILE", help="Write each pixel's FLIP error.")
@overwrite_option
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def command(image: Path, reference: Path, error_map: Path | None, overwrite: bool, as_json: bool) -> None:
    """Measure IMAGE against REFERENCE: two files, folders, or patterns such as shot.####.exr.

    PSNR and FLIP see what an sRGB display shows. HDR-FLIP and relative MSE see highlights too.
    """
    pairs, is_sequence = frame_pairs(image, reference)
    if missing := flip_missing():
        if error_map:
            raise click.ClickException(f"there can be no error map. {missing}")
        _log.warning(missing)
    guard = Guard([*files_named(image), *files_named(reference)] if error_map else (), overwrite=overwrite)
    rows = score_pairs(pairs, _map_paths(error_map, pairs, is_sequence), guard)
    if not as_json:
        return _print_many(rows) if is_sequence else _print_one(rows[0])
    figures = _keys(mean_row(rows))
    if is_sequence:
        frames = [{"frame": row.number, "name": row.name, **_keys(row), "tpsnr": row.tpsnr} for row in rows]
        figures |= {"tpsnr": temporal_psnr(rows), "worst": worst_row(rows).name, "frames": frames}
    return click.echo(json.dumps(figures))
