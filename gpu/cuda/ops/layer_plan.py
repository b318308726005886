"""A layer made ready to run: its steps, its weights on the GPU and a plan for each convolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ...network import Layer
from ..runtime.api import Stream, Work, upload_all
from .cudnn_conv import CudnnPlan, Operand, pack_operands
from .launch import tensor_argument
from .memory_plan import MemoryPlan
from .mma_conv import MmaPlan
from .queue import Queue
from .steps import Convolve, Form, Fused, Join, layer_steps


class Variant:
    """One form of a layer at one size, with cuDNN's weights uploaded. A plan of our own brings its weights along."""

    def __init__(self, stream: Stream, layer: Layer, form: Form, height: int, width: int) -> None:
        self.layer, self.form = layer, form
        self.steps = layer_steps(layer, form, height, width)
        self.convolves = [step for step in self.steps if isinstance(step, Convolve)]
        arrays = {
            (step, operand): array
            for step in self.convolves
            for operand, array in ((Operand.WEIGHT, step.weight), (Operand.BIAS, step.bias))
            if array is not None
        }
        self.parameters: dict[Convolve, dict[Operand, int]] = {step: {} for step in self.convolves}
        if arrays:
            self._weights, addresses = upload_all(stream, list(arrays.values()))
            for (step, operand), address in zip(arrays, addresses, strict=True):
                self.parameters[step][operand] = address


@dataclass(frozen=True)
class LayerPlan:
    variant: Variant
    plans: Sequence[CudnnPlan | MmaPlan]

    @property
    def label(self) -> str:
        return f"{self.variant.form} {' with '.join(plan.label for plan in self.plans)}"

    @property
    def is_mma(self) -> bool:
        return self.variant.form is Form.OWN

    def bind(self, queue: Queue, layout: MemoryPlan, base: int) -> list[Work]:
        """The calls that enqueue it, on the tensors of a layout that starts at the address `base`."""
        plans = iter(self.plans)
        calls: list[Work] = []
        for step in self.variant.steps:
            reads = [base + layout.offsets[tensor] for tensor in step.reads]
            writes = base + layout.offsets[step.writes]
            plan = next(plans) if isinstance(step, Convolve | Fused) else None
            if isinstance(plan, MmaPlan):
                calls.append(plan.bind(queue.stream, reads, writes))
            elif plan and isinstance(step, Convolve):
                addresses = dict(zip((Operand.INPUT, Operand.ADDED), reads, strict=False))
                addresses |= self.variant.parameters[step] | {Operand.OUTPUT: writes}
                calls.append(partial(plan.execute, queue.handle, pack_operands(addresses, workspace=base)))
            else:
                sources = dict(zip(("source", "skip"), map(tensor_argument, step.reads, reads), strict=False))
                name, target = "join" if isinstance(step, Join) else "pool", tensor_argument(step.writes, writes)
                calls.append(partial(queue.launch, name, step.writes.vectors, target=target, **sources))
        return calls
