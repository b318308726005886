"""Reads a frame-time record back, including one that a crash cut short or a spreadsheet saved again."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from .csv_table import Column as Column
from .csv_table import CsvTable, Rows, open_table
from .format import (
    COLUMNS,
    EXTRA_COLUMNS,
    EXTRA_STAGES,
    FORMAT,
    LAYER_PREFIX,
    MEMORIES,
    STAGES,
    RecordError,
    cell_to_text,
    details_path,
    extra_path,
    layer_column,
)

_TEXTS = ("warm_up", "marker")
_STARTS = tuple(f"{stage}_start_s" for stage in STAGES[1:])  # a stage may begin before the record does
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
        changes = self.size_px[np.append(True, np.diff(self.size_px, axis=0).any(axis=1))]
        return tuple(dict.fromkeys((int(width), int(height)) for width, height in changes))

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


def _whole_rows(sheet: CsvTable, is_closed: bool, warnings: list[str]) -> Iterator[Rows]:
    """A crash can cut the last row. A spreadsheet only leaves off its line ending, or a row's empty last cells."""
    header = sheet.header
    is_ours = tuple(header[: len(COLUMNS)]) == COLUMNS and sheet.delimiter == ","
    for rows, unended in sheet.batches():
        if unended and is_ours:
            last = rows[unended]
            may_lack_digits = header[-1].endswith("_ms") and not (is_closed or _WHOLE_TIME.fullmatch(last[-1]))
            if len(last) != len(header) or may_lack_digits:
                del rows[unended]
                warnings.append(f"the last row of {sheet.path} is cut short, and is left out")
        for line, row in rows.items():
            if any(row[len(header) :]) or (is_ours and len(row) < len(header)):
                cause = "; are its decimal commas also its separators?" * (len(row) > len(header))
                cells = f"it has {len(row)} cells, not {len(header)}"
                raise RecordError(f"line {line} of {sheet.path} is damaged: {cells}{cause}")
        yield rows


def _ended_rows(sheet: CsvTable) -> Iterator[Rows]:
    return ({line: row for line, row in rows.items() if line != unended} for rows, unended in sheet.batches())


def _columns(
    sheet: CsvTable, batches: Iterator[Rows], names: list[str], required: Collection[str] = ()
) -> dict[str, Any]:
    """Only the numbers of all rows are ever in memory, not their text. Empty if there are no rows."""
    pieces: dict[str, list[Any]] = {name: [] for name in names}
    for rows in filter(None, batches):
        columns: dict[str, Any] = sheet.numbers(rows, (name for name in names if name not in _TEXTS), required, _STARTS)
        for name in pieces.keys() & _TEXTS:
            columns[name] = np.array([cell_to_text(text) for text in sheet.texts(rows, name)], object)
        for name, column in columns.items():
            pieces[name].append(column)
    return {name: np.concatenate(pieces.pop(name)) for name in list(pieces) if pieces[name]}


def _listed_layers(details: dict[str, Any]) -> list[str]:
    return list(map(str, details["layers"])) if isinstance(details.get("layers"), list) else []


def _set_layers_apart(sheet: CsvTable, details: dict[str, Any]) -> None:
    """In format 1 a layer may have the column name of a stage. Where the order is ours, its place tells which it is."""
    if details.get("format") == 1 and tuple(sheet.header[: len(COLUMNS)]) == COLUMNS:
        renamed = {f"{layer}_ms": layer_column(layer) for layer in _listed_layers(details)}
        sheet.header[len(COLUMNS) :] = [renamed.get(name, name) for name in sheet.header[len(COLUMNS) :]]


def _layer_names(sheet: CsvTable, details: dict[str, Any]) -> list[str]:
    """Where the JSON lists the layers, a column that the user added is not taken for one."""
    others = [name for name in sheet.header if name.casefold() not in (*COLUMNS, *EXTRA_COLUMNS)]
    found = [name.removeprefix(LAYER_PREFIX)[:-3] for name in others if name.casefold().endswith("_ms")]
    if known := [name for name in _listed_layers(details) if name.casefold() in map(str.casefold, found)]:
        return known
    return found if "frame_ms" in sheet.header else [name.lower() for name in found]


