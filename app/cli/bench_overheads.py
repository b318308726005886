"""What `grainless bench` adds about the time around the denoiser. Each is a ratio of two times taken in turns."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ...gpu import Denoiser
from ...gpu.neighbours import REACH, blend_neighbours, prepare_frame
from ...gpu.transfer import Image
from ..camera import Camera
from ..images.from_arrays import frame_from_arrays
from ..measure.bench.timing import render_of_size
from ..measure.bench.turns import times_in_turns
from ..sources.program import ProgramSource

Work = Callable[[], object]


@dataclass(frozen=True)
class Overhead:
    name: str
    quality: str
    width: int
    height: int
    ms: float
    beside: str
    beside_ms: float
    ratio: float  # the median, over the rounds, of the first time over the second


def _in_turns(work: Work, beside: Work, rounds: int, clock: Callable[[], float]) -> tuple[float, float, float]:
    ours, theirs = times_in_turns((work, beside), rounds, clock)[:, 0]
    return float(np.median(ours)), float(np.median(theirs)), float(np.median(ours / theirs))


def _zoom(width: int, height: int) -> Image:
    """The motion of a camera that moves in and to the side."""
    rows, columns = np.indices((height, width), np.float32)
    return np.dstack([3 - (columns - width / 2) / 100, (height / 2 - rows) / 100])


def overheads(denoiser: Denoiser, size: tuple[int, int], rounds: int, threads: int | None) -> Iterator[Overhead]:
    """With NumPy arrays, whatever the backend."""
    color, albedo, normal = render_of_size(*size)
    motion, history, source = _zoom(*size), denoiser.history(), ProgramSource("bench", Camera())
    denoised = denoiser(color, albedo, normal)

    def alone() -> None:
        denoiser(color, albedo, normal)

    def with_history() -> None:
        denoiser(color, albedo, normal, motion=motion, history=history)

    def shown() -> None:
        source.prepare(source.order(), frame_from_arrays("bench", color, albedo, normal), still=False)

    def blended() -> None:
        frame = prepare_frame(color, denoised, albedo, normal, motion, -motion, threads=threads)
        blend_neighbours(frame, [frame] * REACH, [frame] * REACH, threads=threads)

    works: dict[str, Work] = {"a call with a history": with_history, "Viewer.show, drawing aside": shown}
    if denoiser.quality != "realtime":
        works = {"the blend of --temporal": blended}
    for name, work in works.items():
        ms, beside_ms, ratio = _in_turns(work, alone, rounds, time.perf_counter)
        yield Overhead(name, denoiser.quality, *size, ms, "a plain call", beside_ms, ratio)
    if denoiser.quality == "realtime" and find_spec("OpenImageIO"):
        from .bench_files import whole_files

        with tempfile.TemporaryDirectory() as folder:
            ms, plain_ms, ratio = _in_turns(*whole_files(denoiser, size, Path(folder)), rounds, time.process_time)
        yield Overhead(
            "an EXR in a batch, CPU time", "realtime", *size, ms, "a plain read, call and write", plain_ms, ratio
        )
