"""`grainless stats`: sums up a frame-time record or a folder of them, or compares two."""

import json
import logging
import math
import re
from pathlib import Path
from typing import Any

import click
import numpy as np

from ...weights.errors import GrainlessError
from ..images.formats.overwriting import Guard
from ..measure.records.format import COUNTS, files_of, layer_column
from ..measure.records.reader import Column, Record, run_labels
from ..measure.records.regression import (
    FEWEST_FRAMES,
    GATED_STAGES,
    Change,
    change_of,
    differing_settings,
    layers_to_blame,
    settings_of,
)
from ..measure.records.runs import Runs, read_runs, records_in
from ..measure.records.stats import LOW_DEFINITION, STUTTER_RATIO, Percentiles, percentiles, stutters
from ..measure.records.trace import write_trace
from .options import overwrite_option
from .table import print_table

FIGURES = ("mean", "p50", "p95", "p99", "max")
MOST_SIZES_NAMED = 3

_log = logging.getLogger(__name__)


def _number(value: float, decimals: int = 3) -> str:
    return f"{value:.{decimals}f}" if math.isfinite(value) else "-"


def _change(before: float, after: float) -> str:
    return f"{100 * (after / before - 1):+.1f}%" if before > 0 and math.isfinite(after) else "-"


def _figures(times: Percentiles) -> list[float]:
    return [getattr(times, name) for name in FIGURES]


def _sizes(record: Record) -> str:
    named = ", ".join(f"{width}x{height}" for width, height in record.sizes[:MOST_SIZES_NAMED])
    return named + (", ..." if len(record.sizes) > MOST_SIZES_NAMED else "")


def _stutters(runs: Runs) -> int:
    return sum(stutters(record.stage_ms["frame"][record.warm_up == ""]) for record in runs.records)


def _medians(runs: Runs, stage: str) -> list[float]:
    return [percentiles(times_ms).p50 for times_ms in runs.times_ms(stage)]


def _peak_memory_mb(record: Record) -> dict[str, float]:
    return {place: found.max for place, values in record.memory_mb.items() if (found := percentiles(values)).count}


def _markers(record: Record) -> dict[int, str]:
    return {int(record.number[row]): str(record.marker[row]) for row in np.flatnonzero(record.marker != "")}


def _facts(label: str, runs: Runs) -> list[list[str]]:
    record = runs.pooled
    details, frame = record.details, percentiles(record.stage_ms["frame"])
    rows = [["record", label], ["size", _sizes(record)]]
    if len(runs.records) > 1:
        rows.append(["runs", ", ".join(each.path.name for each in runs.records)])
        rows += [[f"median {stage}", ", ".join(map(_number, _medians(runs, stage))) + " ms"] for stage in GATED_STAGES]
    rows += [[key, str(details[key])] for key in ("model", "backend", "device", "driver") if details.get(key)]
    if isinstance(details.get("vsync"), bool):
        rows.append(["vsync", "on" if details["vsync"] else "off"])
    # After a crash the rows are ahead of the JSON.
    counts = (details["frames"] if isinstance(details.get("frames"), dict) else {}) | {"denoised": record.time_s.size}
    rows.append(["frames", ", ".join(f"{counts[name]} {name}" for name in COUNTS if name in counts)])
    rows.append(["rate", f"{_number(frame.fps, 1)} fps mean, {_number(frame.low_1_percent_fps, 1)} fps 1% low"])
    rows.append(["stutters", f"{_stutters(runs)} frames over {STUTTER_RATIO} times the median"])
    if marked := int((record.warm_up != "").sum()):
        rows.append(["warm-up", f"{marked} frames are marked as ours, and are not counted as stutters"])
    if memory := [f"{mb:.0f} MB {place}" for place, mb in _peak_memory_mb(record).items()]:
        rows.append(["peak memory", ", ".join(memory)])
    rows += [["marker", f"{name}, at frame {number}"] for number, name in _markers(record).items()]
    if details.get("continued_in"):
        rows.append(["continued in", str(details["continued_in"])])
    return rows


