"""A layer made ready to run: its steps, its weights on the card and a cuDNN plan for each convolution."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ..network import Layer
from .convolution import Operand, Plan, pack_operands
from .cudnn import Handle
from .launch import Kernels
from .layout import Layout, aligned
from .runtime import Buffer, Stream
from .steps import VECTOR_CHANNELS, Convolve, Form, Join, Tensor, layer_steps

Work = Callable[[], None]


class Queue:
    """What one thread needs to give the current device work."""

    def __init__(self, kernels: Kernels) -> None:
        self.stream = Stream()
        self.handle = Handle(self.stream)
        self.kernels = kernels
        self.launch = partial(kernels.launch, self.stream)


def tensor_argument(tensor: Tensor, address: int) -> tuple[int, int, int, int]:
    return address, tensor.height, tensor.width, tensor.channels // VECTOR_CHANNELS


class Variant:
    """One form of a layer at one size, with its weights uploaded."""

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
        self._weights = Buffer(sum(aligned(array.nbytes) for array in arrays.values()))
        self.parameters: dict[Convolve, dict[Operand, int]] = {step: {} for step in self.convolves}
        address = self._weights.address
        for (step, operand), array in arrays.items():
            stream.upload(address, array)
            self.parameters[step][operand] = address
            address += aligned(array.nbytes)


@dataclass(frozen=True)
class Stage:
    variant: Variant
    plans: Sequence[Plan]

    def bind(self, queue: Queue, layout: Layout, base: int) -> list[Work]:
        """The calls that enqueue it, on the tensors of a layout that starts at the address `base`."""
        plans = iter(self.plans)
        calls: list[Work] = []
        for step in self.variant.steps:
            reads = [base + layout.offsets[tensor] for tensor in step.reads]
            writes = base + layout.offsets[step.writes]
            if isinstance(step, Convolve):
                addresses = dict(zip((Operand.INPUT, Operand.ADDED), reads, strict=False))
                addresses |= self.variant.parameters[step] | {Operand.OUTPUT: writes}
                calls.append(partial(next(plans).execute, queue.handle, pack_operands(addresses, workspace=base)))
            else:
                sources = dict(zip(("source", "skip"), map(tensor_argument, step.reads, reads), strict=False))
                name, target = "join" if isinstance(step, Join) else "pool", tensor_argument(step.writes, writes)
                calls.append(partial(queue.launch, name, step.writes.vectors, target=target, **sources))
        return calls
