"""Draws one record, or two against each other."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ....weights.errors import GrainlessError
from ...images.formats.labels import OTHER
from ...images.formats.overwriting import CAREFUL, Guard
from .format import STAGES
from .reader import Column, Record, run_labels
from .stats import percentiles

FORMATS = ("png", "svg", "pdf")
COLORS = ("#0072b2", "#e69f00")
PERCENTILE_TICKS = (0, 50, 90, 95, 99, 99.9)
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a `$` in a file's name is text
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
}


def _draw_timeline(axes: Axes, records: list[Record]) -> None:
    for record, color in zip(records, COLORS, strict=False):
        marker = "." if record.time_s.size < 100 else ""
        axes.plot(record.time_s, record.stage_ms["frame"], color=color, linewidth=0.9, marker=marker)
    axes.set(title="Frame time", xlabel="time (s)", ylabel="ms", ylim=(0, None))
    axes.grid()


def _draw_percentiles(axes: Axes, records: list[Record]) -> None:
    """The axis stretches the slow tail, where stutter shows."""
    positions = np.linspace(0, 3, 200)
    for record, color in zip(records, COLORS, strict=False):
        times_ms = record.stage_ms["frame"]
        if (known := times_ms[np.isfinite(times_ms)]).size:
            axes.plot(positions, np.percentile(known, 100 * (1 - 10**-positions)), color=color)
    axes.set_xticks([-np.log10(1 - tick / 100) for tick in PERCENTILE_TICKS], [f"{t:g}" for t in PERCENTILE_TICKS])
    axes.set(title="Frame time by percentile", xlabel="percentile", ylabel="ms", ylim=(0, None))
    axes.grid()


def _draw_bars(axes: Axes, title: str, runs: list[dict[str, Column]]) -> None:
    names = list(dict.fromkeys(name for run in runs for name in run))
    width = 0.8 / len(runs)
    any_known = False
    for index, (run, color) in enumerate(zip(runs, COLORS, strict=False)):
        figures = [percentiles(run.get(name, ())) for name in names]
        any_known |= any(each.count for each in figures)
        positions = np.arange(len(names)) + (index + 0.5) * width - 0.4
        axes.bar(positions, [each.mean for each in figures], width, color=color)
        axes.plot(positions, [each.p95 for each in figures], "_", color="black")
    if not any_known:
        axes.text(0.5, 0.5, "not recorded", transform=axes.transAxes, horizontalalignment="center")
    axes.set_xticks(range(len(names)), names, rotation=45, horizontalalignment="right", rotation_mode="anchor")
    axes.set(title=f"{title}: mean (bar) and p95 (dash)", ylabel="ms", ylim=(0, None))
    axes.set_xlim(-0.6, max(len(names), 1) - 0.4)
    axes.grid(axis="y")


def draw_records(records: list[Record]) -> Figure:
    figure = Figure(figsize=(12, 7), dpi=100, layout="constrained")
    (timeline, tail), (layers, stages) = figure.subplots(2, 2, width_ratios=(2, 1))
    _draw_timeline(timeline, records)
    _draw_percentiles(tail, records)
    _draw_bars(layers, "Layers", [record.layer_ms for record in records])
    _draw_bars(stages, "Stages", [{stage: record.stage_ms[stage] for stage in STAGES[1:]} for record in records])
    labels = [
        ", ".join([label, *(str(record.details[key]) for key in ("model", "backend") if record.details.get(key))])
        for label, record in zip(run_labels(records), records, strict=True)
    ]
    printable = ["".join(char if char.isprintable() else "?" for char in label) for label in labels]
    swatches = [Patch(color=color) for color in COLORS[: len(records)]]
    figure.legend(swatches, printable, loc="outside upper center", ncols=2, frameon=False)
    return figure


def format_of(path: Path) -> str:
    if (image_format := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise GrainlessError(f"cannot plot to {path}: the name must end in .{', .'.join(FORMATS)}")
    return image_format


def plot_records(records: list[Record], path: Path, guard: Guard = CAREFUL) -> None:
    image_format = format_of(path)
    text_key = "Description" if image_format == "svg" else "Subject"
    metadata = OTHER.as_attributes() if image_format == "png" else {text_key: OTHER.as_text()}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(), guard.writing(path) as temporary:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw_records(records).savefig(temporary, format=image_format, metadata=metadata)
