"""The CUDA engine: each layer by cuDNN or by a kernel of our own, whichever the card runs faster."""

import threading
import weakref
from collections import OrderedDict
from dataclasses import asdict, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .. import known_answer
from ..engine import EngineUnavailableError, Job
from ..network import Network
from ..tiles import plan_tiles
from ..transfer import Encoding, Image
from . import cudnn, libraries
from .call_arrays import CallArrays
from .frame import Frame
from .kernel_store import KernelStore
from .launch import Kernels, enqueue_all
from .pipeline import Pipeline, build_pipeline
from .policy import PipelineKey, chosen_kernels, gains_from_half_sums
from .runtime import Arena, Card, CudaError, OutOfMemoryError, Stream, find_card, on_device
from .selection import Workbench
from .stage import Queue
from .steps import padded_channels
from .stopwatch import Stopwatch
from .tuning import Tuning
from .turns import Turns

_PIPELINES_KEPT, _FRAMES_KEPT = 6, 16
_WARM_UP_CALLS = 4  # a plain one, then one that captures a graph for each of the stopwatch's laps
_LARGEST_TENSOR_ELEMENTS = 2**31 - 1  # past this cuDNN leaves the tensor cores
_OLDEST_ARCHITECTURE = 75
_CAPTURES_BEFORE_NOTICE = 3


@lru_cache(_PIPELINES_KEPT)
def largest_tile_px(network: Network) -> int:
    widest = max(
        max(padded_channels(layer.source_channels) + padded_channels(layer.skip_channels), layer.out_channels + 7)
        / 4**layer.level
        for layer in network.layers
    )
    return int(_LARGEST_TENSOR_ELEMENTS / widest)


def _add_once(texts: list[str], *more: str) -> None:
    texts.extend(text for text in dict.fromkeys(more) if text not in texts)


def _usable_card(device: int | None) -> Card:
    card = find_card(device)
    if card.architecture < _OLDEST_ARCHITECTURE:
        raise EngineUnavailableError(
            f"{card.name} (sm_{card.architecture}) is too old: "
            f"the CUDA engine needs sm_{_OLDEST_ARCHITECTURE} (GeForce RTX 20) or newer"
        )
    return card


