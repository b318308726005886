"""The CPU engine: the whole call in C, on every allowed core."""

import functools
from collections import Counter

from ..engine import Job, Peaks
from ..host import HostEngine
from ..progress import part_of
from ..tiles import Tile, plan_tiles
from ..transfer import Image
from .binding import instruction_sets
from .cores import cpu_name
from .peak import measure_peaks
from .plan import ExecutionPlan, ring_bytes
from .pre_post import describe_frame, select_tile
from .schedule import Schedule
from .weights import pack_network

WORKING_BYTES = 1_100_000_000
_MOST_YIELDED_BYTES = 200_000_000  # to a job's other images; with less room, steps get too short to share out
_KEPT_PLANS = 7  # `best` runs six networks in turn, and one more for an alpha


class CpuEngine(HostEngine):
    backend = "cpu"
    max_tile_px = 1 << 30

    def __init__(self, instruction_set: str | None = None, thread_count: int | None = None) -> None:
        available = instruction_sets()
        instruction_set = instruction_set or next(iter(available))
        self.kernels = available[instruction_set]
        super().__init__(thread_count)
        self.device_name = f"{cpu_name()}, {self.threads.count} threads, {instruction_set}"
        self._packed = functools.lru_cache(2 * _KEPT_PLANS)(functools.partial(pack_network, lanes=self.kernels.lanes))
        self._plans: dict[tuple[object, ...], tuple[list[Tile], ExecutionPlan, int]] = {}

    def _fit(self, job: Job, stop_at: str | None) -> tuple[list[Tile], Schedule]:
        """Where the rings of rows would be too large, steps are made shorter; only then is the image tiled."""
        height, width = job.image.shape[:2]
        max_tile_px = min(self.max_tile_px, 2 * (height + 16) * (width + 16))
        step_threads, room_bytes = self.threads.count, WORKING_BYTES - min(job.held_bytes, _MOST_YIELDED_BYTES)
        while True:
            tiles = plan_tiles(height, width, job.network.tile_overlap_px, max_tile_px)
            size = tiles[0].rows.padded_px, tiles[0].columns.padded_px
            schedule = Schedule(job.network, *size, step_threads, stop_at)
            if ring_bytes(schedule, self.kernels.lanes) <= room_bytes or max_tile_px == 0:
                return tiles, schedule
            if step_threads > 1:
                step_threads //= 2
            else:
                max_tile_px //= 2

    def _prepare(self, job: Job) -> tuple[list[Tile], ExecutionPlan]:
        key = job.network, job.image.shape, self.max_tile_px
        if key not in self._plans:
            tiles, schedule = self._fit(job, None)
            size_bytes = ring_bytes(schedule, self.kernels.lanes)
            while self._plans and (
                len(self._plans) >= _KEPT_PLANS
                or job.held_bytes + size_bytes + sum(kept[2] for kept in self._plans.values()) > WORKING_BYTES
            ):
                del self._plans[next(iter(self._plans))]
            plan = ExecutionPlan(schedule, self._packed(job.network), self.kernels, self.threads)
            self._plans[key] = tiles, plan, size_bytes
        return self._plans[key][:2]

    def _denoise(self, job: Job, target: Image) -> dict[str, float]:
        tiles, plan = self._prepare(job)
        frame = describe_frame(job, target, self.kernels, self.threads)
        layer_ms: Counter[str] = Counter()
        for index, tile in enumerate(tiles):
            select_tile(frame, tile)
            layer_ms.update(plan.run(frame, part_of(job.report, index, len(tiles))))
        return dict(layer_ms)

    def feature_maps(self, job: Job, layer: str) -> Image:
        tiles, schedule = self._fit(job, layer)
        plan = ExecutionPlan(schedule, self._packed(job.network), self.kernels, self.threads)
        frame = describe_frame(job, None, self.kernels, self.threads)
        select_tile(frame, tiles[0])
        plan.run(frame)
        return plan.last_tensor()

    def measure_peaks(self) -> Peaks:
        return measure_peaks(self.kernels, self.threads)

    def close(self) -> None:
        self.threads.close()
        self._plans.clear()
        self._packed.cache_clear()
