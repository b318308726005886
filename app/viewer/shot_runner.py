"""Runs `grainless denoise` for the shot's form, and follows what it prints.

It has a process of its own, so that the window keeps its pace, and a frame that takes all memory cannot close it.
"""

import logging
import os
import queue
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from ...gpu.neighbours import REACH
from .. import jobs
from ..images.formats.movie import is_movie
from ..state.messages import Message, window_log
from ..state.shot import ShotRun
from ..state.shot_command import command_line, objection, shot_arguments
from ..state.viewer import ViewerState

PROGRAM = [sys.executable, "-P", "-m", "grainless.app.cli.main"]
MOST_REMARKS = 200
STOP_WAIT_S = 60.0  # it first finishes the file that it is writing

_LEVELS = {"error": logging.ERROR, "warning": logging.WARNING, "note": logging.INFO}
_PROGRESS = re.compile(r"progress: (\d+) of (\d+)")
_TOTALS = re.compile(r"(\d+) denoised, (\d+) skipped, (\d+) failed")


def _frames(count: int) -> str:
    return f"{count} frame{'s' * (count != 1)}"


class ShotRunner:
    def __init__(self, state: ViewerState, wake: Callable[[], None]) -> None:
        self._state, self._wake = state, wake
        self._child: subprocess.Popen[str] | None = None
        self._lines: queue.SimpleQueue[tuple[float, str | None]] = queue.SimpleQueue()  # None once it has ended
        self._first_done_s = 0.0
        self._last_line = ""
        self._skipped = self._failed = self._frames_ahead = 0

    def start(self) -> None:
        shot = self._state.shot
        if shot.form is None or shot.is_running or objection(shot.form):
            return
        arguments = shot_arguments(self._state, shot.form)
        # On Windows, only a process group can be asked to stop.
        apart: dict[str, Any] = {"creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}
        self._child = child = subprocess.Popen(
            [*PROGRAM, *arguments, "--tell-progress"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            **apart,
        )
        shot.run, self._skipped, self._failed = ShotRun(command_line(arguments), shot.form.output_path), 0, 0
        # A frame is reported once the next is ready, and a blend has denoised that one's neighbours too.
        self._frames_ahead = 1 + REACH * shot.form.temporal
        jobs.start(lambda: self._listen(child), "shot", abandonable=True)

    def _listen(self, child: subprocess.Popen[str]) -> None:
        with child:
            for line in child.stdout or ():
                self._lines.put((time.monotonic(), line.rstrip("\n")))
                self._wake()
        self._lines.put((time.monotonic(), None))
        self._wake()

    def update(self) -> None:
        while (run := self._state.shot.run) and self._child and not self._lines.empty():
            (at_s, line), self._state.changed = self._lines.get(), True
            if line is None:
                run.outcome, self._child = self._outcome(run, self._child.returncode), None
                if not self._state.shot.is_shown:
                    window_log.log(run.outcome.level, run.outcome.text)
                self._state.window.asks_to_quit = False
            else:
                self._take(run, line, at_s)

    def _take(self, run: ShotRun, line: str, at_s: float) -> None:
        kind, _, text = line.partition(": ")
        if found := _PROGRESS.fullmatch(line):
            run.done, run.total = map(int, found.groups())
            # The first frame also pays for the start-up, and for its neighbours.
            if run.done <= 1:
                self._first_done_s = at_s
            else:
                run.left_s = (
                    (at_s - self._first_done_s) / (run.done - 1) * max(run.total - run.done - self._frames_ahead, 0)
                )
        elif found := _TOTALS.fullmatch(line):
            self._skipped, self._failed = int(found[2]), int(found[3])
        elif kind not in _LEVELS:
            self._last_line = line
        elif not run.is_cancelled:
            remarks = [*run.remarks, Message(text, _LEVELS[kind])]
            run.remarks = sorted(remarks, key=lambda remark: -remark.level)[:MOST_REMARKS]

    def _outcome(self, run: ShotRun, status: int) -> Message:
        if status == 0 and not run.done:
            return Message(f"The frames in {run.output} were up to date.", logging.INFO)
        if status == 0:
            earlier = f" {_frames(self._skipped)} needed no work." * bool(self._skipped)
            return Message(f"Denoised {_frames(run.done)} into {run.output}.{earlier}", logging.INFO)
        if run.is_cancelled:
            kept = (
                "The movie is not written." if is_movie(run.output) else "Finished frames are kept, and not done again."
            )
            return Message(f"Cancelled after {_frames(run.done)}. {kept}", logging.WARNING)
        if not any(remark.level == logging.ERROR for remark in run.remarks):
            why = "memory may have run out" if status < 0 else self._last_line
            return Message(f"The denoiser ended unexpectedly, with status {status}: {why}", logging.ERROR)
        failed = f"{_frames(self._failed)} of {run.total} failed" if self._failed else "The shot is not complete"
        return Message(f"{failed}{'' if self._state.shot.is_shown else ': see Denoise shot'}.", logging.ERROR)

    def cancel(self) -> None:
        if self._child and (run := self._state.shot.run):
            run.is_cancelled = True
            self._child.send_signal(getattr(signal, "CTRL_BREAK_EVENT", signal.SIGTERM))

    def close(self) -> None:
        self.cancel()
        if child := self._child:
            try:
                child.wait(STOP_WAIT_S)
            except subprocess.TimeoutExpired:
                child.kill()
