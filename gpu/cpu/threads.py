"""The cores that this process may use, and a thread for each."""

import contextlib
import math
import os
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path


def allowed_cores() -> int:
    """Honours the affinity mask, and a container's CPU quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        count = min(count, math.ceil(int(quota) / int(period)))
    return count


def cpu_name() -> str:
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(max(count - 1, 1), thread_name_prefix="grainless-cpu")

    def run(self, work: Callable[[int], object]) -> None:
        """Calls `work` once with each number below `count`, on as many threads as are free."""
        others = [self._pool.submit(work, thread) for thread in range(1, self.count)]
        try:
            work(0)
            # A thread may not have started: its core is busy, or this is a forked child, which has none.
            for thread, other in enumerate(others, 1):
                if other.cancel():
                    work(thread)
        finally:
            # Even on Ctrl-C: they are writing to memory that the caller is about to free.
            started = [other for other in others if not other.cancel()]
            wait(started)
        for other in started:
            other.result()

    def close(self) -> None:
        self._pool.shutdown()
