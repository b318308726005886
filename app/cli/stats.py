"""`grainless stats`: sums up a frame-time record, or compares two."""

import math
from pathlib import Path

import click

from ..measure.record_format import COUNTS
from ..measure.record_reader import Column, Record, read_record, run_labels
from ..measure.stats import LOW_DEFINITION, Percentiles, percentiles
from .options import warn
from .table import print_table

FIGURES = ("mean", "p50", "p95", "p99", "max")
MOST_SIZES_NAMED = 3


def _number(value: float, decimals: int = 3) -> str:
    return f"{value:.{decimals}f}" if math.isfinite(value) else "-"


def _change(before: float, after: float) -> str:
    return f"{100 * (after / before - 1):+.1f}%" if before > 0 and math.isfinite(after) else "-"


def _figures(times: Percentiles) -> list[float]:
    return [getattr(times, name) for name in FIGURES]


def _sizes(record: Record) -> str:
    named = ", ".join(f"{width}x{height}" for width, height in record.sizes[:MOST_SIZES_NAMED])
    return named + (", ..." if len(record.sizes) > MOST_SIZES_NAMED else "")


def _facts(label: str, record: Record) -> list[list[str]]:
    details, frame = record.details, percentiles(record.stage_ms["frame"])
    rows = [["record", label], ["size", _sizes(record)]]
    rows += [[key, str(details[key])] for key in ("model", "backend", "device", "driver") if details.get(key)]
    if isinstance(details.get("vsync"), bool):
        rows.append(["vsync", "on" if details["vsync"] else "off"])
    # After a crash the rows are ahead of the JSON.
    counts = (details["frames"] if isinstance(details.get("frames"), dict) else {}) | {"denoised": record.time_s.size}
    rows.append(["frames", ", ".join(f"{counts[name]} {name}" for name in COUNTS if name in counts)])
    rows.append(["rate", f"{_number(frame.fps, 1)} fps mean, {_number(frame.low_1_percent_fps, 1)} fps 1% low"])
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


def _print_comparison(labels: list[str], before: Record, after: Record) -> None:
    first, second = (percentiles(record.stage_ms["frame"]) for record in (before, after))
    mean, low = _change(first.fps, second.fps), _change(first.low_1_percent_fps, second.low_1_percent_fps)
    heading = ["change", f"from {labels[0]} to {labels[1]} (a time below zero is faster)"]
    print_table([heading, ["rate", f"{mean} mean, {low} 1% low"]], align="<<")
    _print_changes("stage", before.stage_ms, after.stage_ms)
    _print_changes("layer", before.layer_ms, after.layer_ms)
    click.echo()
    if set(before.sizes) != set(after.sizes):
        warn(f"the two runs differ in size: {_sizes(before)} against {_sizes(after)}")


@click.command("stats")
@click.argument("run", type=click.Path(path_type=Path), metavar="RUN.csv")
@click.argument("other", type=click.Path(path_type=Path), required=False, metavar="[OTHER.csv]")
@click.option("--plot", type=click.Path(path_type=Path), metavar="FILE.png", help="Also draw it, as PNG, SVG or PDF.")
def command(run: Path, other: Path | None, plot: Path | None) -> None:
    """Sum up a frame-time record, or compare two."""
    records = [read_record(path) for path in (run, other) if path is not None]
    labels = run_labels(records)
    for label, record in zip(labels, records, strict=True):
        for warning in record.warnings:
            warn(warning)
        print_table(_facts(label, record), align="<<")
        _print_times("stage", record.stage_ms)
        _print_times("layer", record.layer_ms)
        click.echo()
    if len(records) == 2:
        _print_comparison(labels, *records)
    click.echo(f"1% low: {LOW_DEFINITION}.")
    if plot is not None:
        from ..measure.plot import plot_records  # matplotlib is slow to import

        plot_records(records, plot)
