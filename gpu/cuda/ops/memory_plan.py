"""Places the tensors of a run of steps in one buffer, so that those never needed together share memory."""

from collections.abc import Sequence

from ..runtime.api import aligned
from .cudnn_conv import WORKSPACE_BYTES
from .steps import Step, Tensor


def _lifetimes(steps: Sequence[Step]) -> dict[Tensor, tuple[int, int]]:
    """The first and last step of each. One that no step writes is there from the start."""
    lifetimes: dict[Tensor, tuple[int, int]] = {}
    for index, step in enumerate(steps):
        for tensor in step.reads:
            lifetimes[tensor] = (lifetimes.get(tensor, (0, 0))[0], index)
        lifetimes[step.writes] = (index, index)
    return lifetimes


class MemoryPlan:
    """cuDNN's workspace lies at offset 0."""

    def __init__(self, steps: Sequence[Step]) -> None:
        lifetimes = _lifetimes(steps)
        self.offsets: dict[Tensor, int] = {}
        # Largest first, each in the lowest gap among the tensors that are alive with it.
        for tensor in sorted(lifetimes, key=lambda tensor: -tensor.size_bytes):
            first, last = lifetimes[tensor]
            rivals = [other for other in self.offsets if lifetimes[other][0] <= last and first <= lifetimes[other][1]]
            offset = WORKSPACE_BYTES
            for rival in sorted(rivals, key=self.offsets.__getitem__):
                if offset + tensor.size_bytes <= self.offsets[rival]:
                    break
                offset = max(offset, self.offsets[rival] + aligned(rival.size_bytes))
            self.offsets[tensor] = offset
        self.size_bytes = max(offset + tensor.size_bytes for tensor, offset in self.offsets.items())
