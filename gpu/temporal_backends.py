"""What runs the temporal blend of arrays in host memory: the C kernel, or NumPy where that was not built."""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from . import blend, convergence
from .cpu.cores import thread_count_for
from .cpu.temporal import CpuTemporal
from .engine import EngineUnavailableError
from .transfer import Image


class TemporalBackend(Protocol):
    """blend.py's functions. A prepared frame is in whatever form suits the backend, and any thread may call."""

    def prepare(self, noisy: Any, denoised: Any, albedo: Any, normal: Any) -> Any: ...

    def first_past(self, denoised: Any, albedo: Any, normal: Any) -> Any: ...

    def with_past(
        self, images: Sequence[Any], past: Any, motion: Any, most_frames: float, out: Image
    ) -> tuple[Any, Image]:
        """`images` are `prepare`'s. Fills the packed `out`, uses up `past`, and gives the new one and 1 - trust."""

    def with_neighbours(self, now: Any, neighbours: list[tuple[Any, Any]]) -> Image: ...

    def chain(self, newer: Any, older: Any) -> Image: ...

    def restore_detail(self, clean: Image, mean: Any, variance: Any, frames: int) -> None:
        """convergence.py's."""


class NumpyTemporal:
    prepare = staticmethod(blend.prepare)
    with_neighbours = staticmethod(blend.with_neighbours)
    chain = staticmethod(blend.chain)
    restore_detail = staticmethod(convergence.restore_detail)

    def first_past(self, denoised: Any, albedo: Any, normal: Any) -> Any:
        return blend.prepare(denoised, denoised, albedo, normal)

    def with_past(
        self, images: Sequence[Any], past: Any, motion: Any, most_frames: float, out: Image
    ) -> tuple[Any, Image]:
        past, trust = blend.with_past(blend.prepare(*images), past, motion, most_frames)
        np.square(past.root, out=out)
        return past, 1 - trust[..., 0]


@functools.cache  # counting the allowed cores reads files
def host_temporal_backend(threads: int | None) -> TemporalBackend:
    return _backend(thread_count_for(threads))


@functools.cache
def _backend(thread_count: int) -> TemporalBackend:
    try:
        return CpuTemporal(thread_count=thread_count)
    except EngineUnavailableError:
        return NumpyTemporal()
