"""A pool of threads that each do a share of one piece of work."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait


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
