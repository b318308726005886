"""Writes frame-time records: a CSV with a row for each denoised frame, and a JSON file beside it."""

import contextlib
import csv
import io
import json
import math
import os
import platform
import threading
import time
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from ...weights.atomic import write_atomically
from ...weights.errors import GrainlessError

FORMAT = 1
STAGES = ("frame", "source", "upload", "denoise", "display")
COLUMNS = ("frame", "time_s", "width", "height", *(f"{stage}_ms" for stage in STAGES))
COUNTS = ("window", "source", "denoised", "dropped")
# A spreadsheet would run a cell that starts with one of these, so such a layer's name gets a quote before it.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
SYNC_INTERVAL_S = 0.5
PACKAGES = (
    *("grainless", "numpy", "ncnn", "PyOpenGL", "glfw", "imgui"),
    *("cupy-cuda12x", "cupy-cuda13x", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13"),
)


class RecordError(GrainlessError):
    """A record cannot be written or read."""


@dataclass(frozen=True)
class FrameTimes:
    """One denoised frame. None is an unknown time."""

    width: int
    height: int
    frame_ms: float | None = None
    source_ms: float | None = None
    upload_ms: float | None = None
    denoise_ms: float | None = None
    display_ms: float | None = None
    layer_ms: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Setup:
    """What all the rows of one file have in common."""

    model: str
    backend: str
    device: str
    driver: str | None
    vsync: bool
    layers: tuple[str, ...]


def details_path(path: Path) -> Path:
    return path.with_suffix(".json")


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def _cell(time_ms: float | None) -> str:
    return f"{time_ms:.4f}" if time_ms is not None and math.isfinite(time_ms) else ""


def _describes_a_record(path: Path) -> bool:
    try:
        return {"format", "frames", "vsync"} <= set(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def _obstacle(path: Path) -> Path | None:
    """The file that a record at `path` would destroy. A deleted record's leftover JSON does not count."""
    if path.exists() and not (path.is_file() and path.stat().st_size == 0):
        return path
    details = details_path(path)
    return details if details.exists() and not _describes_a_record(details) else None


class _Part:
    """One CSV and its JSON. Each row goes to the system at once; a thread does the slow flushing to disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.setup: Setup | None = None
        self.counts = dict.fromkeys(COUNTS, 0)
        self.continued_in: str | None = None
        self._started = datetime.now(UTC).isoformat(timespec="seconds")
        self._start_s = time.perf_counter()
        self._file = path.open("a", buffering=1, encoding="utf-8", errors="backslashreplace", newline="")
        self._rows = csv.writer(self._file, lineterminator="\n")
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._keep_synced, name="record", daemon=True)
        self._syncer.start()

    def _write_header(self, layers: tuple[str, ...]) -> None:
        names = ("'" + layer if layer.startswith(FORMULA_STARTS) else layer for layer in layers)
        # Only a writer whose lines end in CR LF quotes a name that holds either.
        line = io.StringIO()
        csv.writer(line).writerow([*COLUMNS, *(f"{name}_ms" for name in names)])
        self._file.write(line.getvalue().removesuffix("\r\n") + "\n")

    def add(self, row: FrameTimes, setup: Setup) -> None:
        if self.setup is None:
            self._write_header(setup.layers)
            self.setup = setup
        times_ms = [row.frame_ms, row.source_ms, row.upload_ms, row.denoise_ms, row.display_ms]
        times_ms += [row.layer_ms.get(layer) for layer in setup.layers]
        time_s = time.perf_counter() - self._start_s
        self._rows.writerow([self.counts["denoised"], f"{time_s:.6f}", row.width, row.height, *map(_cell, times_ms)])
        self.counts["denoised"] += 1

    def _details(self, complete: bool) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "started": self._started,
            "duration_s": round(time.perf_counter() - self._start_s, 3),
            "complete": complete,
            **(asdict(self.setup) if self.setup else dict.fromkeys(Setup.__annotations__)),
            "platform": platform.platform(),
            "versions": _versions(),
            "frames": dict(self.counts),
            "continued_in": self.continued_in,
        }

    def _sync(self, complete: bool) -> None:
        os.fsync(self._file.fileno())
        write_atomically(details_path(self.path), json.dumps(self._details(complete), indent=2).encode() + b"\n")

    def _keep_synced(self) -> None:
        while not self._closing.is_set():
            # A passing failure (on Windows, a reader of the JSON) is ignored; close() reports a lasting one.
            with contextlib.suppress(OSError, GrainlessError):
                self._sync(complete=False)
            self._closing.wait(SYNC_INTERVAL_S)

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        self._syncer.join()
        with self._file:
            if self.setup is None:
                self._write_header(())
            self._file.flush()
            self._sync(complete=True)


class Recorder:
    """Raises RecordError rather than replace a file, and when the disk refuses a write."""

    def __init__(self, path: Path | str) -> None:
        self._first_path = path = Path(path)
        if path.suffix.lower() == ".json" or not path.name:
            raise RecordError(f"cannot record to {path}: give a name that ends in .csv")
        try:
            if obstacle := _obstacle(path):
                raise RecordError(f"{obstacle} already exists; record under another name, or delete it first")
            path.parent.mkdir(parents=True, exist_ok=True)
            self._part = _Part(path)
        except OSError as error:
            raise RecordError(f"cannot record to {path}: {error.strerror}") from None
        self.paths = [path]

    @property
    def path(self) -> Path:
        """The file being written: RUN.csv, then RUN.2.csv after a change of setup, and so on."""
        return self.paths[-1]

    def add(self, row: FrameTimes, setup: Setup) -> None:
        try:
            if self._part.setup not in (None, setup):
                self._start_next_part()
            self._part.add(row, setup)
        except OSError as error:
            raise RecordError(f"cannot record to {self.path}: {error.strerror}") from None

    def count(self, window: int = 0, source: int = 0, dropped: int = 0) -> None:
        """Adds to the frames drawn, the frames that the source made, and those of them never denoised."""
        for name, more in (("window", window), ("source", source), ("dropped", dropped)):
            self._part.counts[name] += more

    def _start_next_part(self) -> None:
        first, number = self._first_path, 2
        while (path := first.with_name(f"{first.stem}.{number}{first.suffix or '.csv'}")) in self.paths or _obstacle(
            path
        ):
            number += 1
        finished, self._part = self._part, _Part(path)
        self.paths.append(path)
        finished.continued_in = path.name
        finished.close()

    def close(self) -> None:
        try:
            self._part.close()
        except OSError as error:
            raise RecordError(f"cannot finish {self.path}: {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
