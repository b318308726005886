"""Writes records as a Chrome trace, which Perfetto opens: a track for each stage, with the layers inside denoise."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...images.formats.labels import OTHER
from ...images.formats.overwriting import CAREFUL, Guard
from .format import STAGES, TEMPORAL
from .reader import Record, run_labels

_Event = dict[str, Any]
_IN_ORDER = ("source", "denoise", "upload", "display")


def _known(value: float) -> float:
    return value if math.isfinite(value) else 0.0


def _starts_us(record: Record, row: int) -> dict[str, float]:
    """Where a record does not say, the stages are laid end to end before the moment that the frame was shown."""
    at_us = shown_us = record.time_s[row] * 1e6
    starts = {"frame": shown_us - _known(record.stage_ms["frame"][row]) * 1000}
    for stage in reversed(_IN_ORDER):
        at_us -= _known(record.stage_ms[stage][row]) * 1000
        stored_s = record.start_s[stage][row] if stage in record.start_s else math.nan
        starts[stage] = stored_s * 1e6 if math.isfinite(stored_s) else at_us
    return starts


def _events(record: Record, process: int) -> Iterator[_Event]:
    # Slices on one track may nest but not overlap, and no time may be negative.
    origin_us, free_us = min(0.0, *_starts_us(record, 0).values()), dict.fromkeys(STAGES, 0)

    def span(name: str, stage: str, start_us: int, time_ms: float, row: int) -> _Event:
        place = {"pid": process, "tid": STAGES.index(stage) + 1, "args": {"frame": int(record.number[row])}}
        free_us[stage] = max(free_us[stage], start_us + int(time_ms * 1000))
        return {"name": name, "ph": "X", "ts": start_us, "dur": int(time_ms * 1000), **place}

    for row in range(record.time_s.size):
        for stage, start_us in _starts_us(record, row).items():
            if not math.isfinite(time_ms := record.stage_ms[stage][row]):
                continue
            at_us = max(round(start_us - origin_us), free_us[stage])
            yield span(stage, stage, at_us, time_ms, row)
            for layer, times_ms in record.layer_ms.items() if stage == "denoise" else ():
                at_us = free_us[stage] if layer == TEMPORAL else at_us
                room_ms = math.inf if layer == TEMPORAL else (free_us[stage] - at_us) / 1000
                if math.isfinite(times_ms[row]):
                    yield (event := span(layer, stage, at_us, min(times_ms[row], room_ms), row))
                    at_us += event["dur"]
        now = {"pid": process, "tid": 1, "ts": round(record.time_s[row] * 1e6 - origin_us)}
        if name := record.marker[row]:
            yield {"name": name, "ph": "i", "s": "p", **now}
        for name, values in record.memory_mb.items():
            if math.isfinite(values[row]):
                yield {"name": f"{name} memory", "ph": "C", "args": {"MB": values[row]}, **now}


def _all_events(records: list[Record]) -> Iterator[_Event]:
    for process, (label, record) in enumerate(zip(run_labels(records), records, strict=True), 1):
        yield {"name": "process_name", "ph": "M", "pid": process, "tid": 0, "args": {"name": label}}
        for track, stage in enumerate(STAGES, 1):
            yield {"name": "thread_name", "ph": "M", "pid": process, "tid": track, "args": {"name": stage}}
        yield from _events(record, process)


def write_trace(records: list[Record], path: Path, guard: Guard = CAREFUL) -> None:
    """An event at a time, since a long record has millions."""
    with guard.writing(path) as temporary, temporary.open("w", encoding="ascii") as file:
        labels = json.dumps({"labels": OTHER.as_text()})
        file.write(f'{{"otherData": {labels}, "displayTimeUnit": "ms", "traceEvents": [')
        file.writelines(", " * bool(index) + json.dumps(event) for index, event in enumerate(_all_events(records)))
        file.write("]}")
