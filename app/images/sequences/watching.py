"""Notices that files have changed without reading them, for the viewer's sources and a watching batch."""

import atexit
import contextlib
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

# Network file systems announce nothing, and a watch can be refused, so look this often in any case.
RESCAN_INTERVAL_S = 2.0
DEBOUNCE_MS = 300
REST_FACTOR = 5
LONGEST_REST_S = 5.0
_WAITING_STEP_S = 0.05

Stamp = tuple[tuple[str, int, int, int], ...]


def stamp_of(paths: Iterable[Path]) -> Stamp:
    """Differs whenever one of the files has been written, replaced, added or removed."""
    stamps = []
    for path in paths:
        try:
            status = path.stat()
        except (OSError, ValueError):
            continue
        stamps.append((path.name, status.st_ino, status.st_size, status.st_mtime_ns))
    return tuple(stamps)


class _Watcher(threading.Thread):
    """One for each folder, however many of its files are open: the system allows few."""

    def __init__(self, folder: Path) -> None:
        super().__init__(name="watch", daemon=True)
        self.folder = folder
        self.changes = 0
        self.users = 0
        self.stop = threading.Event()

    def run(self) -> None:
        # If the system will not tell of changes, the rescans find them.
        with contextlib.suppress(ImportError, OSError, RuntimeError, UnicodeError):
            import watchfiles

            for _ in watchfiles.watch(
                self.folder, watch_filter=None, debounce=DEBOUNCE_MS, stop_event=self.stop, recursive=False
            ):
                self.changes += 1


_watchers: dict[Path, _Watcher] = {}


@atexit.register
def _stop_watchers() -> None:
    """Python aborts if it exits while a thread is inside the watching library."""
    running = [thread for thread in threading.enumerate() if isinstance(thread, _Watcher)]
    for watcher in running:
        watcher.stop.set()
    for watcher in running:
        watcher.join(timeout=2)


class FolderWatch:
    """Used from the thread that polls. The folder need not exist yet."""

    def __init__(self, folder: Path, rescan_interval_s: float | None = None) -> None:
        self._rescan_interval_s = rescan_interval_s or RESCAN_INTERVAL_S
        folder = folder.absolute()
        if folder not in _watchers:
            _watchers[folder] = _Watcher(folder)
            _watchers[folder].start()
        self._watcher = _watchers[folder]
        self._watcher.users += 1
        self._seen_changes = self._watcher.changes
        self._looked_s = time.monotonic()
        self._resting_until_s = 0.0
        self._closed = False

    def is_due(self) -> bool:
        """True once for each time that the folder may have changed."""
        changes, now_s = self._watcher.changes, time.monotonic()
        if now_s < self._resting_until_s:
            return False
        if changes == self._seen_changes and now_s - self._looked_s < self._rescan_interval_s:
            return False
        self._seen_changes, self._looked_s = changes, now_s
        return True

    def rest(self) -> None:
        """Call when a look has ended. A folder of thousands of files is slow to look at, so is looked at less often."""
        now_s = time.monotonic()
        self._resting_until_s = now_s + min(REST_FACTOR * (now_s - self._looked_s), LONGEST_REST_S)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._watcher.users -= 1
        if self._watcher.users == 0:
            _watchers.pop(self._watcher.folder).stop.set()


def wait_until_due(watches: Sequence[FolderWatch]) -> None:
    """For a caller with nothing else to do. Returns at the next change or rescan of any of the folders."""
    while not [watch for watch in watches if watch.is_due()]:
        time.sleep(_WAITING_STEP_S)