def _print_times(heading: str, columns: dict[str, Column]) -> None:
    figures = {name: percentiles(values) for name, values in columns.items()}
    if any(times.count for times in figures.values()):
        rows = [[name, *map(_number, _figures(times)), str(times.count)] for name, times in figures.items()]
        click.echo()
        print_table([[f"{heading} (ms)", *FIGURES, "frames"], *rows], align="<>>>>>>")


def _print_changes(heading: str, before: dict[str, Column], after: dict[str, Column]) -> None:
    pairs = {name: (percentiles(before[name]), percentiles(after[name])) for name in before if name in after}
    rows = [
        [name, *map(_change, _figures(first), _figures(second))]
        for name, (first, second) in pairs.items()
        if first.count and second.count
    ]
    if rows:
        click.echo()
        print_table([[heading, *FIGURES], *rows], align="<>>>>>")


def _verdict(change: Change) -> str:
    if change.is_beyond_noise is None:
        return f"{change.percent:+.1f}%; too few frames to tell it from noise"
    place = "beyond" if change.is_beyond_noise else "within"
    return f"{change.percent:+.1f}%, {place} the noise (95% sure: {change.low:+.1f}% to {change.high:+.1f}%)"


def _print_comparison(labels: list[str], before: Record, after: Record, changes: dict[str, Change]) -> None:
    first, second = (percentiles(record.stage_ms["frame"]) for record in (before, after))
    mean, low = _change(first.fps, second.fps), _change(first.low_1_percent_fps, second.low_1_percent_fps)
    heading = ["change", f"from {labels[0]} to {labels[1]} (a time below zero is faster)"]
    medians = ([f"median {stage}", _verdict(change)] for stage, change in changes.items())
    print_table([heading, ["rate", f"{mean} mean, {low} 1% low"], *medians], align="<<")
    _print_changes("stage", before.stage_ms, after.stage_ms)
    _print_changes("layer", before.layer_ms, after.layer_ms)
    click.echo()


def _print_runs(sides: list[Runs], changes: dict[str, Change]) -> None:
    records = [side.pooled for side in sides]
    labels = run_labels(records)
    for label, side, record in zip(labels, sides, records, strict=True):
        print_table(_facts(label, side), align="<<")
        _print_times("stage", record.stage_ms)
        _print_times("layer", record.layer_ms)
        click.echo()
    if len(records) == 2:
        _print_comparison(labels, records[0], records[1], changes)
    click.echo(f"1% low: {LOW_DEFINITION}.")


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _as_json(runs: Runs) -> dict[str, Any]:
    record = runs.pooled
    found = {f"{name}_ms": percentiles(times) for name, times in record.stage_ms.items()}
    found |= {layer_column(name): percentiles(times) for name, times in record.layer_ms.items()}
    return {
        "record": str(record.path),
        "records": [str(each.path) for each in runs.records],
        "frames": record.time_s.size,
        "stutters": _stutters(runs),
        "markers": _markers(record),
        "peak_memory_mb": _peak_memory_mb(record),
        "settings": settings_of(record),
        "columns": {
            name: dict(zip(FIGURES, map(_finite, _figures(times)), strict=True)) | {"frames": times.count}
            for name, times in found.items()
        },
    }


def _print_json(sides: list[Runs], changes: dict[str, Change]) -> None:
    told = {
        f"{stage}_ms": {name: _finite(value) for name, value in vars(change).items()}
        | {"beyond_noise": change.is_beyond_noise}
        for stage, change in changes.items()
    }
    click.echo(json.dumps({"runs": list(map(_as_json, sides))} | ({"changes": told} if len(sides) == 2 else {})))


def _warn_of_differences(first: Record, second: Record, named: str) -> None:
    if set(first.sizes) != set(second.sizes):
        _log.warning(f"{named} differ in size: {_sizes(first)} against {_sizes(second)}")
    if differing := differing_settings(first, second):
        listed = ", ".join(f"{key} ({one} against {other})" for key, (one, other) in differing.items())
        _log.warning(f"{named} differ in their settings: {listed}")


def _compared(before: Runs, after: Runs) -> dict[str, Change]:
    _warn_of_differences(before.pooled, after.pooled, "the two runs")
    changes = {stage: change_of(before.times_ms(stage), after.times_ms(stage)) for stage in GATED_STAGES}
    return {stage: change for stage, change in changes.items() if change}


