"""Runs the loop as the command line asked: for so many frames, with a movie, and with pictures at the end."""

from ...weights.errors import GrainlessError
from ..images.formats.movie import is_movie
from ..sources.source import HasTimeline, ReadsFiles
from ..state.images import OpenImage
from .export.frames import save_pixels
from .export.layout import layout_pixels, problem_of_side_b
from .export.play_once import PlayOnce
from .loop import Loop
from .paths import guard_for

HEADLESS_LIVE_FRAMES = 8


class Session:
    def __init__(self, loop: Loop, *, ends_by_itself: bool) -> None:
        """With `ends_by_itself` and no `frames`, it shows a few frames, or all of a sequence that is being saved."""
        self._loop, self._state, self._options = loop, loop.state, loop.options
        self._ends_by_itself = ends_by_itself and self._options.frames is None
        self._movie = self._options.export if self._options.export and is_movie(self._options.export) else None
        self._pass: PlayOnce | None = None
        self._has_begun = False

    @property
    def is_over(self) -> bool:
        state, limit = self._state, self._options.frames
        if self._ends_by_itself and self._has_begun:
            if self._pass or state.can(HasTimeline):
                return (self._pass is None or self._pass.is_over) and state.playback.exporting_to is None
            limit = HEADLESS_LIVE_FRAMES if state.frames_flow else 1
        return self._loop.is_closing or (limit is not None and state.timing.counters.denoised >= limit)

    def step(self, *, sleep: bool = True, awaited: OpenImage | None = None) -> None:
        # Nothing may be saved before the view has loaded.
        is_waiting = self._movie is not None and not self._has_begun and not self._loop.is_settled
        fresh = self._loop.step(sleep=sleep, advance=not is_waiting, awaited=awaited)
        if not self._has_begun and self._state.is_complete:
            self._begin()
        if self._pass:
            self._pass.accepts(fresh)
        if self._options.is_unattended and (problem := self._problem()):
            raise GrainlessError(problem)

    def _begin(self) -> None:
        self._has_begun, timeline = True, self._state.can(HasTimeline)
        if self._movie:
            self._loop.outputs.export(self._movie, guard_for(self._options))
        elif self._ends_by_itself and self._options.save_frames and timeline:
            self._pass = PlayOnce(timeline)

    def _problem(self) -> str | None:
        images, against = self._state.images, self._state.compare.against
        waited_for = [None if images.listening_on else images.wanted, against.image if against else None]
        return next(filter(None, map(_problem_of, waited_for)), self._loop.scheduler.failure)

    def finish(self) -> None:
        """Ends any movie, and saves the pictures that were asked for."""
        loop, options, state = self._loop, self._options, self._state
        timeline = state.can(HasTimeline)
        if options.is_unattended and timeline and timeline.absent_guide:
            raise GrainlessError(timeline.absent_guide)
        loop.outputs.end_movie(is_quitting=loop.is_closing)
        if self._movie and not self._has_begun:
            raise GrainlessError(f"cannot write {self._movie}: there are no frames")
        if self._pass and (failure := self._pass.failure()):
            raise GrainlessError(failure)
        picture = None if self._movie else options.export
        if options.screenshot or picture:
            self.settle()
        if options.screenshot:
            save_pixels(options.screenshot, loop.screen.screenshot(), guard_for(options))
        if picture:
            if problem := problem_of_side_b(state):
                raise GrainlessError(f"{picture} is not written, since side B is empty: {problem}")
            save_pixels(picture, layout_pixels(state, loop.screen.canvas), guard_for(options))

    def settle(self) -> None:
        """Waits for side B, the view and the figures."""
        loop, state = self._loop, self._state
        if timeline := state.can(HasTimeline):
            timeline.playing = False
        while not loop.is_closing and state.result and not (loop.is_settled and state.has_side_b):
            loop.step(advance=not state.has_side_b)
            if state.compare.against and (problem := _problem_of(state.compare.against.image)):
                raise GrainlessError(problem)


def _problem_of(image: OpenImage | None) -> str | None:
    """Why it will have no picture."""
    files = image.can(ReadsFiles) if image else None
    return image.problem if image and image.result is None and not (files and files.loading) else None
