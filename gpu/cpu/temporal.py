"""Runs the temporal blend and the restoring of detail in C. native/warp.h lays out the planes of a prepared frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import convergence
from ..blend import BLOCK_PX, GENTLE_DISTRUST, GUIDE_GAIN, STEEP_DISTRUST, change_gain, light_gains
from ..transfer import Image
from .binding import Blend, Convergence, Picture, instruction_sets
from .memory import LINE_FLOATS, aligned_zeros, round_up
from .threads import Threads

_PLANES, _MARGIN_PX = 5, 32
_SCRATCH_PLANES = 8 * 11 + 5  # the ring, the sums, and room for the last one's margin
_LIGHT_SUMS = 7
_FEWEST_BAND_ROWS = 32  # each band works out ten rows of its neighbours again
_PICTURES = ("noisy", "denoised", "albedo", "normal")


def _plane_floats(width: int) -> int:
    # An odd number of cache lines, so that the planes of a row do not compete for the same few cache sets.
    return (round_up(width, LINE_FLOATS) + 2 * _MARGIN_PX) | LINE_FLOATS


@dataclass(eq=False)
class Planes:
    height: int
    width: int
    is_past: bool = False  # it has a count, not a noise
    spare: "Planes | None" = None  # the memory of the past before it, since new pages are slow to touch

    def __post_init__(self) -> None:
        self._floats = aligned_zeros(self.height * _PLANES * _plane_floats(self.width))
        self.address = self._floats.ctypes.data


class CpuTemporal:
    def __init__(self, instruction_set: str | None = None, thread_count: int = 1) -> None:
        available = instruction_sets()
        self._kernels = available[instruction_set or next(iter(available))]
        self._threads = Threads(thread_count)

    def _run(self, rows: Callable[..., None], height: int, width: int, pictures: dict[str, Any], **more: Any) -> None:
        sizes = {"height": height, "width": width, "plane_floats": _plane_floats(width)}
        described = {name: Picture.of(array) for name, array in pictures.items()}
        blend = Blend(**sizes, **described, **more, guide_gain=GUIDE_GAIN, change_gain=change_gain(height, width))
        blend.gentle_distrust, blend.steep_distrust = GENTLE_DISTRUST, STEEP_DISTRUST
        bands = min(self._threads.count, -(-height // _FEWEST_BAND_ROWS))

        def band(index: int) -> None:
            if index < bands:
                scratch = aligned_zeros(_SCRATCH_PLANES * blend.plane_floats)
                rows(blend, height * index // bands, height * (index + 1) // bands, scratch.ctypes.data)

        self._threads.run(band)

    def _blend(self, height: int, width: int, pictures: dict[str, Any], **more: Any) -> None:
        sums = np.zeros((-(-height // BLOCK_PX), -(-width // BLOCK_PX), _LIGHT_SUMS), np.float32)
        self._run(self._kernels.sum_light_rows, height, width, pictures, **more, light=sums.ctypes.data)
        gains = light_gains(sums)
        self._run(self._kernels.blend_rows, height, width, pictures, **more, light=gains.ctypes.data)

    def prepare(self, noisy: Any, denoised: Any, albedo: Any, normal: Any) -> Planes:
        planes = Planes(*denoised.shape[:2])
        pictures = dict(zip(_PICTURES, (noisy, denoised, albedo, normal), strict=True))
        self._run(self._kernels.prepare_rows, planes.height, planes.width, pictures, target=planes.address)
        return planes

    def first_past(self, denoised: Any, albedo: Any, normal: Any) -> Planes:
        return self.prepare(denoised, denoised, albedo, normal)

    def with_past(
        self, images: Sequence[Any], past: Planes, motion: Any, most_frames: float, out: Image
    ) -> tuple[Planes, Image]:
        size = past.height, past.width
        new, rejected = past.spare or Planes(*size), np.empty(size, np.float32)
        self._blend(
            *size,
            dict(zip(_PICTURES, images, strict=True), motion=motion),
            other=past.address,
            most_frames=most_frames * past.is_past,
            target=new.address,
            out=out.ctypes.data,
            rejected=rejected.ctypes.data,
        )
        new.is_past, new.spare, past.spare = True, past, None
        return new, rejected

    def with_neighbours(self, now: Planes, neighbours: list[tuple[Planes, Any]]) -> Image:
        size = now.height, now.width
        mean, out = Planes(*size), np.empty((*size, 3), np.float32)
        neighbours = neighbours or [(now, None)]
        for number, (other, motion) in enumerate(neighbours, 1):
            self._blend(
                *size,
                {"motion": motion},
                now=now.address,
                other=other.address,
                so_far=mean.address if number > 1 else None,
                target=mean.address,
                out=out.ctypes.data if number == len(neighbours) else None,
            )
        return out

    def chain(self, newer: Any, older: Any) -> Image:
        older, out = np.ascontiguousarray(older, np.float32), np.empty(newer.shape, np.float32)
        places = {"other": older.ctypes.data, "out": out.ctypes.data}
        self._run(self._kernels.chain_rows, len(out), out.shape[1], {"motion": newer}, **places)
        return out

    def restore_detail(self, clean: Image, mean: Any, variance: Any, frames: int) -> None:
        power, share = map(convergence.gaussian, (convergence.POWER_SIGMA_PX, convergence.SHARE_SIGMA_PX))
        height, width, _ = clean.shape
        job = Convergence(
            *map(Picture.of, (clean, mean, variance)), power.ctypes.data, share.ctypes.data, height, width
        )
        job.power_reach, job.share_reach, job.dark = len(power) // 2, len(share) // 2, convergence.dark_level(mean)
        job.caution, job.most_kept = convergence.caution(frames), convergence.most_kept(frames)
        job.least_power, job.faint_power = convergence.LEAST_POWER, convergence.FAINT_POWER
        scratch = np.zeros(3 * height * width + 2 * (width + len(power) + LINE_FLOATS), np.float32)
        self._kernels.restore_detail(job, scratch.ctypes.data)
