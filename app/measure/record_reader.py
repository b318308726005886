"""Reads a frame-time record back, including one that a crash cut short or a spreadsheet saved again."""

import json
import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from .record_format import (
    COLUMNS,
    EXTRA_COLUMNS,
    EXTRA_STAGES,
    FORMAT,
    MEMORIES,
    STAGES,
    RecordError,
    cell_to_text,
    details_path,
    extra_path,
)
from .sheet import Column as Column
from .sheet import Sheet, read_sheet

_LAYER = "layer "
_WHOLE_TIME = re.compile(r"\d+\.\d{4}")


@dataclass(frozen=True, eq=False)
class Record:
    """Each array has a value for every frame. An unknown one is NaN."""

    path: Path
    number: Column
    time_s: Column
    size_px: Column  # (frames, 2)
    stage_ms: dict[str, Column]
    layer_ms: dict[str, Column]
    details: dict[str, Any]  # the JSON beside it; empty if there is none
    warnings: tuple[str, ...]
    warm_up: Any  # texts, as are the markers
    marker: Any
    memory_mb: dict[str, Column] = field(default_factory=dict)
    start_s: dict[str, Column] = field(default_factory=dict)

    @property
    def sizes(self) -> tuple[tuple[int, int], ...]:
        """Each different one, in order of appearance."""
        return tuple(dict.fromkeys((int(width), int(height)) for width, height in self.size_px))

    def rows(self, chosen: Any) -> "Record":
        """`chosen` is a slice or an array of indices."""
        parts = {part.name: getattr(self, part.name) for part in fields(self) if part.name != "details"}
        tables = {name: table for name, table in parts.items() if isinstance(table, dict)}
        changes: dict[str, Any] = {name: each[chosen] for name, each in parts.items() if isinstance(each, np.ndarray)}
        changes |= {name: {key: each[chosen] for key, each in table.items()} for name, table in tables.items()}
        return replace(self, **changes)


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


def _whole_rows(sheet: Sheet, is_closed: bool, warnings: list[str]) -> Sheet:
    """A crash can cut the last row. A spreadsheet only leaves off its line ending, or a row's empty last cells."""
    rows = dict(sheet.rows)
    is_ours = tuple(sheet.header[: len(COLUMNS)]) == COLUMNS and sheet.delimiter == ","
    if rows and sheet.ends_mid_line and is_ours:
        last = rows[max(rows)]
        if len(last) != len(sheet.header) or not (is_closed or _WHOLE_TIME.fullmatch(last[-1])):
            del rows[max(rows)]
            warnings.append(f"the last row of {sheet.path} is cut short, and is left out")
    for line, row in rows.items():
        if any(row[len(sheet.header) :]) or (is_ours and len(row) < len(sheet.header)):
            cause = "; are its decimal commas also its separators?" * (len(row) > len(sheet.header))
            cells = f"it has {len(row)} cells, not {len(sheet.header)}"
            raise RecordError(f"line {line} of {sheet.path} is damaged: {cells}{cause}")
    return replace(sheet, rows=rows)


def _listed_layers(details: dict[str, Any]) -> list[str]:
    return list(map(str, details["layers"])) if isinstance(details.get("layers"), list) else []


def _layer_column(layer: str) -> str:
    return f"{_LAYER * (f'{layer}_ms' in COLUMNS)}{layer}_ms"


def _layers_set_apart(sheet: Sheet, details: dict[str, Any]) -> Sheet:
    """A layer may be named like a stage. Where the columns are in our order, its place tells which it is."""
    if tuple(sheet.header[: len(COLUMNS)]) != COLUMNS:
        return sheet
    renamed = {f"{layer}_ms": _layer_column(layer) for layer in _listed_layers(details)}
    return replace(sheet, header=[*COLUMNS, *(renamed.get(name, name) for name in sheet.header[len(COLUMNS) :])])


