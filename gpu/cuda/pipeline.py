"""A whole network at one padded size: its stages laid out in one buffer, and captured as CUDA graphs."""

from collections.abc import Sequence
from functools import partial

from ..network import Network
from .choices import Choice, ChoiceFile
from .layout import Layout
from .runtime import Arena, Card, CudaError, Event, Graph
from .selection import LayerSearch
from .stage import Queue, Stage, Work
from .steps import Tensor, forms_of, layer_steps


class Pipeline:
    def __init__(self, network: Network, stages: Sequence[Stage], is_tuned: bool) -> None:
        self.network, self.stages, self.is_tuned = network, stages, is_tuned
        self.layout = Layout([step for stage in stages for step in stage.variant.steps])
        self.input = stages[0].variant.steps[0].reads[0]
        self.outputs = {stage.variant.layer.name: stage.variant.steps[-1].writes for stage in stages}
        self.wants_tuning = not is_tuned
        self.runs = 0
        self.capture_failure: str | None = None
        self.graphs: dict[Event, Graph] = {}  # by the first of the events that each records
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
            self._base, self.runs = base, 0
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

    def enqueue(self, queue: Queue, marks: Sequence[Event], as_graph: bool) -> None:
        """Records a mark before the first layer and after each."""
        # The first run is plain: what cuDNN sets up on first use cannot be captured.
        if as_graph and self.runs and self.capture_failure is None and marks[0] not in self.graphs:
            try:
                self.graphs[marks[0]] = queue.stream.capture(partial(self._enqueue_plainly, queue, marks))
            except CudaError as error:
                self.capture_failure = str(error)
        if as_graph and marks[0] in self.graphs:
            queue.stream.launch_graph(self.graphs[marks[0]])
        else:
            self._enqueue_plainly(queue, marks)
        self.runs += 1


def build_pipeline(
    queue: Queue, arena: Arena, card: Card, network: Network, height: int, width: int
) -> tuple[Pipeline, list[str]]:
    """From the cached choice if there is one, else cuDNN's best guesses. Also says which engines were passed over."""
    # Memory first, so that a size which does not fit is given up before any planning.
    steps = [step for layer in network.layers for step in layer_steps(layer, forms_of(layer)[0], height, width)]
    arena.reserve(Layout(steps).size_bytes)
    choices = ChoiceFile(card, network, height, width).read()
    stages, refusals, is_tuned = [], [], True
    for layer in network.layers:
        search = LayerSearch(queue, arena, layer, height, width)
        recalled = search.recall(choices[layer.name]) if layer.name in choices else None
        is_tuned &= recalled is not None
        stages.append(recalled or search.any_sound())
        refusals += [f"{layer.name}: {refusal}" for refusal in search.refusals]
    return Pipeline(network, stages, is_tuned), refusals
