"""Builds a better pipeline on a thread of its own, while frames go on with the one that they have."""

import logging
import threading
from collections.abc import Callable

from ...weights.errors import GrainlessError
from ..exclusive import CancelledError
from .ops.launch import Kernels
from .ops.queue import Queue
from .pipeline import Pipeline
from .runtime.api import Arena, Device, on_device
from .selection.candidates import Workbench

_log = logging.getLogger(__name__)


class BackgroundBuild:
    """Has its own stream, cuDNN handle and memory. `result`, `notices` and `refusals` are to be read once `is_done`."""

    def __init__(self, device: Device, kernels: Kernels, old: Pipeline, build: Callable[[Workbench], Pipeline]) -> None:
        self.old = old
        self.result: Pipeline | None = None
        self.notices: list[str] = []
        self.refusals: list[str] = []
        self._cancelled = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(device, kernels, build), name="grainless-tuning", daemon=True
        )
        self._thread.start()

    @property
    def is_done(self) -> bool:
        return not self._thread.is_alive()

    def wait(self) -> None:
        self._thread.join()

    def cancel(self) -> None:
        self._cancelled.set()
        if threading.current_thread() is not self._thread:
            self.wait()

    def _run(self, device: Device, kernels: Kernels, build: Callable[[Workbench], Pipeline]) -> None:
        try:
            with on_device(device.ordinal):
                bench = Workbench(device, Queue(kernels), Arena(), {}, self.refusals, self.notices, self._cancelled)
                pipeline = build(bench)
                bench.queue.stream.synchronize()
            self.result = pipeline
        except CancelledError:
            return
        except (GrainlessError, OSError, RuntimeError) as error:
            _log.debug("where tuning failed", exc_info=error)
            self.notices.append(f"the CUDA engine runs untuned: {error}")
