"""The side of a live image that clients' threads write to. It takes tiles only as far as there is memory for them."""

import logging
import threading
from collections.abc import Callable

from .assembler import QUIET_UNEVEN_S, Assembler, Channels
from .memory import Budget, Needs
from .packets import Create, PacketError, Update

_log = logging.getLogger(__name__)


class Inlet:
    def __init__(self, create: Create, budget: Budget, deliver: Callable[[Channels, Needs], None]) -> None:
        self.closed = False
        self._budget, self._deliver = budget, deliver
        self._lock = threading.Lock()
        self._replaced_needs = 0  # of a frame of the size before, which stays until one of the new size is whole
        self._has_delivered = False
        self._waiting: list[Update] = []
        self._sent_bytes = 0
        self._claim(create)
        self._start(create)

    @property
    def skipped_frames(self) -> int:
        return self._assembler.skipped_frames

    def recreate(self, create: Create) -> None:
        with self._lock:
            if self.closed:
                return
            self._assembler.end_sweep()
            self._settle()
            if self._has_delivered:
                self._replaced_needs = self._needs.resting
            self._claim(create)
            self._start(create, self.skipped_frames)

    def apply(self, update: Update, size_bytes: int, now_s: float) -> None:
        """`size_bytes` is the length of the update's packet."""
        with self._lock:
            if self.closed:
                return
            self._assembler.check(update)
            self._sent_bytes += size_bytes
            self._last_tile_s = now_s
            if self._sent_bytes < self._needs.earnest:
                self._waiting.append(update)
                return
            if not self._budget.claim((self, "sweep"), self._needs.sweep):
                raise PacketError(self._budget.refusal(f"a new frame of {update.name!r}"))
            waiting, self._waiting = self._waiting, []
            try:
                for tile in (*waiting, update):
                    self._assembler.apply(tile, now_s)
            finally:
                self._settle()

    def on_quiet(self, now_s: float) -> bool:
        """Returns whether tiles are still waiting to become a frame."""
        with self._lock:
            if self._waiting and now_s - self._last_tile_s < QUIET_UNEVEN_S:
                return True
            self._explain_waiting()
            self._assembler.on_quiet(now_s)
            self._settle()
            return self._assembler.in_sweep

    def on_hang_up(self, cleanly: bool) -> None:
        with self._lock:
            if cleanly:
                self._explain_waiting()
                self._assembler.end_sweep()
            else:
                self._assembler.abandon_sweep()
            self._settle()

    def close(self) -> None:
        with self._lock:
            self.closed = True
            self._start(self._assembler.create, self.skipped_frames)
            self._budget.release(self)
            self._settle()

    def _claim(self, create: Create) -> None:
        needs = Needs.of(create)
        if not self._budget.claim(self, max(needs.resting, self._replaced_needs), spare_bytes=needs.working):
            size = f"{create.width}x{create.height} with {len(create.channels)} channels"
            whole = f"{(needs.resting + needs.working) / 2**30:.3g} GiB"
            raise PacketError(self._budget.refusal(f"{create.name!r}, {size}, needs up to {whole} and"))

    def _start(self, create: Create, skipped_frames: int = 0) -> None:
        self._needs = Needs.of(create)
        self._assembler = Assembler(create, self._on_frame)
        self._assembler.skipped_frames = skipped_frames
        self._waiting = []
        self._sent_bytes, self._last_tile_s = 0, 0.0
        self._has_delivered = self._has_explained = False

    def _on_frame(self, channels: Channels) -> None:
        if channels:
            self._has_delivered = True
            self._deliver(channels, self._needs)
            if self._replaced_needs:
                self._replaced_needs = 0
                self._budget.claim(self, self._needs.resting)

    def _settle(self) -> None:
        if not self._assembler.has_copies:
            self._budget.release((self, "sweep"))

    def _explain_waiting(self) -> None:
        if self._waiting and not self._has_explained:
            self._has_explained, create = True, self._assembler.create
            _log.warning(
                f"{create.name!r} is {create.width}x{create.height}, but only {self._sent_bytes} bytes of it have "
                f"come; it is shown once there are {self._needs.earnest}"
            )