class CudaEngine:
    """For one thread at a time, though not always the same one.

    `tune=False` keeps the first sound guess. `kernels` takes the place of GRAINLESS_CUDA_KERNELS.
    """

    backend = "cuda"
    takes_device_arrays = True

    def __init__(self, device: int | None = None, *, tune: bool = True, kernels: str | None = None) -> None:
        kernels = kernels or chosen_kernels()
        self.max_tile_px = 3840 * 2176
        self.notices: list[str] = []
        self.refusals: list[str] = []  # the plans that were passed over, and why
        self._pipelines: OrderedDict[PipelineKey, Pipeline] = OrderedDict()  # the next to be dropped comes first
        self._ready: dict[tuple[object, ...], tuple[Frame, Pipeline]] = {}  # for a call like an earlier one
        self._last: Pipeline | None = None
        self._activations, self._staging = Arena(), Arena()
        self._tuning: Tuning | None = None
        self._total_ms: float | None = None
        self._is_warming_up = False
        self._tunes, self._uses_graphs, self._is_closed = False, True, False
        self._kernels = "cudnn"  # until the engine has started
        try:
            self.card = _usable_card(device)
            self.device_name, self._gains_from_half_sums = self.card.name, gains_from_half_sums(self.card)
            self._store = KernelStore(self.card, partial(_add_once, self.notices))
            with on_device(self.card.ordinal):
                self._queue = Queue(Kernels())
                self._turns, self._stopwatch = Turns(self._queue.stream), Stopwatch()
                self._check_known_answer()
        except RuntimeError as error:  # CuPy's, or the bindings' when a library is missing
            raise EngineUnavailableError(f"CUDA does not start: {libraries.first_line(error)}") from None
        except CudaError as error:
            raise EngineUnavailableError(str(error)) from None
        self._tunes, self._kernels = tune, kernels

    @property
    def stream(self) -> Stream:
        return self._queue.stream

    @property
    def lock(self) -> threading.Lock:
        """To be held while work is put on `stream`."""
        return self._turns.lock

    @property
    def is_tuning(self) -> bool:
        """Whether planning, compiling or timing goes on, or the last call was one of the first and slower ones."""
        tuning = self._tuning
        return self._is_warming_up or (tuning is not None and not tuning.is_done)

    def run(self, job: Job) -> Any:
        stream = self._queue.stream
        with on_device(self.card.ordinal):
            arrays, frame, pipeline = self._made_ready(job)
            with self._turns.lock:
                stream.follow(arrays.streams)
                try:
                    self._enqueue(job, arrays, frame, pipeline)
                finally:
                    stream.precede(arrays.streams)
            self._last = pipeline
            self._is_warming_up = pipeline.runs <= _WARM_UP_CALLS * len(frame.tiles)
            if len(failures := pipeline.capture_failures) == _CAPTURES_BEFORE_NOTICE:
                self._notice(f"CUDA graph capture failed, so kernels go one by one until it works: {failures[0]}")
            # A size that is seen only once would never gain from it.
            if pipeline.wants_tuning and pipeline.runs > len(frame.tiles):
                self._start_tuning(pipeline)
        return arrays.result

    def _enqueue(self, job: Job, arrays: CallArrays, frame: Frame, pipeline: Pipeline) -> None:
        """Waits for the card only if the arrays are NumPy's, or to report on a tile."""
        stream, layers, tiles = self._queue.stream, pipeline.outputs, len(frame.tiles)
        lap = self._stopwatch.next_lap()
        stream.record(lap.start)
        if arrays.on_host:
            frame.upload(arrays)
        for tile in range(tiles):
            if tile and job.report:
                stream.synchronize()
                job.report(tile / tiles)
            enqueue_all(stream, frame.before[tile])
            pipeline.enqueue(self._queue, lap.marks(tile, len(layers)), as_graph=self._uses_graphs and tiles == 1)
            enqueue_all(stream, frame.after[tile])
        if arrays.on_host:
            frame.download(arrays)
        stream.record(lap.stop)
        lap.layers, lap.tiles = layers, tiles

    def feature_maps(self, job: Job, layer: str) -> Image:
        channels, stream = job.network.layer(layer).out_channels, self._queue.stream
        with on_device(self.card.ordinal):
            arrays, frame, pipeline = self._made_ready(replace(job, out=None))
            tensor, tile = pipeline.outputs[layer], frame.tiles[0]
            halves = np.empty((tensor.height, tensor.width, tensor.channels), np.float16)
            with self._turns.lock, stream.in_line_with(arrays.streams):
                if arrays.on_host:
                    frame.upload(arrays)
                enqueue_all(stream, frame.before[0])
                pipeline.enqueue_until(layer)
                stream.download(pipeline.address(tensor), halves)
        shrink = pipeline.input.height // tensor.height
        rows, columns = (-(-(span.stop - span.start) // shrink) for span in (tile.rows, tile.columns))
        return halves[:rows, :columns, :channels].astype(np.float32)

    def timings(self, wait: bool) -> dict[str, float] | None:
        if self._is_closed:
            return None
        with on_device(self.card.ordinal):
            layer_ms, self._total_ms = self._stopwatch.read(wait) or (None, None)
        return layer_ms

    def total_ms(self) -> float | None:
        return self._total_ms

    def layer_kernels(self) -> dict[str, str]:
        """Whose kernel ran each layer of the last call: "own" or "cudnn"."""
        return dict(self._last.kernels) if self._last else {}

    def finish_tuning(self) -> None:
        """Tunes for the last call's model and size, and waits for it: for a benchmark, which wants the final speed."""
        with on_device(self.card.ordinal):
            self._adopt_tuning(wait=True)
            if self._last and (pipeline := self._pipelines.get(self._last.key)):
                self._start_tuning(pipeline)
                self._adopt_tuning(wait=True)

    def report(self) -> dict[str, Any]:
        """How the last call's model and size run, as plain data."""
        pipeline = self._pipelines.get(self._last.key) if self._last else None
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
                for name, verdict in self._store.failures.items()
            },
        }

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        try:
            with on_device(self.card.ordinal):
                self._free_memory()
                self._store.close()
        except CudaError:
            pass  # a context that has failed refuses every call, and the first failure was already raised
        del self._queue, self._turns, self._stopwatch

    def _notice(self, text: str) -> None:
        _add_once(self.notices, text)

    def _check_known_answer(self) -> None:
        job = known_answer.small_job()
        if not known_answer.agrees(self.run(job), known_answer.work_out(job)):
            raise CudaError(f"{self.device_name} gives a wrong result for a small known frame")
        (pipeline,) = self._pipelines.values()
        # Then as a graph, at the second attempt if need be. Each frame differs, so a graph that does nothing fails.
        for _ in range(2):
            job = replace(job, image=job.image[::-1], albedo=job.albedo[::-1])
            is_right = known_answer.agrees(self.run(job), known_answer.work_out(job))
            if pipeline.graphs:
                break
        if not is_right:
            self._stop_using_graphs("it gives a wrong result")
        else:
            try:
                self._stopwatch.read(wait=True)
            except CudaError as error:
                self._stop_using_graphs(str(error))
        self._pipelines.clear()
        self._stopwatch, self._last, self._is_warming_up = Stopwatch(), None, False

    def _stop_using_graphs(self, reason: str) -> None:
        self._uses_graphs = False
        self._notice(f"a CUDA graph does not work here, so kernels go one by one: {reason}")

    def _made_ready(self, job: Job) -> tuple[CallArrays, Frame, Pipeline]:
        if self._tuning:
            self._adopt_tuning(wait=False)
        try:
            arrays = CallArrays(job, self.card.ordinal)
        except OutOfMemoryError:
            self._free_memory()
            arrays = CallArrays(job, self.card.ordinal)
        options = job.network, job.encoding, job.input_scale, job.repair, job.half_sums, self.max_tile_px
        key = *options, arrays.shape, *arrays.layouts, self._staging.moves, self._activations.moves
        if ready := self._ready.get(key):
            ready[0].point_at(arrays)
            return arrays, *ready
        frame, pipeline = self._prepare(job, arrays)
        if not arrays.on_host and len(frame.tiles) == 1:
            if len(self._ready) == _FRAMES_KEPT:
                self._ready.clear()
            self._ready[key] = frame, pipeline
        return arrays, frame, pipeline

    def _prepare(self, job: Job, arrays: CallArrays) -> tuple[Frame, Pipeline]:
        """Reserves the call's memory. If there is too little, frees all that can go, then halves the tiles."""
        limit_px, failures = min(self.max_tile_px, largest_tile_px(job.network)), 0
        half_sums, shape = job.half_sums and self._gains_from_half_sums, arrays.shape
        while True:
            tiles = plan_tiles(shape[0], shape[1], job.network.tile_overlap_px, limit_px)
            height, width = tiles[0].rows.padded_px, tiles[0].columns.padded_px
            key = PipelineKey(job.network, height, width, half_sums, self._kernels)
            try:
                frame = Frame(self._queue, self._staging, job, arrays, tiles)
                pipeline = self._pipeline(key, job.encoding)
            except OutOfMemoryError as error:
                if height * width > limit_px and failures:
                    size = f"{shape[1]}x{shape[0]}"
                    raise OutOfMemoryError(f"too little GPU memory for {size}: {error}; try --backend cpu") from None
            else:
                if failures > 1:
                    self.max_tile_px = limit_px
                    self._notice(f"the card is short of memory, so images are cut into tiles of {width}x{height}")
                frame.connect(pipeline.input, pipeline.address(pipeline.input), pipeline.address(pipeline.output))
                return frame, pipeline
            self._free_memory()
            libraries.cupy().get_default_memory_pool().free_all_blocks()
            failures += 1
            if failures > 1:
                limit_px = height * width // 2

    def _pipeline(self, key: PipelineKey, encoding: Encoding) -> Pipeline:
        if key not in self._pipelines:
            self._is_warming_up = True
            bench = Workbench(self.card, self._queue, self._activations)
            # Building waits for the stream, so whatever is dropped below is no longer running.
            self._pipelines[key] = build_pipeline(bench, self._store, key, encoding)
            _add_once(self.notices, *bench.notices)
            _add_once(self.refusals, *bench.refusals)
            if len(self._pipelines) > _PIPELINES_KEPT:
                self._pipelines.popitem(last=False)
                self._ready.clear()
        self._pipelines.move_to_end(key)
        self._pipelines[key].place(self._queue, self._activations)
        return self._pipelines[key]

    def _start_tuning(self, pipeline: Pipeline) -> None:
        if self._tunes and self._tuning is None and pipeline.wants_tuning:
            self._tuning = Tuning(self.card, self._queue.kernels, self._store, self._turns, pipeline)
            # Also at exit: a thread left inside the driver would crash the interpreter's shutdown.
            self._cancel_tuning = weakref.finalize(self, self._tuning.cancel)

    def _adopt_tuning(self, wait: bool) -> None:
        tuning = self._tuning
        if tuning is None or not (wait or tuning.is_done):
            return
        tuning.wait()
        self._cancel_tuning.detach()
        self._tuning, untuned = None, tuning.pipeline
        _add_once(self.notices, *tuning.notices)
        _add_once(self.refusals, *tuning.refusals)
        if tuning.result is None:
            untuned.wants_tuning = False
        elif untuned.key in self._pipelines:
            self._queue.stream.synchronize()  # the old plans may still be running
            self._pipelines[untuned.key] = tuning.result
            self._ready.clear()

    def _free_memory(self) -> None:
        if self._tuning:
            self._cancel_tuning()
            self._tuning = None
        self._queue.stream.synchronize()
        self._pipelines.clear()
        self._ready.clear()
        self._last = None
        self._activations.release()
        self._staging.release()
