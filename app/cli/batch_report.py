"""What `grainless denoise` prints: a progress bar, a line for each frame, and each problem once."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from ...weights.errors import GrainlessError
from ..batch.loader import Loaded
from ..batch.plan import FrameTask
from ..images.errors import IncompleteImageError, OnlyDataError
from ..images.formats.movie import is_movie
from ..images.writer import keeps_layers
from ..terminal import one_line


class BatchReport:
    def __init__(self, *, watching: bool, tells_progress: bool = False) -> None:
        self.done: set[Path] = set()
        self.skipped: set[Path] = set()
        self.failures: set[Path] = set()
        self.pending: dict[Path, str] = {}  # unfinished files that a watch will try again
        self._only_data: dict[Path, str] = {}
        self._watching, self._tells_progress = watching, tells_progress
        self._frames = self._settled = 0
        self._errors = 0
        self._said: set[str] = set()
        self._roles = ""
        self._bar = tqdm(total=0, unit="frame", disable=None, leave=False, dynamic_ncols=True)

    def expect(self, frames: int) -> None:
        self._bar.total = self._bar.n + frames if self._watching else frames
        self._bar.refresh()
        self._frames = frames
        self._tell_progress(0)

    def _tell_progress(self, more: int) -> None:
        if self._tells_progress:
            self._settled += more
            self.say(f"progress: {self._settled} of {self._frames}")

    def met(self) -> set[Path]:
        return self.done | self.skipped | self.failures | set(self.pending) | set(self._only_data)

    def reopen(self, tasks: Iterable[FrameTask]) -> None:
        """Their outputs are out of date, so they count as not yet done."""
        paths = {task.item.path for task in tasks}
        self.done, self.skipped = self.done - paths, self.skipped - paths

    @property
    def has_failed(self) -> bool:
        return bool(self.failures or self.pending or self._errors)

    def say(self, text: str) -> None:
        self._print(text, to_stderr=False)

    def warning(self, text: str) -> None:
        self._print(f"warning: {text}")

    def error(self, text: str) -> None:
        self._errors += 1
        self._print(f"error: {text}")

    def notice(self, text: str) -> None:
        self._print(f"warning: {text}")

    def loaded(self, task: FrameTask, loaded: Loaded) -> None:
        name = task.item.path
        roles = "; ".join(
            ", ".join(f"{role}: {frame.origin.roles.get(role, 'none')}" for role in ("color", "albedo", "normal"))
            + (", hdr" if frame.encoding.hdr else ", srgb" if frame.encoding.srgb else ", linear")
            + (f", exposure scale {scale:.6g}" if scale else "")
            for frame, scale in zip(loaded.frames, loaded.scales, strict=True)
        )
        if _without_numbers(roles) != self._roles:
            self._roles = _without_numbers(roles)
            self.say(f"{name}: {roles}")
        warnings = (text for frame in loaded.frames for text in frame.diagnosis.warnings)
        for text in dict.fromkeys([*loaded.flags, *warnings]):
            self.warning(f"{name}: {text}")
        notices = [notice.text for frame in loaded.frames for notice in frame.diagnosis.notices]
        if (
            len(loaded.frames[0].origin.layers) > 1
            and name.suffix != task.output.suffix
            and not keeps_layers(name, task.output)
        ):
            notices.append(f"the other layers are not carried into {task.output.suffix}")
        for text in notices:
            self.remark(task, text)

    def remark(self, task: FrameTask, text: str, *, is_warning: bool = False) -> None:
        """Said once for the whole run."""
        if _without_numbers(text) not in self._said:
            self._said.add(_without_numbers(text))
            self._print(f"{'warning' if is_warning else 'note'}: {task.item.path}: {text}")

    def written(self, task: FrameTask, model: str, brightness: float) -> None:
        self._settle(task)
        self.done.add(task.item.path)
        done = f"added {task.item.path} to" if is_movie(task.output) else "wrote"
        self.say(f"{done} {task.output} ({model}, brightness {brightness:.4g})")

    def left_alone(self, task: FrameTask, why: str) -> None:
        self._settle(task)
        self.skipped.add(task.item.path)
        self.remark(task, why)

    def failed(self, task: FrameTask, error: GrainlessError) -> None:
        was_pending = task.item.path in self.pending
        self._settle(task)
        if self._watching and isinstance(error, IncompleteImageError):
            self.pending[task.item.path] = str(error)
            if not was_pending:
                self._print(f"note: waiting: {error}")
        elif isinstance(error, OnlyDataError) and not is_movie(task.output):
            self._only_data[task.item.path] = str(error)
        else:
            self.failures.add(task.item.path)
            self._print(f"error: {error}")

    def finish(self) -> int:
        """Prints the totals, and returns the exit status."""
        for text in self.pending.values():
            self._print(f"error: {text}")
        failed = len(self.failures) + len(self.pending)
        if self._only_data:
            first, *others = self._only_data.values()
            text = first + f" (the same goes for {len(others)} more)" * bool(others)
            if self.done or self.skipped or failed:
                self._print(f"note: {text}")
            else:
                self.error(text)
                return 1
        if len(self.done) + failed != 1 or self.skipped:
            self.say(f"{len(self.done)} denoised, {len(self.skipped)} skipped, {failed} failed")
        return int(self.has_failed)

    def close(self) -> None:
        self._bar.close()

    def _settle(self, task: FrameTask) -> None:
        self._bar.update()
        self._tell_progress(1)
        self.pending.pop(task.item.path, None)
        self._only_data.pop(task.item.path, None)
        for paths in (self.done, self.skipped, self.failures):
            paths.discard(task.item.path)

    def _print(self, text: str, *, to_stderr: bool = True) -> None:
        stream = sys.stderr if to_stderr else sys.stdout
        if stream is None:
            return
        encoding = stream.encoding or "utf-8"
        try:
            tqdm.write(one_line(text).encode(encoding, "backslashreplace").decode(encoding), stream)
            stream.flush()
        except OSError:
            # Nobody reads any more. Python's last flush must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            raise KeyboardInterrupt from None


def _without_numbers(text: str) -> str:
    """The frames of a sequence say the same things with other counts and file numbers."""
    return re.sub(r"\d[\d.e+]*(?: pixels? \w+)?", "#", text)
