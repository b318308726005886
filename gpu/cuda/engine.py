"""The CUDA engine: each layer by cuDNN or by a kernel of our own, whichever the GPU runs faster."""

from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import numpy as np

from .. import known_answer
from ..engine import EngineUnavailableError, Job, Peaks
from ..network import Network
from ..tiles import plan_tiles
from ..transfer import Image
from .best import CudaSteps
from .convergence import CudaConvergence
from .ops.launch import enqueue_all
from .ops.policy import PipelineKey, allows_half_sums, chosen_kernels
from .ops.pre_post import PrePost
from .ops.queue import FrameQueue
from .ops.steps import padded_channels
from .peak import measure_peaks
from .pipeline import Pipeline
from .pipeline_cache import PIPELINES_KEPT, PipelineCache, add_once
from .runtime import cudnn, libraries
from .runtime.api import Arena, CudaError, Device, OutOfMemoryError, find_device, on_device
from .runtime.arrays import CallArrays
from .runtime.timers import Lap, Stopwatch
from .temporal import CudaHistory

# In a row, at one size. Tuning takes memory and many seconds, which a short job or a passing size would not repay.
CALLS_BEFORE_TUNING = 100

_CALL_FORMS_KEPT = 4 * PIPELINES_KEPT
_LARGEST_TENSOR_ELEMENTS = 2**31 - 1  # past this cuDNN leaves the tensor cores
_OLDEST_ARCHITECTURE = 75


@lru_cache(PIPELINES_KEPT)
def largest_tile_px(network: Network) -> int:
    widest = max(
        max(padded_channels(layer.source_channels) + padded_channels(layer.skip_channels), layer.out_channels + 7)
        / 4**layer.level
        for layer in network.layers
    )
    return int(_LARGEST_TENSOR_ELEMENTS / widest)


def _usable_device(ordinal: int | None) -> Device:
    device = find_device(ordinal)
    if device.architecture < _OLDEST_ARCHITECTURE:
        raise EngineUnavailableError(
            f"{device.name} (sm_{device.architecture}) is too old: "
            f"the CUDA engine needs sm_{_OLDEST_ARCHITECTURE} (GeForce RTX 20) or newer"
        )
    return device


