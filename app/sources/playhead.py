"""Where a sequence stands, how it moves, and the order in which its frames will be wanted."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..images.formats.movie import DEFAULT_FPS
from ..images.sequences.frame_files import FrameFile


class Playhead:
    def __init__(self) -> None:
        self.files: Sequence[FrameFile] = ()
        self.index = 0
        self.playing = self.is_held = False
        self.fps: float = DEFAULT_FPS
        self.in_point: int | None = None
        self.out_point: int | None = None
        self._direction = 1
        self._index_by_path: dict[Path | None, int] = {}
        self._index_by_number: dict[int | None, int] = {}
        self._next_frame_s = 0.0

    @property
    def path(self) -> Path | None:
        return self._path_at(self.index)

    @property
    def loop(self) -> range:
        return range(self.in_point or 0, len(self.files) if self.out_point is None else self.out_point + 1)

    def index_of(self, path: Path | None) -> int | None:
        return self._index_by_path.get(path)

    def index_of_number(self, number: int) -> int | None:
        return self._index_by_number.get(number)

    def seek(self, index: int) -> None:
        self.index = max(0, min(index, len(self.files) - 1))

    def step(self, count: int) -> None:
        """While paused, a frame outside the loop steps to its neighbours all the same."""
        self._direction = -1 if count < 0 else 1
        if self.playing and self.loop and self.index not in self.loop:
            self.index = self.loop[0]
        elif span := self._span:
            self.index = span[(self.index + count - span.start) % len(span)]

    def _path_at(self, index: int | None) -> Path | None:
        return self.files[index].path if index is not None and self.files else None

    @property
    def _span(self) -> range:
        return self.loop if self.index in self.loop else range(len(self.files))

    def _set_files(self, files: Sequence[FrameFile]) -> None:
        """The current frame and both points stay with their files when others come or go around them."""
        current, first, last = map(self._path_at, (self.index, self.in_point, self.out_point))
        self.files = files
        self._index_by_path = {file.path: index for index, file in enumerate(files)}
        self._index_by_number = {file.number: index for index, file in enumerate(files)}
        self.in_point, self.out_point = self.index_of(first), self.index_of(last)
        self.seek(self._index_by_path.get(current, self.index))

    def _advance(self, *, is_ready: bool) -> None:
        """Playback waits for a frame that is not ready, and so never skips one."""
        now_s, interval_s = time.perf_counter(), 1 / max(self.fps, 0.01)
        if not self.playing:
            self._next_frame_s = now_s + interval_s
        elif is_ready and not self.is_held and now_s >= self._next_frame_s:
            self.step(1)
            is_late = now_s - self._next_frame_s > interval_s
            self._next_frame_s = (now_s if is_late else self._next_frame_s) + interval_s

    @property
    def _outlook(self) -> object:
        """Changes whenever `_by_need` does."""
        return self.index, self._direction, self._span, self.playing

    def _by_need(self) -> Iterator[int]:
        """The current frame, then those ahead of it. While paused, the one behind comes early too."""
        span = self._span
        is_early = not self.playing and len(span) > 3
        for rank in range(len(span)):
            steps = rank if rank < 2 or not is_early else -1 if rank == 2 else rank - 1
            yield span[(self.index - span.start + steps * self._direction) % len(span)]

    def _rank(self, path: Path) -> int:
        """Its place in `_by_need`. Frames outside the loop come after all of those."""
        span, index = self._span, self._index_by_path[path]
        if index not in span:
            return len(span) + abs(index - self.index)
        steps = (index - self.index) * self._direction % len(span)
        if self.playing or len(span) <= 3 or steps < 2:
            return steps
        return 2 if steps == len(span) - 1 else steps + 1
