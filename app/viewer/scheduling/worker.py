"""The thread that owns the denoisers. Each of its users has a mailbox of one task, and they take turns."""

import queue
import threading
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from ....gpu import Denoiser
from ....weights.errors import GrainlessError
from ...failures import describe, log_traceback
from ...state.results import DenoiserSettings

_CLOSE_WAIT_S = 10.0

DenoiserFor = Callable[[DenoiserSettings], Denoiser]


@dataclass(frozen=True, eq=False)
class Task:
    work: Callable[[DenoiserFor], Any]  # on the worker's thread
    deliver: Callable[[Any], None]  # these two on the thread that calls `collect`
    fail: Callable[[Exception], None]


class DenoiseWorker:
    def __init__(self, settings: DenoiserSettings, wake: Callable[[], None]) -> None:
        """Opens the backend at once, so that it is ready by the first frame."""
        self.in_use: Collection[DenoiserSettings] = (settings,)  # the others are closed after the next good task
        self._wake = wake
        self._outcomes: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self._mailboxes: dict[object, Task] = {}
        self._unfinished: Counter[object] = Counter()  # each user's tasks that have not been collected
        self._is_working, self._is_closing = True, False
        self._denoisers: dict[DenoiserSettings, Denoiser] = {}
        self._thread = threading.Thread(target=self._run, args=(settings,), name="grainless-denoise", daemon=True)
        self._thread.start()

    def submit(self, user: object, task: Task) -> None:
        deliver, fail = (partial(self._finish, user, tell) for tell in (task.deliver, task.fail))
        with self._changed:
            self._unfinished[user] += user not in self._mailboxes
            self._mailboxes[user] = Task(task.work, deliver, fail)
            self._changed.notify()

    def take_back(self, user: object) -> bool:
        """True if the user had a task that had not begun."""
        with self._changed:
            was_waiting = self._mailboxes.pop(user, None) is not None
        self._unfinished -= Counter({user: int(was_waiting)})
        return was_waiting

    def _finish(self, user: object, tell: Callable[[Any], None], outcome: Any) -> None:
        self._unfinished -= Counter([user])
        tell(outcome)

    def is_done_with(self, user: object) -> bool:
        """Whatever the others have asked for."""
        return user not in self._unfinished

    def has_room(self, user: object) -> bool:
        return user not in self._mailboxes

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not (self._is_working or self._mailboxes) and self._outcomes.empty()

    def borrow(self, settings: DenoiserSettings) -> Denoiser | None:
        """The denoiser, for the submitting thread to use until its next `submit`; None while it is in use here."""
        return self._denoisers.get(settings) if self.is_idle else None

    def collect(self) -> bool:
        """True if any task ended."""
        has_ended = not self._outcomes.empty()
        while not self._outcomes.empty():
            self._outcomes.get()()
        return has_ended

    def _run(self, settings: DenoiserSettings) -> None:
        try:
            self._denoiser_for(settings)
        except Exception as error:
            self._outcomes.put(partial(_raise, GrainlessError(describe(error))))
        while task := self._next_task():
            try:
                outcome = partial(task.deliver, task.work(self._denoiser_for))
                self._close_all_but(self.in_use)
            except Exception as error:
                log_traceback(error)
                # The traceback would keep the frame's arrays alive.
                outcome = partial(task.fail, error.with_traceback(None))
            self._outcomes.put(outcome)
            del task, outcome
        self._close_all_but(())

    def _next_task(self) -> Task | None:
        with self._changed:
            if not self._mailboxes:
                self._is_working = False
                self._wake()
                self._changed.wait_for(lambda: self._is_closing or self._mailboxes)
            if self._is_closing:
                return None
            self._is_working, task = True, self._mailboxes.pop(next(iter(self._mailboxes)))
        # A mailbox is free again, so the next frame can be made while this one is denoised.
        self._wake()
        return task

    def _denoiser_for(self, settings: DenoiserSettings) -> Denoiser:
        if settings not in self._denoisers:
            self._denoisers[settings] = Denoiser(
                quality=settings.quality,
                backend=settings.backend,
                weights=settings.weights,
                device=settings.device,
                threads=settings.threads,
                live=settings.live,
                # A named quality is never swapped, so it waits; the default starts on the built-in model.
                download=settings.quality is not None,
            )
        return self._denoisers[settings]

    def _close_all_but(self, kept: Collection[DenoiserSettings]) -> None:
        for settings in [settings for settings in self._denoisers if settings not in kept]:
            self._denoisers.pop(settings).close()

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(_CLOSE_WAIT_S)


def _raise(error: Exception) -> None:
    raise error