def _layer_names(sheet: Sheet, details: dict[str, Any]) -> list[str]:
    """Where the JSON lists the layers, a column that the user added is not taken for one."""
    others = [name for name in sheet.header if name.casefold() not in (*COLUMNS, *EXTRA_COLUMNS)]
    found = [name.removeprefix(_LAYER)[:-3] for name in others if name.casefold().endswith("_ms")]
    if known := [name for name in _listed_layers(details) if name.casefold() in map(str.casefold, found)]:
        return known
    return found if "frame_ms" in sheet.header else [name.lower() for name in found]


def _with_extras(record: Record) -> Record:
    path = extra_path(record.path)
    try:
        sheet = read_sheet(path, "time_s") if path.exists() else None
        if sheet is None:
            return record
        sheet = replace(sheet, rows=dict(list(sheet.rows.items())[: -1 if sheet.ends_mid_line else None]))
        # A stage may begin before the record does, and a sheet holds no negative numbers.
        numbers = sheet.numbers(name for name in EXTRA_COLUMNS if name.endswith(("frame", "time_s", "_ms", "_mb")))
    except RecordError as error:
        return replace(record, warnings=(*record.warnings, f"{error}; its columns are left out"))
    row_of = {key: row for row, key in enumerate(zip(numbers["frame"], numbers["time_s"].round(2), strict=True))}
    rows = [row_of.get(key, -1) for key in zip(record.number, record.time_s.round(2), strict=True)]

    def joined(values: Any, unknown: Any = np.nan) -> Any:
        return np.array([*values, unknown])[rows]

    def starts_s(stage: str) -> Any:
        cells = sheet.texts(f"{stage}_start_s")
        return joined(float(cell) if re.fullmatch(r"-?\d+\.\d+", cell) else np.nan for cell in cells)

    return replace(
        record,
        stage_ms=record.stage_ms | {stage: joined(numbers[f"{stage}_ms"]) for stage in EXTRA_STAGES},
        memory_mb={place: joined(numbers[f"{place}_memory_mb"]) for place in MEMORIES},
        start_s={stage: starts_s(stage) for stage in STAGES[1:]},
        warm_up=joined(sheet.texts("warm_up"), ""),
        marker=joined(map(cell_to_text, sheet.texts("marker")), ""),
    )


def read_record(path: Path | str) -> Record:
    path = Path(path)
    sheet = read_sheet(path, "time_s")
    if sheet is None and not path.stat().st_size:
        raise RecordError(f"{path} holds no frames")
    warnings: list[str] = []
    details = _read_details(path, warnings) if sheet else {}
    sheet = sheet and _layers_set_apart(sheet, details)
    if sheet is None or sheet.column("frame_ms") is None:
        raise RecordError(f"{path} is not a frame-time record; `grainless --record RUN.csv` makes one")
    if lacking := [name for name in COLUMNS[:4] if sheet.column(name) is None]:
        raise RecordError(f"{path} has no column {lacking[0]}, which every frame-time record needs")
    sheet = _whole_rows(sheet, details.get("complete") is True, warnings)
    if not sheet.rows:
        raise RecordError(f"{path} holds no frames")
    layers = _layer_names(sheet, details)
    numbers = sheet.numbers([*COLUMNS, *map(_layer_column, layers)], required=COLUMNS[:4])
    record = Record(
        path=path,
        number=numbers["frame"],
        time_s=numbers["time_s"],
        size_px=np.column_stack([numbers["width"], numbers["height"]]),
        stage_ms={stage: numbers[f"{stage}_ms"] for stage in STAGES},
        layer_ms={layer: numbers[_layer_column(layer)] for layer in layers},
        details=details,
        warnings=tuple(warnings),
        warm_up=np.full(len(sheet.rows), ""),
        marker=np.full(len(sheet.rows), ""),
    )
    return _with_extras(record.rows(np.argsort(record.time_s, kind="stable")))


def run_labels(records: list[Record]) -> list[str]:
    """The files' names, or their paths where the names are the same."""
    names = [record.path.name for record in records]
    return names if len(set(names)) == len(names) else [str(record.path) for record in records]