class CudaEngine:
    """For one thread at a time, though not always the same one.

    `tune=False` keeps the first sound guess. `kernels` takes the place of GRAINLESS_CUDA_KERNELS.
    """

    backend = "cuda"
    takes_device_arrays = True

    def __init__(self, ordinal: int | None = None, *, tune: bool = True, kernels: str | None = None) -> None:
        kernels = kernels or chosen_kernels()
        self.max_tile_px = 3840 * 2176
        self.notices: list[str] = []
        self.refusals: list[str] = []  # the plans that were passed over, and why
        self._ready: dict[tuple[object, ...], tuple[PrePost, Pipeline]] = {}  # for a call like an earlier one
        self._ready_for: object = None
        self._last: Pipeline | None = None
        self._calls_at_size = 0
        self._staging = Arena()
        self._times_next_call = self._has_timed_layers = False
        self._tunes, self._uses_graphs, self._is_closed = False, False, False
        self._kernels = "cudnn"  # until the engine has started
        try:
            self.device = _usable_device(ordinal)
            self.device_name, self._allows_half_sums = self.device.name, allows_half_sums(self.device)
            with on_device(self.device.ordinal):
                self._queue, self._stopwatch, self._unread_lap = FrameQueue(self.device), Stopwatch(), Lap()
                self._pipelines = PipelineCache(self._queue, self.notices, self.refusals)
                self._convergence = CudaConvergence(self._queue)
                self._check_known_answer()
        except RuntimeError as error:  # CuPy's, or the bindings' when a library is missing
            raise EngineUnavailableError(f"CUDA does not start: {libraries.first_line(error)}") from None
        except CudaError as error:
            raise EngineUnavailableError(str(error)) from None
        self._tunes, self._kernels = tune, kernels

    def new_history(self) -> CudaHistory:
        return CudaHistory(self._queue)

    def new_best_steps(self) -> CudaSteps:
        return CudaSteps(self._queue)

    def restore_detail(self, clean: Any, mean: Any, variance: Any, frames: int, stream: Any) -> None:
        self._convergence.restore_detail(clean, mean, variance, frames, stream)

    def measure_peaks(self) -> Peaks:
        return measure_peaks(self.device.ordinal)

    @property
    def is_tuning(self) -> bool:
        """Whether planning, compiling or timing goes on, or the last call was the first and slowest of its kind."""
        last = self._last
        return last is not None and (last.runs <= 1 or last.awaits_trial or self._pipelines.is_building)

    def run(self, job: Job) -> Any:
        stream = self._queue.stream
        with on_device(self.device.ordinal):
            arrays, pre_post, pipeline = self._made_ready(job)
            with self._queue.lock:
                if self._uses_graphs:
                    self._pipelines.capture(self._stopwatch.laps if self._has_timed_layers else [])
                stream.follow(arrays.streams)
                try:
                    self._enqueue(job, arrays, pre_post, pipeline)
                finally:
                    stream.precede(arrays.streams)
            self._improve(pipeline, job.is_main)
        return arrays.result

    def _enqueue(self, job: Job, arrays: CallArrays, pre_post: PrePost, pipeline: Pipeline) -> None:
        """Waits for the GPU only if the arrays are NumPy's, or to report on a tile."""
        stream, tiles = self._queue.stream, len(pre_post.tiles)
        # Events between the layers keep the GPU from running them back to back, so only a reader gets any.
        timed = pipeline.outputs if self._times_next_call and job.is_main else ()
        self._times_next_call &= not job.is_main
        lap = self._stopwatch.next_lap() if job.is_main else self._unread_lap
        stream.record(lap.start)
        if arrays.on_host:
            pre_post.upload(arrays)
        for tile in range(tiles):
            if tile and job.report:
                stream.synchronize()
                job.report(tile / tiles)
            enqueue_all(stream, pre_post.before[tile])
            pipeline.enqueue(self._queue, lap.marks(tile, len(timed)) if timed else ())
            enqueue_all(stream, pre_post.after[tile])
        if arrays.on_host:
            pre_post.download(arrays)
        stream.record(lap.stop)
        lap.layers, lap.tiles = timed, tiles
        if arrays.on_host:
            lap.stop.wait()

    def _improve(self, pipeline: Pipeline, is_main: bool) -> None:
        """Counts the call, and starts on a better pipeline in the background if it is time to."""
        if is_main:
            key, last, self._last = pipeline.key, self._last, pipeline
            is_same_size = last is not None and (last.key.height, last.key.width) == (key.height, key.width)
            self._calls_at_size = self._calls_at_size * is_same_size + 1
        pipeline.runs += 1
        if pipeline.awaits_trial:
            if not self._pipelines.store.is_judging:
                self._pipelines.start_on_mma_kernels(pipeline)
        elif self._tunes and pipeline.wants_tuning and self._calls_at_size >= CALLS_BEFORE_TUNING:
            self._pipelines.start_tuning(pipeline)

    def feature_maps(self, job: Job, layer: str) -> Image:
        channels, stream = job.network.layer(layer).out_channels, self._queue.stream
        with on_device(self.device.ordinal):
            arrays, pre_post, pipeline = self._made_ready(replace(job, out=None))
            tensor, tile = pipeline.outputs[layer], pre_post.tiles[0]
            halves = np.empty((tensor.height, tensor.width, tensor.channels), np.float16)
            with self._queue.lock, stream.in_line_with(arrays.streams):
                if arrays.on_host:
                    pre_post.upload(arrays)
                enqueue_all(stream, pre_post.before[0])
                pipeline.enqueue_until(layer)
                stream.download(pipeline.address(tensor), halves)
        shrink = pipeline.input.height // tensor.height
        rows, columns = (-(-(span.stop - span.start) // shrink) for span in (tile.rows, tile.columns))
        return halves[:rows, :columns, :channels].astype(np.float32)

    def timings(self, wait: bool) -> dict[str, float] | None:
        """Asking has the next call time its layers. With `wait`, those of a call that did not are run again."""
        if self._is_closed:
            return None
        self._times_next_call = self._has_timed_layers = True
        with on_device(self.device.ordinal):
            if wait and (lap := self._stopwatch.laps[0]).tiles:
                if not lap.layers:
                    self._time_layers(lap)
                lap.stop.wait()
            return self._stopwatch.layer_ms()

    def _time_layers(self, lap: Lap) -> None:
        """On whatever the buffer holds by now."""
        if pipeline := self._current():
            with self._queue.lock:
                pipeline.enqueue(self._queue, ())  # keeps the GPU busy while the timed runs are enqueued
                for tile in range(lap.tiles):
                    pipeline.enqueue(self._queue, lap.marks(tile, len(pipeline.outputs)))
            self._queue.stream.synchronize()
            lap.layers = pipeline.outputs

    def total_ms(self) -> float | None:
        if self._is_closed:
            return None
        with on_device(self.device.ordinal):
            return self._stopwatch.total_ms()

    def layer_kernels(self) -> dict[str, str]:
        """Whose kernel ran each layer of the last call: "own" or "cudnn"."""
        return dict(self._last.kernels) if self._last else {}

    def finish_trials(self) -> None:
        with on_device(self.device.ordinal):
            self._pipelines.adopt(wait=True)
            if (pipeline := self._current()) and pipeline.awaits_trial:
                self._pipelines.start_on_mma_kernels(pipeline)
                self._pipelines.adopt(wait=True)

    def finish_tuning(self) -> None:
        with on_device(self.device.ordinal):
            self._pipelines.adopt(wait=True)
            if self._tunes and (pipeline := self._current()) and pipeline.wants_tuning:
                self._pipelines.start_tuning(pipeline)
                self._pipelines.adopt(wait=True)

    def _current(self) -> Pipeline | None:
        """What the last call would run on now."""
        return self._pipelines.find(self._last.key) if self._last else None

    def report(self) -> dict[str, Any]:
        with on_device(self.device.ordinal):
            pipeline = self._current()
        if pipeline is None:
            return {}
        return {
            "cudnn": cudnn.version(),
            "kernels": pipeline.key.kernels,
            "half_sums_allowed": pipeline.key.half_sums,
            "psnr_db_from_cudnn": pipeline.psnr_db,
            "tuned": pipeline.is_tuned,
            "graph": bool(pipeline.graphs),
            "activation_bytes": pipeline.layout.size_bytes,
            "layers": {name: asdict(choice) for name, choice in pipeline.choices.items()},
            "refusals": list(self.refusals),
            "candidates_ms": pipeline.candidates_ms,
            "failed_trials": {
                name: {"failure": verdict.failure, "output": verdict.output}
                for name, verdict in self._pipelines.store.failures.items()
            },
        }

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        try:
            with on_device(self.device.ordinal):
                self._free_memory()
                self._pipelines.store.close()
        except CudaError:
            pass  # a context that has failed refuses every call, and the first failure was already raised
        self._last = None
        del self._queue, self._stopwatch, self._unread_lap, self._pipelines, self._convergence

    def _check_known_answer(self) -> None:
        job = known_answer.small_job()
        if not known_answer.agrees(self.run(job), known_answer.work_out(job)):
            raise CudaError(f"{self.device_name} gives a wrong result for a small known frame")
        self._uses_graphs = True
        try:
            # As a graph, and as one with events. Each frame differs, so a graph that does nothing fails.
            for flip in (np.flipud, np.fliplr):
                job = replace(job, image=flip(job.image), albedo=flip(job.albedo))
                if not known_answer.agrees(self.run(job), known_answer.work_out(job)):
                    raise CudaError("it gives a wrong result")
                self.timings(wait=False)
        except CudaError as error:
            self._uses_graphs = False
            add_once(self.notices, f"a CUDA graph does not work here, so kernels go one by one: {error}")
        self._free_memory()
        self._stopwatch, self._times_next_call, self._has_timed_layers = Stopwatch(), False, False

    @property
    def _memory_version(self) -> object:
        return self._staging.moves, self._pipelines.version

    def _made_ready(self, job: Job) -> tuple[CallArrays, PrePost, Pipeline]:
        self._pipelines.adopt(wait=False)
        try:
            arrays = CallArrays(job, self.device.ordinal)
        except OutOfMemoryError:
            self._free_memory()
            arrays = CallArrays(job, self.device.ordinal)
        options = job.network, job.encoding, job.input_scale, job.repair, job.half_sums, self.max_tile_px
        key = *options, arrays.shape, *arrays.layouts
        if self._ready_for == self._memory_version and (ready := self._ready.get(key)):
            ready[0].point_at(arrays)
            return arrays, *ready
        pre_post, pipeline = self._prepare(job, arrays)
        if self._ready_for != self._memory_version or len(self._ready) == _CALL_FORMS_KEPT:
            self._ready, self._ready_for = {}, self._memory_version
        if not arrays.on_host and len(pre_post.tiles) == 1:
            self._ready[key] = pre_post, pipeline
        return arrays, pre_post, pipeline

    def _prepare(self, job: Job, arrays: CallArrays) -> tuple[PrePost, Pipeline]:
        """Reserves the call's memory. If there is too little, frees all that can go, then halves the tiles."""
        limit_px, failures = min(self.max_tile_px, largest_tile_px(job.network)), 0
        half_sums, shape = job.half_sums and self._allows_half_sums and self._kernels != "cudnn", arrays.shape
        while True:
            tiles = plan_tiles(shape[0], shape[1], job.network.tile_overlap_px, limit_px)
            height, width = tiles[0].rows.padded_px, tiles[0].columns.padded_px
            key = PipelineKey(job.network, height, width, half_sums, self._kernels)
            try:
                pre_post = PrePost(self._queue, self._staging, job, arrays, tiles)
                pipeline = self._pipelines.get(key, job.encoding)
            except OutOfMemoryError as error:
                if height * width > limit_px and failures:
                    size = f"{shape[1]}x{shape[0]}"
                    raise OutOfMemoryError(f"too little GPU memory for {size}: {error}; try --backend cpu") from None
            else:
                if failures > 1:
                    self.max_tile_px = limit_px
                    add_once(
                        self.notices, f"the GPU is short of memory, so images are cut into tiles of {width}x{height}"
                    )
                pre_post.connect(pipeline.input, pipeline.address(pipeline.input), pipeline.address(pipeline.output))
                return pre_post, pipeline
            self._free_memory()
            libraries.cupy().get_default_memory_pool().free_all_blocks()
            failures += 1
            if failures > 1:
                limit_px = height * width // 2

    def _free_memory(self) -> None:
        self._pipelines.clear()
        self._ready.clear()
        self._last = None
        self._staging.release()
        self._convergence.memory.release()