def _side_columns(path: Path, own: dict[str, Any], details: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    """Those of format 1's side file, in the order of the record's own rows."""
    if not (side := extra_path(path)).exists():
        if details.get("format") == 1 and "clocks" in details:
            warnings.append(f"{side} is missing, so start-up frames may count as stutters; copy it with the record")
        return {}
    try:
        with open_table(side, "time_s") as sheet:
            columns = _columns(sheet, _ended_rows(sheet), ["frame", "time_s", *EXTRA_COLUMNS]) if sheet else {}
    except RecordError as error:
        warnings.append(f"{error}; its columns are left out")
        return {}
    if not columns:
        return {}
    numbers, times_s = columns.pop("frame"), columns.pop("time_s")
    order = np.argsort(numbers)
    rows = order[np.searchsorted(numbers, own["frame"], sorter=order).clip(max=order.size - 1)]
    # The time tells a row of another run that had the same name.
    is_twin = (numbers[rows] == own["frame"]) & (np.abs(times_s[rows] - own["time_s"]) < 0.01)
    unknown: dict[str, Any] = dict.fromkeys(_TEXTS, "")
    return {name: np.where(is_twin, columns.pop(name)[rows], unknown.get(name, np.nan)) for name in list(columns)}


def _own_columns(path: Path, warnings: list[str]) -> tuple[dict[str, Any], list[str], dict[str, Any]]:
    """The CSV's columns, its layers, and the JSON."""
    with open_table(path, "time_s") as sheet:
        if sheet is None and not path.stat().st_size:
            raise RecordError(f"{path} holds no frames")
        details = _read_details(path, warnings) if sheet else {}
        if sheet:
            _set_layers_apart(sheet, details)
        if sheet is None or sheet.column("frame_ms") is None:
            raise RecordError(f"{path} is not a frame-time record; `grainless --record RUN.csv` makes one")
        if lacking := [name for name in COLUMNS[:4] if sheet.column(name) is None]:
            raise RecordError(f"{path} has no column {lacking[0]}, which every frame-time record needs")
        layers = _layer_names(sheet, details)
        extras = EXTRA_COLUMNS if any(sheet.column(name) is not None for name in EXTRA_COLUMNS) else ()
        rows = _whole_rows(sheet, details.get("complete") is True, warnings)
        columns = _columns(sheet, rows, [*COLUMNS, *map(layer_column, layers), *extras], COLUMNS[:4])
    if not columns:
        raise RecordError(f"{path} holds no frames")
    return columns, layers, details


def read_record(path: Path | str) -> Record:
    path, warnings = Path(path), list[str]()
    columns, layers, details = _own_columns(path, warnings)
    if "warm_up" not in columns:
        columns |= _side_columns(path, columns, details, warnings)
    if (np.diff(columns["time_s"]) < 0).any():
        order = np.argsort(columns["time_s"], kind="stable")
        columns = {name: columns.pop(name)[order] for name in list(columns)}

    def table(names: Collection[str], column_of: Callable[[str], str]) -> dict[str, Column]:
        return {name: columns[column_of(name)] for name in names if column_of(name) in columns}

    no_text = np.full(columns["frame"].size, "", object)
    return Record(
        path=path,
        number=columns["frame"],
        time_s=columns["time_s"],
        size_px=np.column_stack([columns["width"], columns["height"]]),
        stage_ms=table((*STAGES, *EXTRA_STAGES), "{}_ms".format),
        layer_ms=table(layers, layer_column),
        details=details,
        warnings=tuple(warnings),
        warm_up=columns.get("warm_up", no_text),
        marker=columns.get("marker", no_text),
        memory_mb=table(MEMORIES, "{}_memory_mb".format),
        start_s=table(STAGES[1:], "{}_start_s".format),
    )


def run_labels(records: list[Record]) -> list[str]:
    """The files' names, or their paths where the names are the same."""
    names = [record.path.name for record in records]
    return names if len(set(names)) == len(names) else [str(record.path) for record in records]
