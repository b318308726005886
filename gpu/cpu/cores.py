"""The processor, and how much of it this process may use."""

import contextlib
import math
import os
import platform
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")


def visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _cgroup_folders() -> Iterator[Path]:
    """Those of this process's CPU cgroup and of each one that it lies in, in either version of cgroups."""
    entries = [line.split(":", 2) for line in os.fsdecode((_PROCESS / "cgroup").read_bytes()).splitlines()]
    group_of = {controller: path for _, controllers, path in entries for controller in controllers.split(",")}
    for line in os.fsdecode((_PROCESS / "mountinfo").read_bytes()).splitlines():
        _, _, _, root, mount, *_, kind, _, options = line.split(" ")
        is_version_1 = kind == "cgroup" and "cpu" in options.split(",")
        if is_version_1 or kind == "cgroup2":
            group = PurePosixPath(group_of.get("cpu" if is_version_1 else "", root))
            inside = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
            yield from (Path(mount, part) for part in (inside, *inside.parents))


def _quota_cores(folder: Path) -> float:
    for names in ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"):
        # No limit is written as "max" or -1.
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
            if quota > 0:
                return quota / period
    return math.inf


def allowed_cores() -> int:
    """Honours the affinity mask, and the tightest CPU quota of the containers around the process."""
    limits: list[float] = [visible_cores()]
    with contextlib.suppress(OSError, ValueError):
        limits += map(_quota_cores, _cgroup_folders())
    return math.ceil(min(limits))


def thread_count_for(wanted: int | None) -> int:
    """More threads than cores would only take turns, and push each other's rows out of the cache."""
    return allowed_cores() if wanted is None else min(wanted, visible_cores())


def cpu_name() -> str:
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
