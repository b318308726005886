"""The pipelines of recent models and sizes. They share one buffer, and better ones replace them between frames."""

import weakref
from collections import OrderedDict
from collections.abc import Callable
from functools import partial

from ..transfer import Encoding
from .autotune import Tuner
from .background import BackgroundBuild
from .first_guess import build_pipeline
from .ops.policy import PipelineKey
from .ops.queue import FrameQueue
from .pipeline import Pipeline
from .runtime.api import Arena, CudaError
from .runtime.timers import Lap
from .selection.candidates import Workbench
from .selection.kernel_cache import KernelCache

# A viewport's four sizes, each with the colour's model and the two that prefilter, and some to spare.
PIPELINES_KEPT = 16
_CAPTURES_BEFORE_NOTICE = 3


def add_once(texts: list[str], *more: str) -> None:
    texts.extend(text for text in dict.fromkeys(more) if text not in texts)


class PipelineCache:
    """For the frames' thread, with the GPU as its current device."""

    def __init__(self, queue: FrameQueue, notices: list[str], refusals: list[str]) -> None:
        self._queue, self._notices, self._refusals = queue, notices, refusals
        self.store = KernelCache(queue.device, partial(add_once, notices))
        self._pipelines: OrderedDict[PipelineKey, Pipeline] = OrderedDict()  # the next to be dropped comes first
        self._activations = Arena()
        self._replacements = 0
        self._building: BackgroundBuild | None = None
        self._captured_for: tuple[object, ...] = ()
        self._capture_failures: list[str] = []  # since the last success
        self._calls_until_capture = 0

    @property
    def version(self) -> tuple[int, int]:
        """Changes when a pipeline that was handed out may have moved, or been dropped."""
        return self._activations.moves, self._replacements

    @property
    def is_building(self) -> bool:
        return self._building is not None and not self._building.is_done

    def find(self, key: PipelineKey) -> Pipeline | None:
        return self.get(key, self._pipelines[key].encoding) if key in self._pipelines else None

    def get(self, key: PipelineKey, encoding: Encoding) -> Pipeline:
        if key not in self._pipelines:
            bench = Workbench(self._queue.device, self._queue, self._activations)
            # Building waits for the stream, so whatever is dropped below is no longer running.
            self._pipelines[key] = build_pipeline(bench, self.store, key, encoding, wait=key.kernels == "own")
            self._captured_for = ()
            add_once(self._notices, *bench.notices)
            add_once(self._refusals, *bench.refusals)
            if len(self._pipelines) > PIPELINES_KEPT:
                self._pipelines.popitem(last=False)
                self._replacements += 1
        self._pipelines.move_to_end(key)
        # All at once, so that going back to an earlier size finds it ready even if the buffer has grown since.
        base = self._activations.reserve(max(each.layout.size_bytes for each in self._pipelines.values()))
        for each in self._pipelines.values():
            each.place(self._queue, base)
        return self._pipelines[key]

    def capture(self, laps: list[Lap]) -> None:
        """Gives each pipeline a graph with no events, and one for each lap. To be called in the frames' turn."""
        self._calls_until_capture -= 1
        if (wanted := (self.version, len(laps))) == self._captured_for or self._calls_until_capture > 0:
            return
        try:
            for pipeline in reversed(self._pipelines.values()):
                for marks in ((), *(lap.marks(0, len(pipeline.layer_plans)) for lap in laps)):
                    pipeline.capture(self._queue, marks)
        except CudaError as error:
            # Other code in the process can spoil a capture by chance, so try again, ever less often.
            failures = self._capture_failures
            self._calls_until_capture = 2 ** len(failures)
            failures.append(str(error))
            if len(failures) == _CAPTURES_BEFORE_NOTICE:
                text = f"CUDA graph capture failed, so kernels go one by one until it works: {failures[0]}"
                add_once(self._notices, text)
        else:
            self._captured_for, self._capture_failures = wanted, []

    def start_on_mma_kernels(self, pipeline: Pipeline) -> None:
        """For one that awaited their trial. Does nothing while other work goes on."""
        store, key, encoding = self.store, pipeline.key, pipeline.encoding
        self._start(pipeline, lambda bench: build_pipeline(bench, store, key, encoding, wait=True))

    def start_tuning(self, pipeline: Pipeline) -> None:
        """Does nothing while other work goes on."""
        self._start(pipeline, Tuner(self.store, self._queue.timing_lock, pipeline).tuned)

    def _start(self, pipeline: Pipeline, build: Callable[[Workbench], Pipeline]) -> None:
        if self._building is None:
            self._building = BackgroundBuild(self._queue.device, self._queue.kernels, pipeline, build)
            # Also at exit: a thread left inside the driver would crash the interpreter's shutdown.
            self._cancel_building = weakref.finalize(self, self._building.cancel)

    def adopt(self, wait: bool) -> None:
        """Takes over what was built in the background."""
        building = self._building
        if building is None or not (wait or building.is_done):
            return
        building.wait()
        self._cancel_building.detach()
        self._building, old = None, building.old
        add_once(self._notices, *building.notices)
        add_once(self._refusals, *building.refusals)
        if building.result is None:
            old.wants_tuning = old.awaits_trial = False
        elif old.key in self._pipelines:
            self._queue.stream.synchronize()  # the old plans may still be running
            self._pipelines[old.key] = building.result
            self._replacements += 1

    def clear(self) -> None:
        if self._building:
            self._cancel_building()
            self._building = None
        self._queue.stream.synchronize()
        self._pipelines.clear()
        self._activations.release()
        self._capture_failures, self._calls_until_capture = [], 0
