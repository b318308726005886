"""Follows a running render, and hands out each frame once its files have stopped changing."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

from ..images.formats.image_file import is_cut_short
from ..images.sequences.watching import FolderWatch, Stamp, stamp_of, wait_until_due
from .loader import Loader
from .plan import FrameTask, Plan, Request, make_plan

SETTLE_S = 1.0
_RESCAN_S = 0.5


def _wakeups(request: Request) -> Iterator[None]:
    folders = {Path(text) if os.path.isdir(text) else Path(text).parent for text in request.inputs}  # noqa: PTH112
    with ExitStack() as stack:
        watches = [stack.enter_context(closing(FolderWatch(folder, _RESCAN_S))) for folder in folders]
        while True:
            yield
            wait_until_due(watches)


def follow(
    request: Request, loader: Loader, idle_timeout_s: float | None
) -> Iterator[tuple[Plan, list[FrameTask], list[FrameTask]]]:
    """Yields the plan, the tasks now ready, and those whose files have yet to settle.

    A task comes again if a file that it reads changes, or if its output is cut short.
    """
    changed_at: dict[Path, tuple[Stamp, float]] = {}
    handed_out: set[Path] = set()
    outputs: dict[Path, Stamp] = {}
    active_at = time.monotonic()
    for _ in _wakeups(request):
        plan, now = make_plan(request), time.monotonic()
        loader.shots, stamp_of_frame = plan.shots, cache(loader.stamp)
        ready, unsettled = [], []
        for task in plan.tasks:
            path = task.item.path
            stamp = tuple(each for item in task.window or [task.item] for each in stamp_of_frame(item))
            if path not in changed_at or changed_at[path][0] != stamp:
                changed_at[path] = stamp, now
                handed_out.discard(path)
            if now - changed_at[path][1] < SETTLE_S:
                unsettled.append(task)
            elif path not in handed_out:
                handed_out.add(path)
                ready.append(task)
            elif (written := stamp_of([task.output])) != outputs.get(path):
                outputs[path] = written
                if written and is_cut_short(task.output):
                    ready.append(task)
        yield plan, ready, unsettled
        if ready or unsettled:
            active_at = time.monotonic()
        elif idle_timeout_s is not None and now - active_at > idle_timeout_s:
            return
