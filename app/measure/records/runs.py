"""One side of a comparison: a record, or a folder of records of repeated runs."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...images.sequences.listing import natural_key
from .format import COUNTS, RecordError
from .reader import Column, Record, read_record


@dataclass(frozen=True)
class Runs:
    path: Path
    records: list[Record]

    def times_ms(self, stage: str) -> list[Column]:
        return [record.stage_ms[stage] for record in self.records]

    @cached_property
    def pooled(self) -> Record:
        """All their frames, as if each run had followed the last."""
        records = self.records
        if len(records) == 1:
            return replace(records[0], path=self.path)
        offsets_s = np.cumsum([0, *(record.time_s[-1] for record in records[:-1])])
        shift_s = np.repeat(offsets_s, [record.time_s.size for record in records])

        def joined(name: str) -> Any:
            return np.concatenate([getattr(record, name) for record in records])

        def table(name: str) -> dict[str, Column]:
            tables = [(getattr(record, name), np.full(record.time_s.size, np.nan)) for record in records]
            keys = dict.fromkeys(key for own, _ in tables for key in own)
            return {key: np.concatenate([own.get(key, unknown) for own, unknown in tables]) for key in keys}

        return Record(
            path=self.path,
            number=joined("number"),
            time_s=joined("time_s") + shift_s,
            size_px=joined("size_px"),
            stage_ms=table("stage_ms"),
            layer_ms=table("layer_ms"),
            details=records[0].details | {"frames": _total_counts(records), "continued_in": None},
            warnings=(),
            warm_up=joined("warm_up"),
            marker=joined("marker"),
            memory_mb=table("memory_mb"),
            start_s={stage: times_s + shift_s for stage, times_s in table("start_s").items()},
        )


def _total_counts(records: list[Record]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for record in records:
        if not isinstance(counts := record.details.get("frames"), dict):
            return {}
        total.update({name: counts[name] for name in COUNTS if isinstance(counts.get(name), int)})
    return dict(total)


def records_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [file for file in path.iterdir() if file.suffix.lower() == ".csv" and not file.name.startswith((".", "~$"))]
    if not found:
        raise RecordError(f"{path} holds no records; `grainless --record {path / 'RUN.csv'}` makes one")
    return sorted(found, key=natural_key)


def read_runs(path: Path, skip: int = 0) -> Runs:
    """Without the first `skip` frames of each."""
    records = list(map(read_record, records_in(path)))
    if short := next((record for record in records if skip >= record.time_s.size), None):
        raise RecordError(f"--skip {skip} leaves nothing of {short.path}, which has {short.time_s.size} frames")
    return Runs(path, [record.rows(slice(skip, None)) for record in records])
