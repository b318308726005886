"""Writes frame-time records. format.py names their files and columns."""

import contextlib
import copy
import csv
import io
import json
import math
import os
import platform
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import psutil

from ....weights.atomic import write_atomically
from ....weights.errors import GrainlessError
from .format import (
    COLUMNS,
    COUNTS,
    EXTRA_COLUMNS,
    FORMAT,
    GL_STAGES,
    STAGES,
    TEMPORAL,
    RecordError,
    details_path,
    layer_column,
    text_to_cell,
)

SYNC_INTERVAL_S = 0.5
PACKAGES = (
    *("grainless", "numpy", "ncnn", "PyOpenGL", "glfw", "imgui", "slimgui"),
    *("cupy-cuda12x", "cupy-cuda13x", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13"),
)
_SETUP_KEYS = ("model", "backend", "device", "driver", "vsync", "layers", "temporal", "settings", "clocks")


@dataclass(frozen=True)
class FrameTimes:
    """One denoised frame. None is an unknown value. `time_s` and `start_s` are readings of `time.perf_counter`."""

    width: int
    height: int
    frame_ms: float | None = None
    source_ms: float | None = None
    upload_ms: float | None = None
    denoise_ms: float | None = None
    display_ms: float | None = None
    layer_ms: Mapping[str, float] = field(default_factory=dict)
    time_s: float | None = None  # when it was shown; None is now
    temporal_ms: float | None = None
    source_gl_ms: float | None = None
    upload_gl_ms: float | None = None
    display_gl_ms: float | None = None
    latency_ms: float | None = None
    host_memory_mb: float | None = None  # None: the recorder reads it
    card_memory_mb: float | None = None
    kernels: Mapping[str, str] = field(default_factory=dict)  # by layer: "own" or "cudnn"
    warm_up: str = ""  # why the row holds work of our own, such as "start-up" or "tuning"
    marker: str = ""
    start_s: Mapping[str, float] = field(default_factory=dict)  # by stage: when the host began it


@dataclass(frozen=True)
class Setup:
    """What all the rows of one file have in common."""

    model: str
    backend: str
    device: str
    driver: str | None
    vsync: bool
    layers: tuple[str, ...]
    temporal: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def steps(self) -> tuple[str, ...]:
        return (*self.layers, TEMPORAL) if self.temporal else self.layers

    @property
    def clocks(self) -> dict[str, str]:
        denoiser_clock = "cuda" if self.backend == "cuda" else "host"
        clocks = dict.fromkeys((*self.steps, "denoise"), denoiser_clock) | dict.fromkeys(GL_STAGES, "gl")
        clocks |= dict.fromkeys(("frame", "source", "upload", "display", "latency"), "host")
        return {"time_s": "host"} | {f"{name}_ms": clock for name, clock in clocks.items()}


@cache
def environment() -> dict[str, Any]:
    """The first call takes many milliseconds, so make it before any frame that is timed."""
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {"platform": platform.platform(), "versions": versions}


def _cell(value: float | None, decimals: int = 4) -> str:
    return f"{value:.{decimals}f}" if value is not None and math.isfinite(value) else ""


def _describes_a_record(path: Path) -> bool:
    try:
        return {"format", "frames", "vsync"} <= set(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def _obstacle(path: Path) -> Path | None:
    """The file that a record at `path` would destroy. What is left beside a deleted record does not count."""
    if path.exists() and not (path.is_file() and path.stat().st_size == 0):
        return path
    return details_path(path) if details_path(path).exists() and not _describes_a_record(details_path(path)) else None


class _Part:
    """The files of one setup. A thread does all the slow flushing to disk, the last included."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.setup: Setup | None = None
        self.counts = dict.fromkeys(COUNTS, 0)
        self._continued_in: str | None = None
        self._kernels: dict[str, str] = {}
        self._failure: OSError | GrainlessError | None = None
        self._started = datetime.now(UTC).isoformat(timespec="seconds")
        self._start_s = time.perf_counter()
        self._end_s: float | None = None
        # Each row goes to the system at once.
        self._file = path.open("w", buffering=1, encoding="utf-8", errors="backslashreplace", newline="")
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._keep_synced, name="record", daemon=True)
        self._syncer.start()

    def _write(self, cells: Iterable[object]) -> None:
        # Only a writer whose lines end in CR LF quotes a cell that holds either.
        line = io.StringIO()
        csv.writer(line).writerow(cells)
        self._file.write(line.getvalue().removesuffix("\r\n") + "\n")

    def _write_header(self, steps: Iterable[str], layers: Iterable[str]) -> None:
        names = *COLUMNS, *map(layer_column, steps), *EXTRA_COLUMNS, *(f"{layer}_kernel" for layer in layers)
        self._write(map(text_to_cell, names))

    def add(self, row: FrameTimes, shown_s: float, setup: Setup) -> None:
        if self.setup is None:
            self._write_header(setup.steps, setup.layers)
            # A copy, or a caller who changes its dict would change what the earlier rows claim.
            self.setup = replace(setup, settings=copy.deepcopy(dict(setup.settings)))
            self._start_s = min(self._start_s, shown_s)  # rows arrive a few frames late
        key = [self.counts["denoised"], _cell(shown_s - self._start_s, 6)]
        times_ms = [row.frame_ms, row.source_ms, row.upload_ms, row.denoise_ms, row.display_ms]
        times_ms += [row.layer_ms.get(layer) for layer in setup.layers]
        times_ms += [row.temporal_ms] if setup.temporal else []
        self._write(
            [
                *key,
                row.width,
                row.height,
                *map(_cell, times_ms),
                *map(_cell, (row.source_gl_ms, row.upload_gl_ms, row.display_gl_ms, row.latency_ms)),
                *(_cell(memory_mb, 1) for memory_mb in (row.host_memory_mb, row.card_memory_mb)),
                *map(text_to_cell, (row.warm_up, row.marker)),
                *(_cell(row.start_s.get(stage, math.nan) - self._start_s, 6) for stage in STAGES[1:]),
                *(row.kernels.get(layer, "") for layer in setup.layers),
            ]
        )
        self._kernels = dict(row.kernels)
        self.counts["denoised"] += 1

    def _details(self, complete: bool) -> dict[str, Any]:
        setup = self.setup
        return {
            "format": FORMAT,
            "started": self._started,
            "duration_s": round((self._end_s or time.perf_counter()) - self._start_s, 3),
            "complete": complete,
            **{key: getattr(setup, "steps" if key == "layers" else key, None) for key in _SETUP_KEYS},
            "kernels": self._kernels,
            **environment(),
            "frames": dict(self.counts),
            "continued_in": self._continued_in,
        }

    def _sync(self, complete: bool) -> None:
        os.fsync(self._file.fileno())
        # Indenting is done in Python, which would hold up the frames for several times as long.
        text = json.dumps(self._details(complete), indent=2 if complete else None, default=str)
        write_atomically(details_path(self.path), text.encode() + b"\n")

    def _keep_synced(self) -> None:
        while not self._closing.is_set():
            # A passing failure (on Windows, a reader of the JSON) is ignored; wait() reports a lasting one.
            with contextlib.suppress(OSError, GrainlessError):
                self._sync(complete=False)
            self._closing.wait(SYNC_INTERVAL_S)
        try:
            with self._file:
                if self.setup is None:
                    self._write_header((), ())
                self._sync(complete=True)
        except (OSError, GrainlessError) as error:
            self._failure = error

    def finish(self, continued_in: str | None = None) -> None:
        """Returns at once."""
        if not self._closing.is_set():
            self._continued_in, self._end_s = continued_in, time.perf_counter()
            self._closing.set()

    def wait(self) -> str | None:
        """Waits until the files are whole on disk. Gives the reason, once, if they are not."""
        self._syncer.join()
        failure, self._failure = self._failure, None
        return None if failure is None else f"cannot finish {self.path}: {getattr(failure, 'strerror', failure)}"


class Recorder:
    """Raises RecordError when the disk refuses a write. No run gives the same times again, so only `overwrite`
    replaces a record."""

    def __init__(self, path: Path | str, *, overwrite: bool = False) -> None:
        path = Path(path)
        if path.suffix.lower() == ".json" or not path.name:
            raise RecordError(f"cannot record to {path}: give a name that ends in .csv")
        environment()
        self._process = psutil.Process()
        try:
            if not overwrite and (obstacle := _obstacle(path)):
                raise RecordError(f"{obstacle} already exists; record under another name, or pass --overwrite")
            path.parent.mkdir(parents=True, exist_ok=True)
            self._parts = [_Part(path)]
        except OSError as error:
            raise RecordError(f"cannot record to {path}: {error.strerror}") from None

    @property
    def paths(self) -> list[Path]:
        return [part.path for part in self._parts]

    @property
    def path(self) -> Path:
        """The file being written: RUN.csv, then RUN.2.csv after a change of setup, and so on."""
        return self._parts[-1].path

    def add(self, row: FrameTimes, setup: Setup) -> None:
        """`setup` is the one that the frame was made with, which for a late row may not be today's."""
        shown_s = time.perf_counter() if row.time_s is None else row.time_s
        if row.host_memory_mb is None:
            row = replace(row, host_memory_mb=self._process.memory_info().rss / 2**20)
        try:
            if self._parts[-1].setup not in (None, setup):
                self._start_next_part()
                row = replace(row, warm_up=row.warm_up or "switch")  # its frame_ms began under the old setup
            self._parts[-1].add(row, shown_s, setup)
        except OSError as error:
            raise RecordError(f"cannot record to {self.path}: {error.strerror}") from None

    def count(self, window: int = 0, source: int = 0, dropped: int = 0) -> None:
        """Adds to the frames drawn, the frames that the source made, and those of them never denoised."""
        for name, more in (("window", window), ("source", source), ("dropped", dropped)):
            self._parts[-1].counts[name] += more

    def _start_next_part(self) -> None:
        first, taken, number = self._parts[0].path, set(self.paths), 2
        while True:
            path = first.with_name(f"{first.stem}.{number}{first.suffix or '.csv'}")
            if path not in taken and not _obstacle(path):
                break
            number += 1
        self._parts.append(_Part(path))
        self._parts[-2].finish(continued_in=path.name)

    def close(self) -> None:
        self._parts[-1].finish()
        if failures := [failure for part in self._parts if (failure := part.wait())]:
            raise RecordError(failures[0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
