"""Diagnoses a stream's frames only now and then, since a diagnosis costs several times as much as taking a frame in."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from .. import jobs
from ..failures import describe
from ..frame import Diagnosis, Frame
from ..images.diagnosis.checks import diagnose, with_diagnosis_of

SHORTEST_REST_S = 1.0
REST_PER_WORK = 20  # so that it takes a twentieth of one core at most

_log = logging.getLogger(__name__)


def _same_findings(first: Diagnosis, second: Diagnosis) -> bool:
    texts = {(found.warnings, found.notices, found.useless_guides) for found in (first, second)}
    if first.faults is None or second.faults is None:
        return len(texts) == 1 and first.faults is second.faults
    return len(texts) == 1 and np.array_equal(first.faults, second.faults)


class OccasionalDiagnosis:
    """For one thread, which it never makes wait."""

    def __init__(self, examine: Callable[[Frame], Frame | None] = diagnose) -> None:
        """`examine` runs on another thread, and may return None to put the diagnosis off."""
        self._examine = examine
        self._job: Future[Frame | None] | None = None
        self._due_s = -np.inf
        self._diagnosed: Frame | None = None
        self._newest: tuple[Frame, Frame] | None = None  # as it came, and as it was handed on
        self._newest_is_examined = False

    def apply(self, frame: Frame) -> Frame:
        """A new frame, free of GL, with the latest findings."""
        self._collect()
        self._newest, self._newest_is_examined = (frame, with_diagnosis_of(frame, self._diagnosed)), False
        self._start_if_due()
        return self._newest[1]

    def revised(self) -> Frame | None:
        """For when no new frame has come: the last one again, if the findings have changed since it was handed on."""
        has_news = self._collect()
        self._start_if_due()
        if not has_news or self._newest is None:
            return None
        frame, before = self._newest
        self._newest = frame, with_diagnosis_of(frame, self._diagnosed)
        return None if _same_findings(before.diagnosis, self._newest[1].diagnosis) else self._newest[1]

    def start_from(self, diagnosed: Frame) -> None:
        """Takes the findings of a frame that the caller has had diagnosed."""
        self._job, self._diagnosed, self._newest = None, diagnosed, None
        self._due_s = time.monotonic() + SHORTEST_REST_S

    def _start_if_due(self) -> None:
        if self._job or self._newest is None or self._newest_is_examined or time.monotonic() < self._due_s:
            return
        frame, self._newest_is_examined = self._newest[0], True

        def examine() -> Frame | None:
            started_s = time.monotonic()
            try:
                return self._examine(frame)
            finally:
                ended_s = time.monotonic()
                self._due_s = ended_s + max(SHORTEST_REST_S, REST_PER_WORK * (ended_s - started_s))

        self._job = jobs.start(examine, "diagnosis")

    def _collect(self) -> bool:
        if self._job is None or not self._job.done():
            return False
        job, self._job = self._job, None
        if error := job.exception():
            _log.warning("a live frame could not be checked: %s", describe(error))
            return False
        if job.result() is None:
            self._newest_is_examined = False
            return False
        self._diagnosed = job.result()
        return True
