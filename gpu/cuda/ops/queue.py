"""A stream, with the kernels, cuDNN handle and copier that put work on it."""

from functools import cached_property, partial

from ..runtime.api import Device, Stream
from ..runtime.cudnn import Handle
from ..runtime.pinned import PinnedCopier
from ..runtime.timers import TimingLock
from .launch import Kernels


class Queue:
    """What one thread needs to give the current device work."""

    def __init__(self, kernels: Kernels) -> None:
        self.stream = Stream()
        self.kernels = kernels
        self.launch = partial(kernels.launch, self.stream)

    @cached_property
    def handle(self) -> Handle:
        return Handle(self.stream)

    @cached_property
    def copier(self) -> PinnedCopier:
        return PinnedCopier(self.stream)


class FrameQueue(Queue):
    """An engine's queue for frames, which its history and the steps of `best` share. Hold `lock` to enqueue."""

    def __init__(self, device: Device) -> None:
        super().__init__(Kernels())
        self.device, self.timing_lock = device, TimingLock(self.stream)
        self.lock = self.timing_lock.lock
