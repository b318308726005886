"""Plays a sequence from its in point to its out point, once."""

from ..sources.source import HasTimeline
from ..state.results import Result


class OnePass:
    def __init__(self, timeline: HasTimeline) -> None:
        self._timeline = timeline
        self._last_index = -1
        self.is_over = False
        timeline.seek(timeline.in_point or 0)
        timeline.playing = True

    def accepts(self, result: Result) -> bool:
        """Whether the picture now shown is the next of the pass. Unreadable frames never come."""
        timeline = self._timeline
        index = timeline.index_of(result.frame.path)
        if self.is_over or index != timeline.index or index == self._last_index:
            return False
        is_next = index > self._last_index
        self._last_index, self.is_over = index, not is_next or index >= timeline.loop[-1]
        timeline.playing &= not self.is_over
        return is_next
