"""A whole network at one padded size: its stages laid out in one buffer, and captured as CUDA graphs."""

import threading
from collections.abc import Sequence
from functools import partial

from ..transfer import Encoding
from .choices import Choice, ChoiceFile
from .kernel_store import KernelStore
from .layout import Layout
from .policy import PipelineKey
from .runtime import Arena, CudaError, Event, Graph, Work
from .selection import LayerSearch, Workbench, first_sound_stages, trusted_stages
from .stage import Queue, Stage
from .steps import Form, Tensor, forms_of, layer_steps


class Pipeline:
    """`encoding` is that of the call which it was built for: the tuner judges the picture by it."""

    def __init__(self, key: PipelineKey, encoding: Encoding, stages: Sequence[Stage], is_tuned: bool) -> None:
        self.key, self.encoding, self.stages, self.is_tuned = key, encoding, stages, is_tuned
        self.layout = Layout([step for stage in stages for step in stage.variant.steps])
        self.input, self.output = stages[0].variant.steps[0].reads[0], stages[-1].variant.steps[-1].writes
        self.outputs = {stage.variant.layer.name: stage.variant.steps[-1].writes for stage in stages}
        self.kernels = {s.variant.layer.name: "own" if s.variant.form is Form.OWN else "cudnn" for s in stages}
        self.wants_tuning = not is_tuned
        self.psnr_db: float | None = None  # against cuDNN's float sums, if that was measured in this run
        self.candidates_ms: dict[str, dict[str, float | None]] = {}  # by layer, if it was tuned in this run
        self.runs = 0
        self.capture_failures: list[str] = []  # since the last success
        self.graphs: dict[Event, Graph] = {}  # by the first of the events that each records
        self._next_capture_run = 1
        self._base = 0
        self._calls: list[list[Work]] = []

    @property
    def choices(self) -> dict[str, Choice]:
        return {
            stage.variant.layer.name: Choice(stage.variant.form, tuple(plan.label for plan in stage.plans))
            for stage in self.stages
        }

    def place(self, queue: Queue, arena: Arena) -> None:
        base = arena.reserve(self.layout.size_bytes)
        if base != self._base:
            self._calls = [stage.bind(queue, self.layout, base) for stage in self.stages]
            # The first run is plain: what cuDNN sets up on first use cannot be captured.
            self._base, self.runs, self._next_capture_run = base, 0, 1
            self.graphs.clear()

    def address(self, tensor: Tensor) -> int:
        return self._base + self.layout.offsets[tensor]

    def enqueue_until(self, layer: str) -> None:
        for name, calls in zip(self.outputs, self._calls, strict=True):
            for enqueue in calls:
                enqueue()
            if name == layer:
                return

    def _enqueue_plainly(self, queue: Queue, marks: Sequence[Event]) -> None:
        queue.stream.record(marks[0])
        for calls, mark in zip(self._calls, marks[1:], strict=True):
            for enqueue in calls:
                enqueue()
            queue.stream.record(mark)

    def _capture(self, queue: Queue, marks: Sequence[Event]) -> None:
        try:
            self.graphs[marks[0]] = queue.stream.capture(partial(self._enqueue_plainly, queue, marks))
            self.capture_failures.clear()
        except CudaError as error:
            # Other code in the process can spoil a capture by chance, so try again, ever less often.
            self._next_capture_run = self.runs + 2 ** len(self.capture_failures)
            self.capture_failures.append(str(error))

    def enqueue(self, queue: Queue, marks: Sequence[Event], as_graph: bool) -> None:
        """Records a mark before the first layer and after each."""
        if as_graph and marks[0] not in self.graphs and self.runs >= self._next_capture_run:
            self._capture(queue, marks)
        if as_graph and marks[0] in self.graphs:
            queue.stream.launch_graph(self.graphs[marks[0]])
        else:
            self._enqueue_plainly(queue, marks)
        self.runs += 1


def _recalled_stages(bench: Workbench, store: KernelStore, key: PipelineKey) -> list[Stage] | None:
    choices = ChoiceFile(bench.card, key).read()
    if any(choice.form is Form.OWN for choice in choices.values()):
        # Tuning may have had to give up half sums, and chosen among the kernels for float.
        bench.own_kernels = store.passed([*key.shapes(bench.card), *key.safer.shapes(bench.card)])
    stages = []
    for layer in key.network.layers:
        choice = choices.get(layer.name)
        has_half = choice is not None and any("half" in label.split("_") for label in choice.engines)
        search_key = key if has_half else key._replace(half_sums=False)
        if not (stage := choice and LayerSearch(bench, search_key, layer).recall(choice)):
            return None
        stages.append(stage)
    return stages


def build_pipeline(bench: Workbench, store: KernelStore, key: PipelineKey, encoding: Encoding) -> Pipeline:
    """From the kept choice if there is one. Otherwise cuDNN's best guesses, unless the key demands our own kernels."""
    # Memory first, so that a size which does not fit is given up before any planning.
    size = key.height, key.width
    steps = [step for layer in key.network.layers for step in layer_steps(layer, forms_of(layer)[0], *size)]
    bench.arena.reserve(Layout(steps).size_bytes)
    if stages := _recalled_stages(bench, store, key):
        return Pipeline(key, encoding, stages, is_tuned=True)

    def choose(allowed: PipelineKey) -> list[Stage]:
        # The frame waits for these trials, so the other shapes are left to the tuner.
        bench.own_kernels = store.tried(allowed.shapes(bench.card, per_layer=1), cancelled=threading.Event())
        return first_sound_stages(bench, allowed)

    stages, psnr_db = trusted_stages(bench, key if key.kernels == "own" else key.safest, encoding, choose)
    pipeline = Pipeline(key, encoding, stages, is_tuned=False)
    pipeline.psnr_db = psnr_db
    return pipeline
