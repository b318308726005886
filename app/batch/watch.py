"""Follows a running render, and hands out each frame once its files have stopped changing."""

import time
from collections.abc import Iterator
from pathlib import Path

import watchfiles

from .plan import Plan, Request, Task, make_plan

SETTLE_S = 1.0
_RESCAN_MS = 500  # a network drive sends no events for another machine's writes

Signature = tuple[tuple[int, int] | None, ...]


def _signature(task: Task) -> Signature:
    def of(path: Path) -> tuple[int, int] | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    return tuple(map(of, task.reads))


def _wakeups(request: Request) -> Iterator[object]:
    yield None
    # A folder that the renderer has yet to make is found by the rescans.
    folders = {
        next(folder for folder in (path, *path.parents) if folder.is_dir())
        for path in (Path(text).absolute() for text in request.inputs)
    }
    yield from watchfiles.watch(
        *folders,
        watch_filter=None,
        recursive=False,
        debounce=_RESCAN_MS,
        rust_timeout=_RESCAN_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )


def follow(request: Request, idle_timeout_s: float | None) -> Iterator[tuple[Plan, list[Task], bool]]:
    """Yields the plan, the tasks now ready, and whether all have settled. A changed frame or guide comes again."""
    changed_at: dict[Path, tuple[Signature, float]] = {}
    handed_out: dict[Path, Signature] = {}
    active_at = time.monotonic()
    for _ in _wakeups(request):
        plan, now = make_plan(request), time.monotonic()
        ready, settled = [], True
        for task in plan.tasks:
            path, signature = task.item.path, _signature(task)
            if path not in changed_at or changed_at[path][0] != signature:
                changed_at[path] = signature, now
            if now - changed_at[path][1] < SETTLE_S:
                settled = False
            elif handed_out.get(path) != signature:
                handed_out[path] = signature
                ready.append(task)
        yield plan, ready, settled
        if ready or not settled:
            active_at = time.monotonic()
        elif idle_timeout_s is not None and now - active_at > idle_timeout_s:
            return
