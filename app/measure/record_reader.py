"""Reads a frame-time record back, including one that a crash cut short."""

import csv
import io
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .record_format import COLUMNS, FORMAT, STAGES, RecordError, details_path

Column = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Record:
    """An unknown time is NaN."""

    path: Path
    time_s: Column
    sizes: tuple[tuple[int, int], ...]  # each different one, in order of appearance
    stage_ms: dict[str, Column]
    layer_ms: dict[str, Column]
    details: dict[str, Any]  # the JSON beside it; empty if there is none
    warnings: tuple[str, ...]


def _read_details(path: Path, warnings: list[str]) -> dict[str, Any]:
    try:
        details = json.loads(details_path(path).read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError):
        details = None
    if not isinstance(details, dict) or not isinstance(details.get("format"), int):
        warnings.append(f"{details_path(path)} does not describe a record, and is ignored")
        return {}
    if details["format"] > FORMAT:
        raise RecordError(f"{path} has format {details['format']}, and this release reads up to {FORMAT}; update it")
    if details.get("complete") is False:
        warnings.append(f"{path} was not closed: it is still being written, or the viewer stopped early")
    return details


def _numbers(row: list[str], column_count: int) -> list[float]:
    if len(row) != column_count:
        raise ValueError(f"it has {len(row)} cells, not {column_count}")
    numbers = []
    for column, cell in enumerate(row):
        try:
            number = float(cell)
        except ValueError:
            number = math.nan
        may_be_empty = column >= COLUMNS.index("frame_ms")
        if not 0 <= number < 1e15 and (cell.strip() or not may_be_empty):
            raise ValueError(f"column {column + 1} holds {cell[:20]!r}, which is not a count or a time")
        numbers.append(number)
    return numbers


def read_record(path: Path | str) -> Record:
    path = Path(path)
    try:
        with path.open("rb") as file:
            start = file.read(4096)
            is_record = b"time_s" in start.partition(b"\n")[0]
            text = (start + file.read()).decode("utf-8-sig", errors="replace") if is_record else ""
    except OSError as error:
        raise RecordError(f"cannot read {path}: {error.strerror}") from None
    if not start:
        raise RecordError(f"{path} holds no frames")
    warnings: list[str] = []
    details = _read_details(path, warnings) if is_record else {}
    whole_lines, newline, torn_line = text.rpartition("\n")
    if newline and torn_line:
        warnings.append(f"the last row of {path} is cut short, and is left out")

    rows = csv.reader(io.StringIO(whole_lines if newline else text, newline=""))
    try:
        header = next(rows, [])
        if tuple(header[: len(COLUMNS)]) != COLUMNS:
            raise RecordError(f"{path} is not a frame-time record; `grainless --record RUN.csv` makes one")
        table = np.array([_numbers(row, len(header)) for row in rows if row], np.float64)
    except (ValueError, csv.Error) as error:
        raise RecordError(f"line {rows.line_num} of {path} is damaged: {error}") from None
    if not table.size:
        raise RecordError(f"{path} holds no frames")

    columns = dict(zip(COLUMNS, table.T, strict=False))
    layers = (name.removeprefix("'").removesuffix("_ms") for name in header[len(COLUMNS) :])
    return Record(
        path=path,
        time_s=columns["time_s"],
        sizes=tuple(dict.fromkeys((int(w), int(h)) for w, h in zip(columns["width"], columns["height"], strict=True))),
        stage_ms={stage: columns[f"{stage}_ms"] for stage in STAGES},
        layer_ms=dict(zip(layers, table.T[len(COLUMNS) :], strict=True)),
        details=details,
        warnings=tuple(warnings),
    )


def run_labels(records: list[Record]) -> list[str]:
    """The files' names, or their paths where the names are the same."""
    names = [record.path.name for record in records]
    return names if len(set(names)) == len(names) else [str(record.path) for record in records]