def _gate(before: Runs, after: Runs, changes: dict[str, Change], limit_percent: float) -> None:
    if not changes:
        raise GrainlessError("--fail-over cannot judge these runs: one has no frame_ms or denoise_ms above zero")
    over = {stage: change for stage, change in changes.items() if change.percent > limit_percent + 1e-9}

    def rises(is_beyond_noise: bool | None) -> str:
        chosen = {stage: it for stage, it in over.items() if it.is_beyond_noise is is_beyond_noise}
        return " and ".join(f"{stage}_ms by {it.percent:.1f}%" for stage, it in chosen.items())

    if sure := rises(True):
        grown = layers_to_blame(before.pooled, after.pooled)
        blamed = ", ".join(f"{name} (+{added_ms:.3f} ms)" for name, added_ms in grown.items())
        cause = f"the layers that grew most: {blamed}" if blamed else "no layer grew"
        if len(before.records) == len(after.records) == 1:
            cause += ". Two launches can differ by chance: to allow for that, give folders of repeated runs"
        raise GrainlessError(f"the medians rose past {limit_percent:g}%: {sure}; {cause}")
    if unjudged := rises(None):
        raise GrainlessError(
            f"--fail-over cannot judge these runs: the medians rose, {unjudged}, "
            f"but it takes {FEWEST_FRAMES} frames a run to tell that from noise"
        )
    if doubtful := rises(False):
        _log.warning(f"the medians rose past {limit_percent:g}%, but within the noise: {doubtful}")


def _percent(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d*[.,]?\d+ ?%?", text):
        raise click.BadParameter(f"{text!r} is not a percentage, such as 5 or 2.5")
    return float(text.rstrip(" %").replace(",", "."))


def _read(path: Path, skip: int) -> Runs:
    runs = read_runs(path, skip)
    first = runs.records[0]
    for record in runs.records:
        for warning in record.warnings:
            _log.warning(warning)
        _warn_of_differences(first, record, f"{first.path} and {record.path}")
    return runs


@click.command("stats")
@click.argument("run", type=click.Path(path_type=Path), metavar="RUN.csv|FOLDER")
@click.argument("other", type=click.Path(path_type=Path), required=False, metavar="[OTHER.csv|FOLDER]")
@click.option("--skip", type=click.IntRange(min=0), default=0, metavar="N", help="Leave out each run's first N frames.")
@click.option("--fail-over", metavar="PERCENT", callback=_percent, help="Exit 1 on a slowdown over this and the noise.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--plot", type=click.Path(path_type=Path), metavar="FILE.png", help="Also draw it, as PNG, SVG or PDF.")
@click.option("--trace", type=click.Path(path_type=Path), metavar="FILE.json", help="Also write a trace for Perfetto.")
@overwrite_option
def command(
    run: Path,
    other: Path | None,
    skip: int,
    fail_over: float | None,
    as_json: bool,
    plot: Path | None,
    trace: Path | None,
    overwrite: bool,
) -> None:
    """Sum up a frame-time record, or compare two. A folder stands for its records, as repeated runs of one command."""
    if fail_over is not None and other is None:
        raise click.UsageError("--fail-over needs two records: the one to hold to, then the new one")
    paths = [path for path in (run, other) if path is not None]
    inputs = (file for path in paths for record in records_in(path) for file in files_of(record))
    guard = Guard(inputs, overwrite=overwrite)
    if plot is not None:
        from ..measure.records.plot import format_of, plot_records  # matplotlib is slow to import

        format_of(plot)
    if plot is not None and plot == trace:
        raise click.UsageError(f"the plot and the trace would both be written to {plot}")
    guard.check(*filter(None, (plot, trace)))
    sides = [_read(path, skip) for path in paths]
    changes = _compared(*sides) if other else {}
    (_print_json if as_json else _print_runs)(sides, changes)
    if trace is not None:
        write_trace([side.pooled for side in sides], trace, guard)
    if plot is not None:
        plot_records([side.pooled for side in sides], plot, guard)
    if fail_over is not None:
        _gate(sides[0], sides[1], changes, fail_over)
