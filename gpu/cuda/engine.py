"""The CUDA engine: cuDNN for the convolutions, and our own kernels for all around them."""

import threading
import weakref
from collections import OrderedDict
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from .. import known_answer
from ..engine import EngineUnavailableError, Job
from ..network import Network
from ..tiles import Tile, plan_tiles
from ..transfer import Image
from . import cudnn, libraries
from .frame import Frame
from .launch import Kernels
from .pipeline import Pipeline, build_pipeline
from .runtime import Arena, CudaError, OutOfMemoryError, Stream, find_card, on_device
from .stage import Queue
from .steps import padded_channels
from .stopwatch import Stopwatch
from .tuning import Tuning, Turns

_PIPELINES_KEPT = 6
_LARGEST_TENSOR_ELEMENTS = 2**31 - 1  # past this cuDNN leaves the tensor cores

_Key = tuple[Network, int, int]


def largest_tile_px(network: Network) -> int:
    widest = max(
        max(padded_channels(layer.source_channels) + padded_channels(layer.skip_channels), layer.out_channels + 7)
        / 4**layer.level
        for layer in network.layers
    )
    return int(_LARGEST_TENSOR_ELEMENTS / widest)


class CudaEngine:
    """For one thread at a time, though not always the same one. `tune=False` keeps cuDNN's first sound guess."""

    backend = "cuda"
    takes_device_arrays = True

    def __init__(self, device: int | None = None, *, tune: bool = True) -> None:
        self.max_tile_px = 3840 * 2176
        self.notices: list[str] = []
        self.refusals: list[str] = []  # the cuDNN engines that were passed over, and why
        self._pipelines: OrderedDict[_Key, Pipeline] = OrderedDict()  # the last one used comes last
        self._activations, self._staging = Arena(), Arena()
        self._tuning: Tuning | None = None
        self._total_ms: float | None = None
        self._tunes, self._uses_graphs, self._is_closed = False, True, False
        try:
            self.card = find_card(device)
            self.device_name = self.card.name
            with on_device(self.card.ordinal):
                self._queue = Queue(Kernels())
                self._turns, self._stopwatch = Turns(self._queue.stream), Stopwatch()
                self._check_known_answer()
        except RuntimeError as error:  # CuPy's, or the bindings' when a library is missing
            raise EngineUnavailableError(f"CUDA does not start: {libraries.first_line(error)}") from None
        except CudaError as error:
            raise EngineUnavailableError(str(error)) from None
        self._tunes = tune

    @property
    def stream(self) -> Stream:
        return self._queue.stream

    @property
    def lock(self) -> threading.Lock:
        """To be held while work is put on `stream`."""
        return self._turns.lock

    @property
    def is_tuning(self) -> bool:
        """Whether compiling or timing goes on in the background, which slows frames."""
        tuning = self._tuning
        return tuning is not None and not tuning.is_done

    def run(self, job: Job) -> Any:
        stream = self._queue.stream
        with on_device(self.card.ordinal):
            frame, pipeline, tiles = self._prepare(job)
            layers = list(pipeline.outputs)
            as_graph = self._uses_graphs and len(tiles) == 1
            with self._turns.lock, stream.in_line_with(frame.streams):
                lap = self._stopwatch.next_lap()
                stream.record(lap.start)
                frame.load()
                for index, tile in enumerate(tiles):
                    frame.encode(tile, pipeline.input, pipeline.address(pipeline.input))
                    pipeline.enqueue(self._queue, lap.marks(index, len(layers)), as_graph)
                    frame.decode(tile, pipeline.address(pipeline.outputs[layers[-1]]))
                frame.store()
                stream.record(lap.stop)
                lap.layers, lap.tiles = layers, len(tiles)
            if pipeline.capture_failure:
                self._notice(f"CUDA graph capture failed, so kernels go one by one: {pipeline.capture_failure}")
            # A size that is seen only once would never gain from it.
            if pipeline.runs > len(tiles):
                self._start_tuning(pipeline)
        return frame.result

    def feature_maps(self, job: Job, layer: str) -> Image:
        channels, stream = job.network.layer(layer).out_channels, self._queue.stream
        with on_device(self.card.ordinal):
            frame, pipeline, tiles = self._prepare(replace(job, out=None))
            tensor = pipeline.outputs[layer]
            halves = np.empty((tensor.height, tensor.width, tensor.channels), np.float16)
            with self._turns.lock, stream.in_line_with(frame.streams):
                frame.load()
                frame.encode(tiles[0], pipeline.input, pipeline.address(pipeline.input))
                pipeline.enqueue_until(layer)
                stream.download(pipeline.address(tensor), halves)
        shrink = pipeline.input.height // tensor.height
        rows, columns = (-(-(span.stop - span.start) // shrink) for span in (tiles[0].rows, tiles[0].columns))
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
        pipeline = next(reversed(self._pipelines.values()), None)
        return dict.fromkeys(pipeline.outputs, "cudnn") if pipeline else {}

    def finish_tuning(self) -> None:
        """Tunes for the last call's model and size, and waits for it: for a benchmark, which wants the final speed."""
        with on_device(self.card.ordinal):
            self._adopt_tuning(wait=True)
            if self._pipelines:
                self._start_tuning(next(reversed(self._pipelines.values())))
                self._adopt_tuning(wait=True)

    def report(self) -> dict[str, Any]:
        """How the last call's model and size run, as plain data."""
        pipeline = next(reversed(self._pipelines.values()), None)
        if pipeline is None:
            return {}
        return {
            "cudnn": cudnn.version(),
            "tuned": pipeline.is_tuned,
            "graph": bool(pipeline.graphs),
            "activation_bytes": pipeline.layout.size_bytes,
            "layers": {name: asdict(choice) for name, choice in pipeline.choices.items()},
            "refusals": list(self.refusals),
        }

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        try:
            with on_device(self.card.ordinal):
                self._free_memory()
        except CudaError:
            pass  # a context that has failed refuses every call, and the first failure was already raised
        del self._queue, self._turns, self._stopwatch

    def _notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def _check_known_answer(self) -> None:
        job = known_answer.small_job()
        if not known_answer.agrees(self.run(job), known_answer.work_out(job)):
            raise CudaError(f"{self.device_name} gives a wrong result for a small known frame")
        # The second run is a graph. Its frame differs, so that a graph which does nothing cannot pass.
        job = replace(job, image=job.image[::-1], albedo=job.albedo[::-1])
        if not known_answer.agrees(self.run(job), known_answer.work_out(job)):
            self._stop_using_graphs("it gives a wrong result")
        else:
            try:
                self._stopwatch.read(wait=True)
            except CudaError as error:
                self._stop_using_graphs(str(error))
        self._pipelines.clear()
        self._stopwatch = Stopwatch()

    def _stop_using_graphs(self, reason: str) -> None:
        self._uses_graphs = False
        self._notice(f"a CUDA graph does not work here, so kernels go one by one: {reason}")

    def _prepare(self, job: Job) -> tuple[Frame, Pipeline, list[Tile]]:
        """Reserves the call's memory. If there is too little, frees all that can go, then halves the tiles."""
        self._adopt_tuning(wait=False)
        on_host = isinstance(job.image, np.ndarray)
        shape = tuple(job.image.shape if on_host else job.image.__cuda_array_interface__["shape"])
        limit_px, failures = min(self.max_tile_px, largest_tile_px(job.network)), 0
        while True:
            tiles = plan_tiles(shape[0], shape[1], job.network.tile_overlap_px, limit_px)
            height, width = tiles[0].rows.padded_px, tiles[0].columns.padded_px
            try:
                frame = Frame(self._queue, self._staging, self.card.ordinal, job, shape, tiled=len(tiles) > 1)
                pipeline = self._pipeline(job.network, height, width)
            except OutOfMemoryError as error:
                if height * width > limit_px and failures:
                    size = f"{shape[1]}x{shape[0]}"
                    raise OutOfMemoryError(f"too little GPU memory for {size}: {error}; try --backend cpu") from None
            else:
                if failures > 1:
                    self.max_tile_px = limit_px
                    self._notice(f"the card is short of memory, so images are cut into tiles of {width}x{height}")
                return frame, pipeline, tiles
            self._free_memory()
            libraries.cupy().get_default_memory_pool().free_all_blocks()
            failures += 1
            if failures > 1:
                limit_px = height * width // 2

    def _pipeline(self, network: Network, height: int, width: int) -> Pipeline:
        key = network, height, width
        if key not in self._pipelines:
            # Building waits for the stream, so whatever is dropped below is no longer running.
            pipeline, refusals = build_pipeline(self._queue, self._activations, self.card, network, height, width)
            self._pipelines[key] = pipeline
            self.refusals += [refusal for refusal in refusals if refusal not in self.refusals]
            if len(self._pipelines) > _PIPELINES_KEPT:
                self._pipelines.popitem(last=False)
        self._pipelines.move_to_end(key)
        self._pipelines[key].place(self._queue, self._activations)
        return self._pipelines[key]

    def _start_tuning(self, pipeline: Pipeline) -> None:
        if self._tunes and self._tuning is None and pipeline.wants_tuning:
            self._tuning = Tuning(self.card, self._queue, self._turns, pipeline)
            # Also at exit: a thread left inside the driver would crash the interpreter's shutdown.
            self._cancel_tuning = weakref.finalize(self, self._tuning.cancel)

    def _adopt_tuning(self, wait: bool) -> None:
        tuning = self._tuning
        if tuning is None or not (wait or tuning.is_done):
            return
        tuning.wait()
        self._cancel_tuning.detach()
        self._tuning, untuned = None, tuning.pipeline
        key = untuned.network, untuned.input.height, untuned.input.width
        if tuning.failure:
            self._notice(tuning.failure)
        if tuning.result is None:
            untuned.wants_tuning = False
        elif key in self._pipelines:
            self._queue.stream.synchronize()  # the old plans may still be running
            self._pipelines[key] = tuning.result

    def _free_memory(self) -> None:
        if self._tuning:
            self._cancel_tuning()
            self._tuning = None
        self._queue.stream.synchronize()
        self._pipelines.clear()
        self._activations.release()
        self._staging.release()
