"""A whole network at one padded size: its layer plans laid out in one buffer, and captured as CUDA graphs."""

from collections.abc import Sequence
from functools import partial

from ..transfer import Encoding
from .ops.layer_plan import LayerPlan
from .ops.memory_plan import MemoryPlan
from .ops.policy import PipelineKey
from .ops.queue import Queue
from .ops.steps import Tensor
from .runtime.api import Event, Graph, Work
from .selection.tuning_cache import Choice

Marks = Sequence[Event]  # to be recorded before the first layer and after each; none if the layers are not timed


class Pipeline:
    """`encoding` is that of the call which it was built for: its picture is judged by that."""

    def __init__(
        self, key: PipelineKey, encoding: Encoding, layer_plans: Sequence[LayerPlan], is_tuned: bool = False
    ) -> None:
        self.key, self.encoding, self.layer_plans, self.is_tuned = key, encoding, layer_plans, is_tuned
        self.layout = MemoryPlan([step for each in layer_plans for step in each.variant.steps])
        self.input, self.output = layer_plans[0].variant.steps[0].reads[0], layer_plans[-1].variant.steps[-1].writes
        self.outputs = {each.variant.layer.name: each.variant.steps[-1].writes for each in layer_plans}
        self.kernels = {each.variant.layer.name: "own" if each.is_mma else "cudnn" for each in layer_plans}
        self.wants_tuning = not is_tuned
        self.awaits_trial = False  # it runs on cuDNN only because our kernels have yet to pass theirs
        self.psnr_db: float | None = None  # against cuDNN's float sums, where that was needed
        self.candidates_ms: dict[str, dict[str, float | None]] = {}  # by layer, if it was tuned in this run
        self.runs = 0
        self.graphs: dict[Event | None, Graph] = {}  # by the first of the marks that each records
        self._base = 0
        self._calls: list[list[Work]] = []

    @property
    def choices(self) -> dict[str, Choice]:
        return {
            each.variant.layer.name: Choice(each.variant.form, tuple(plan.label for plan in each.plans))
            for each in self.layer_plans
        }

    def place(self, queue: Queue, base: int) -> None:
        if base != self._base:
            self._calls, self._base = [each.bind(queue, self.layout, base) for each in self.layer_plans], base
            self.graphs.clear()

    def address(self, tensor: Tensor) -> int:
        return self._base + self.layout.offsets[tensor]

    def enqueue_until(self, layer: str) -> None:
        for name, calls in zip(self.outputs, self._calls, strict=True):
            for enqueue in calls:
                enqueue()
            if name == layer:
                return

    def _enqueue_plainly(self, queue: Queue, marks: Marks) -> None:
        if marks:
            queue.stream.record(marks[0])
        for index, calls in enumerate(self._calls, 1):
            for enqueue in calls:
                enqueue()
            if marks:
                queue.stream.record(marks[index])

    def capture(self, queue: Queue, marks: Marks) -> None:
        """What cuDNN sets up on a plan's first use cannot be captured, but each plan has run in its check."""
        if (first := marks[0] if marks else None) not in self.graphs:
            self.graphs[first] = queue.stream.capture(partial(self._enqueue_plainly, queue, marks))

    def enqueue(self, queue: Queue, marks: Marks) -> None:
        if graph := self.graphs.get(marks[0] if marks else None):
            queue.stream.launch_graph(graph)
        else:
            self._enqueue_plainly(queue, marks)
