"""Has kernels compiled and tried in a child process (sandbox_child.py), and makes verdicts of what becomes of it."""

import base64
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import IO, Any

from ..ops.tile_shapes import Shape
from ..runtime.api import CudaError

COMMAND = [sys.executable, "-P", "-m", f"{__package__}.sandbox_child"]
RUN_LIMIT_S = 10.0  # for one kernel's runs, which take milliseconds; the child ends itself after that
SILENCE_LIMIT_S = 120.0  # for starting, or compiling; the child is killed after that

_POLL_S = 0.05
_KEPT_CHARACTERS = 4000


@dataclass(frozen=True)
class Verdict:
    cubin: bytes = b""  # empty unless it passed
    failure: str = ""
    hangs: bool = False
    crashes: bool = False
    output: str = ""  # the child's last words, with the stack of a hang or a crash


def _start(request: IO[bytes], events: IO[bytes], errors: IO[bytes]) -> subprocess.Popen[bytes]:
    # Away from the terminal, where a Ctrl-C would look like the crash of a kernel.
    apart: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW}
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return subprocess.Popen(COMMAND, stdin=request, stdout=events, stderr=errors, env=variables, **apart)


def _watch(child: subprocess.Popen[bytes], events: IO[bytes], cancelled: threading.Event) -> bool:
    """Whether it ended by itself. Either way it is not left running."""
    heard_bytes, heard_at_s = 0, time.monotonic()
    try:
        while child.poll() is None:
            if (size_bytes := os.fstat(events.fileno()).st_size) > heard_bytes:
                heard_bytes, heard_at_s = size_bytes, time.monotonic()
            if cancelled.wait(_POLL_S) or time.monotonic() - heard_at_s > SILENCE_LIMIT_S:
                return False
        return True
    finally:
        child.kill()
        with suppress(subprocess.TimeoutExpired):  # a process stuck in the driver may not die at once
            child.wait(5)


def try_kernels(device: int, shapes: Sequence[Shape], cancelled: threading.Event) -> Iterator[tuple[Shape, Verdict]]:
    """As many as one child gets through: the first that hangs or crashes is the last.

    Raises CudaError, after the verdicts so far, if the child stops for a reason that is no kernel's fault.
    """
    if not shapes:
        return
    # In a program that embeds Python, sys.executable may be that program.
    if "python" not in Path(COMMAND[0] or "").name.lower():
        raise CudaError("this program has no Python that it could start")
    with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as events, tempfile.TemporaryFile() as errors:
        request.write(
            json.dumps({"device": device, "shapes": [*map(astuple, shapes)], "limit_s": RUN_LIMIT_S}).encode()
        )
        request.seek(0)
        child = _start(request, events, errors)
        has_ended = _watch(child, events, cancelled)
        events.seek(0)
        errors.seek(0)
        # Libraries may print too, and a kill may cut a line short.
        lines = [line for line in events.read().splitlines() if line.startswith(b'{"') and line.endswith(b'"}')]
        output = errors.read().decode(errors="replace").strip()

    waiting, running = {shape.name: shape for shape in shapes}, None
    for event in map(json.loads, lines):
        if "interrupted" in event:
            raise CudaError(event["interrupted"])
        running = event.get("starts")
        if "kernel" in event:
            cubin = base64.b64decode(event.get("cubin", ""))
            yield waiting.pop(event["kernel"]), Verdict(cubin, event.get("failure", ""))
    if cancelled.is_set() or not waiting:
        return
    last_words = output.splitlines()[-1] if output and child.returncode == 1 else f"exit status {child.returncode}"
    if running is None:
        raise CudaError(last_words if has_ended else f"the process was silent for {SILENCE_LIMIT_S:g} s")
    hangs = not has_ended or "Timeout (" in output or "LAUNCH_TIMEOUT" in output or "timed out" in output
    failure = "it hangs" if hangs else f"it crashes ({last_words})"
    yield waiting[running], Verdict(b"", failure, hangs, not hangs, output[-_KEPT_CHARACTERS:])
