"""Follows a running render, and hands out each frame once its files have stopped changing."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from ..images.stamps import Stamp, stamp_of
from ..images.watching import FolderWatch, wait_until_due
from .plan import Plan, Request, Task, make_plan

SETTLE_S = 1.0
_RESCAN_S = 0.5


def _wakeups(request: Request) -> Iterator[None]:
    folders = {Path(text) if os.path.isdir(text) else Path(text).parent for text in request.inputs}  # noqa: PTH112
    with ExitStack() as stack:
        watches = [stack.enter_context(closing(FolderWatch(folder, _RESCAN_S))) for folder in folders]
        while True:
            yield
            wait_until_due(watches)


def follow(request: Request, idle_timeout_s: float | None) -> Iterator[tuple[Plan, list[Task], bool]]:
    """Yields the plan, the tasks now ready, and whether all have settled. A changed frame or guide comes again."""
    changed_at: dict[Path, tuple[Stamp, float]] = {}
    handed_out: dict[Path, Stamp] = {}
    active_at = time.monotonic()
    for _ in _wakeups(request):
        plan, now = make_plan(request), time.monotonic()
        ready, settled = [], True
        for task in plan.tasks:
            path, stamp = task.item.path, stamp_of(task.reads)
            if path not in changed_at or changed_at[path][0] != stamp:
                changed_at[path] = stamp, now
            if now - changed_at[path][1] < SETTLE_S:
                settled = False
            elif handed_out.get(path) != stamp:
                handed_out[path] = stamp
                ready.append(task)
        yield plan, ready, settled
        if ready or not settled:
            active_at = time.monotonic()
        elif idle_timeout_s is not None and now - active_at > idle_timeout_s:
            return
