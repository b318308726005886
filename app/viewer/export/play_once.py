"""Plays a sequence from its in point to its out point, once, and keeps count of the frames that never came."""

from pathlib import Path

from ...sources.source import HasTimeline
from ...state.results import Result


class PlayOnce:
    def __init__(self, timeline: HasTimeline) -> None:
        self._timeline = timeline
        self._files = [timeline.files[index] for index in timeline.loop]
        self._positions: dict[Path | None, int] = {file.path: index for index, file in enumerate(self._files)}
        self._shown: set[int] = set()
        self.position = next((index for index in range(len(self._files)) if not self._is_unreadable(index)), 0)
        self.is_over = False
        timeline.seek((timeline.in_point or 0) + self.position)
        timeline.playing = True

    def failure(self) -> str | None:
        """What to say if playback has passed frames without a picture."""
        passed = self._files[: self.position + self._is_unreadable(self.position)]
        if not (missed := [file.path for index, file in enumerate(passed) if index not in self._shown]):
            return None
        return f"{len(missed)} of {len(self._files)} frames gave no picture, such as {missed[0].name}"

    def accepts(self, result: Result | None) -> bool:
        """Call at every step, with the picture now shown if it is complete. Whether that is the next of the pass."""
        if self.is_over:
            return False
        timeline = self._timeline
        position = self._positions.get(timeline.path)
        if position is None:  # a frame that was rendered after the pass began, or one outside the loop
            self._end_if(timeline.index > (timeline.index_of(self._files[-1].path) or 0))
            return False
        if position < self.position:
            self._end_if(True)
            return False
        self.position = position
        is_next = result is not None and result.frame.origin.path == timeline.path and position not in self._shown
        if is_next:
            self._shown.add(position)
        self._end_if(position == len(self._files) - 1 and (is_next or self._is_unreadable(position)))
        return is_next

    def _end_if(self, is_over: bool) -> None:
        self.is_over = is_over
        self._timeline.playing &= not is_over

    def _is_unreadable(self, position: int) -> bool:
        summary = self._timeline.summary(self._files[position].path) if self._files else None
        return summary is not None and summary.mean_brightness is None
