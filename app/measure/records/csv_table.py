"""Reads a table of numbers as we wrote it, or as a spreadsheet saved it again, a batch of rows at a time."""

import csv
import locale
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
from charset_normalizer import from_path
from numpy.typing import NDArray

from .format import RecordError, cell_to_text

Column = NDArray[np.float64]
Rows = dict[int, list[str]]  # by line number; none is empty

LARGEST_MB = 512
_HEADER_WITHIN_LINES = 50
# Among so many digits a few letters fit almost any code page, so only those that a spreadsheet here writes are tried.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", locale.getencoding(), "cp1252", "latin_1"]
_BATCH_ROWS = 2048
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")  # might be thousands
_GROUPING_SPACES = str.maketrans("", "", "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}")


class CsvTable:
    def __init__(self, path: Path, lines: Iterator[str], delimiter: str, lines_before: int) -> None:
        """`lines` starts with the header."""
        self.path, self.delimiter, self._lines_before = path, delimiter, lines_before
        self._ends_mid_line = False
        self._reader = csv.reader(self._noting_the_end(lines), delimiter=delimiter)
        self._rows = self._numbered()
        self.header = [cell_to_text(cell.strip()) for cell in next(self._rows, (0, []))[1]]
        self._mark_seen: list[str] = []  # a cell that shows which the decimal mark is, once there has been one

    def _noting_the_end(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self._ends_mid_line = not line.endswith(("\n", "\r"))
            yield line

    def _numbered(self) -> Iterator[tuple[int, list[str]]]:
        try:
            for row in self._reader:
                if any(map(str.strip, row)):
                    yield self._lines_before + self._reader.line_num, row
        except csv.Error as error:
            line = self._lines_before + self._reader.line_num
            raise RecordError(f"line {line} of {self.path} is damaged: {error}") from None

    def batches(self) -> Iterator[tuple[Rows, int | None]]:
        """Each comes with the number of its last line, if the file ends within that line."""
        while rows := dict(islice(self._rows, _BATCH_ROWS)):
            last = self._lines_before + self._reader.line_num
            yield rows, last if self._ends_mid_line and last in rows else None

    def column(self, name: str) -> int | None:
        found = [index for index, cell in enumerate(self.header) if cell.casefold() == name.casefold()]
        if len(found) > 1:
            raise RecordError(f"{self.path} has {len(found)} columns called {name}; keep one")
        return found[0] if found else None

    def texts(self, rows: Rows, name: str) -> list[str]:
        index = self.column(name)
        return [row[index].strip() if index is not None and index < len(row) else "" for row in rows.values()]

    def numbers(
        self, rows: Rows, names: Iterable[str], required: Collection[str] = (), signed: Collection[str] = ()
    ) -> dict[str, Column]:
        """An empty cell, or a column that is not there, gives NaN."""
        cells = {name: self.texts(rows, name) for name in names}
        if self._mark_seen and "," not in self._mark_seen[0]:
            with suppress(ValueError):  # as we wrote it, which is several times quicker to read
                columns = {name: np.array([cell or "nan" for cell in each], float) for name, each in cells.items()}
                known = {name: _is_in_range(column, name in signed).sum() for name, column in columns.items()}
                if all(known[name] == len(rows) - (name not in required) * cells[name].count("") for name in cells):
                    return columns

        cells = {name: [text.translate(_GROUPING_SPACES) for text in column] for name, column in cells.items()}
        grouping = "." if self._decimal_mark([*self._mark_seen, *chain(*cells.values())]) == "," else ","

        def number(name: str, line: int, cell: str) -> float:
            try:
                value = float(cell.replace(grouping, "").replace(",", "."))
            except ValueError:
                value = math.nan
            if not (abs(value) < 1e15 and (value >= 0 or name in signed)) and (cell or name in required):
                problem = f"{name} holds {cell[:20]!r}, which is not a count or a time"
                raise RecordError(f"line {line} of {self.path} is damaged: {problem}")
            return value

        return {
            name: np.array([number(name, *item) for item in zip(rows, column, strict=True)])
            for name, column in cells.items()
        }

    def _decimal_mark(self, cells: list[str]) -> str:
        marked = {cell: None for cell in cells if "," in cell or "." in cell}
        doubtful = [cell for cell in marked if _GROUPED.fullmatch(cell) and not ("," in cell and "." in cell)]
        sure = {max(",.", key=cell.rfind): cell for cell in marked.keys() - doubtful}
        grouped = {mark: cell for cell in doubtful for mark in ",." if Counter(cell)[mark] > 1}
        if len(sure) > 1:
            raise RecordError(f"{self.path} mixes decimal commas ({sure[',']}) and points ({sure['.']}); use one kind")
        if grouped and (not sure or sure.keys() & grouped.keys()):
            raise RecordError(
                f"{self.path} holds {next(iter(grouped.values()))}: a spreadsheet took the decimal marks for "
                "thousands separators. Import the original again, with the point as decimal mark"
            )
        if sure:
            self._mark_seen = list(sure.values())
            return next(iter(sure))
        with_comma = [cell for cell in doubtful if "," in cell]
        if with_comma and (self.delimiter != ";" or len(with_comma) < len(doubtful)):
            raise RecordError(f"{self.path} holds {with_comma[0]}, whose comma may mark decimals or thousands")
        # Later rows must agree with what these were taken for.
        self._mark_seen = ["0,5" if with_comma else "0.5"] * bool(doubtful)
        return "," if with_comma else "."


def _is_in_range(column: Column, is_signed: bool) -> NDArray[np.bool_]:
    return (np.abs(column) < 1e15) & (is_signed | (column >= 0))


def _find_header(path: Path, file: TextIO, key_column: str) -> CsvTable | None:
    for before, line in enumerate(islice(file, _HEADER_WITHIN_LINES)):
        line = line.removeprefix("\N{BYTE ORDER MARK}")
        with suppress(csv.Error):
            delimiter = csv.Sniffer().sniff(line, ",;\t").delimiter
            if key_column in (cell.strip().casefold() for cell in next(csv.reader([line], delimiter=delimiter))):
                return CsvTable(path, chain([line], file), delimiter, before)
    return None


@contextmanager
def open_table(path: Path, key_column: str) -> Iterator[CsvTable | None]:
    """The header is the first row with `key_column` in it. None if there is no such row."""
    try:
        if path.stat().st_size > LARGEST_MB << 20:
            raise RecordError(f"{path} is larger than {LARGEST_MB} MB, the most that a record may be")
        encodings = [match.encoding for match in from_path(path, cp_isolation=_ENCODINGS)]  # the best first
        if not encodings:
            yield None
            return
        with path.open(encoding=encodings[0], errors="replace", newline="") as file:
            yield _find_header(path, file, key_column)
    except OSError as error:
        raise RecordError(f"cannot read {path}: {error.strerror}") from None
