"""Reads a table of numbers as we wrote it, or as a spreadsheet saved it again."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from .record_format import RecordError, cell_to_text

Column = NDArray[np.float64]

LARGEST_MB = 512
_HEADER_WITHIN_LINES = 50
_SNIFFED_BYTES = 1 << 16
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")  # might be thousands
_GROUPING_SPACES = str.maketrans("", "", "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}")


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: dict[int, list[str]]  # by line number; none is empty
    delimiter: str
    ends_mid_line: bool

    def column(self, name: str) -> int | None:
        found = [index for index, cell in enumerate(self.header) if cell.casefold() == name.casefold()]
        if len(found) > 1:
            raise RecordError(f"{self.path} has {len(found)} columns called {name}; keep one")
        return found[0] if found else None

    def texts(self, name: str) -> list[str]:
        index = self.column(name)
        return [row[index].strip() if index is not None and index < len(row) else "" for row in self.rows.values()]

    def numbers(self, names: Iterable[str], required: Collection[str] = ()) -> dict[str, Column]:
        """An empty cell, or a column that is not there, gives NaN."""
        cells = {name: [text.translate(_GROUPING_SPACES) for text in self.texts(name)] for name in names}
        grouping = "." if self._decimal_mark([cell for column in cells.values() for cell in column]) == "," else ","

        def number(name: str, line: int, cell: str) -> float:
            try:
                value = float(cell.replace(grouping, "").replace(",", "."))
            except ValueError:
                value = math.nan
            if not 0 <= value < 1e15 and (cell or name in required):
                problem = f"{name} holds {cell[:20]!r}, which is not a count or a time"
                raise RecordError(f"line {line} of {self.path} is damaged: {problem}")
            return value

        return {
            name: np.array([number(name, *item) for item in zip(self.rows, column, strict=True)])
            for name, column in cells.items()
        }

    def _decimal_mark(self, cells: list[str]) -> str:
        marked = [cell for cell in cells if "," in cell or "." in cell]
        doubtful = [cell for cell in marked if _GROUPED.fullmatch(cell) and not ("," in cell and "." in cell)]
        sure = {max(",.", key=cell.rfind): cell for cell in set(marked).difference(doubtful)}
        grouped = {mark: cell for cell in doubtful for mark in ",." if Counter(cell)[mark] > 1}
        if len(sure) > 1:
            raise RecordError(f"{self.path} mixes decimal commas ({sure[',']}) and points ({sure['.']}); use one kind")
        if grouped and (not sure or sure.keys() & grouped.keys()):
            raise RecordError(
                f"{self.path} holds {next(iter(grouped.values()))}: a spreadsheet took the decimal marks for "
                "thousands separators. Import the original again, with the point as decimal mark"
            )
        if sure:
            return next(iter(sure))
        with_comma = [cell for cell in doubtful if "," in cell]
        if with_comma and (self.delimiter != ";" or len(with_comma) < len(doubtful)):
            raise RecordError(f"{self.path} holds {with_comma[0]}, whose comma may mark decimals or thousands")
        return "," if with_comma else "."


def read_sheet(path: Path, key_column: str) -> Sheet | None:
    """The header is the first row with `key_column` in it. None if there is no such row."""
    try:
        with path.open("rb") as file:
            start = file.read(_SNIFFED_BYTES)
            # Any encoding spells the name in these bytes, so another kind of file is refused without reading it all.
            if key_column.encode() not in start.replace(b"\0", b"").lower():
                return None
            if path.stat().st_size > LARGEST_MB << 20:
                raise RecordError(f"{path} is larger than {LARGEST_MB} MB, the most that a record may be")
            text = str(from_bytes(start + file.read()).best() or "")
    except OSError as error:
        raise RecordError(f"cannot read {path}: {error.strerror}") from None
    lines = io.StringIO(text, newline="")
    for skipped, line in zip(range(1, _HEADER_WITHIN_LINES), lines, strict=False):
        try:
            delimiter = csv.Sniffer().sniff(line, ",;\t").delimiter
        except csv.Error:
            continue
        rows = csv.reader(io.StringIO(line + text[lines.tell() :], newline=""), delimiter=delimiter)
        try:
            header = [cell_to_text(cell.strip()) for cell in next(rows)]
            if key_column in map(str.casefold, header):
                numbered = ((skipped + rows.line_num - 1, row) for row in rows)
                filled = {number: row for number, row in numbered if any(map(str.strip, row))}
                return Sheet(path, header, filled, delimiter, not text.endswith(("\n", "\r")))
        except csv.Error as error:
            raise RecordError(f"line {skipped + rows.line_num - 1} of {path} is damaged: {error}") from None
    return None
