"""Reads the pass that the user has chosen, for each side, and has it denoised as `grainless denoise --layer` would."""

import time
from dataclasses import dataclass, replace
from functools import partial

from ...denoising.passes import denoise_pass
from ...failures import describe
from ...frame import Frame
from ...images.aovs.names import is_named, layer_names
from ...images.aovs.passes import PassKind
from ...jobs import Jobs
from ...sources.source import HasLayers, HasTimeline
from ...state.inspection import ShownPass, Span
from ...state.results import Arrival, Result, Settings
from ...state.view import Coloring
from ...state.viewer import ViewerState
from ..scheduling.results import model_info, recipe_of
from ..scheduling.worker import DenoiserFor, DenoiseWorker, Task
from .data_range import readable_span

KEPT_BYTES = 512 << 20  # of passes that were looked at, so that going back to one is instant
SPAN_INTERVAL_S = 0.25  # a live pass must be fetched from the GPU to be measured
_BYTES_PER_PX = 24
_JOB = "pass"


@dataclass(frozen=True)
class _Wanted:
    beauty: Frame
    name: str
    settings: Settings | None


@dataclass(frozen=True)
class _Read:
    shown: ShownPass
    frame: Frame | None = None  # with the guides, if it is to be denoised
    kind: PassKind = PassKind.LIGHT


_Passes = dict[_Wanted, ShownPass]


def _bare(frame: Frame) -> Result:
    """The beauty's alpha and faults are not the pass's."""
    return Result(Arrival(frame.with_arrays(alpha=None).with_diagnosis(faults=None)))


def _read(source: HasLayers | None, beauty: Frame, name: str, last_span: Span | None) -> _Read:
    if source is None or name not in beauty.origin.layers:
        return _Read(ShownPass(name, None, problem=f"{beauty.name} has no pass {name}"))
    try:
        frame, kind = source.read_pass(beauty, name)
    except Exception as error:
        return _Read(ShownPass(name, None, problem=describe(error, beauty.name)))
    shown, label = ShownPass(name, _bare(frame), is_denoised=False), name.rpartition(".")[2].casefold()
    if name == beauty.origin.roles.get("normal") or label in layer_names("normal", ()):
        return _Read(replace(shown, coloring=Coloring.RANGE))
    if kind is PassKind.GUIDE or name == beauty.origin.roles.get("albedo"):
        return _Read(replace(shown, coloring=Coloring.DATA))
    if kind is PassKind.DATA:
        return _Read(replace(shown, coloring=Coloring.RANGE, span=readable_span(frame.color, last_span)))
    if kind is PassKind.BEAUTY or frame.is_denoised:
        return _Read(shown)
    return _Read(replace(shown, is_denoised=True), frame, kind)


def _all_denoised(reads: dict[_Wanted, _Read], denoiser_for: DenoiserFor) -> _Passes:
    return {wanted: _denoised(read, wanted.settings, denoiser_for) for wanted, read in reads.items()}


def _denoised(read: _Read, settings: Settings | None, denoiser_for: DenoiserFor) -> ShownPass:
    if read.frame is None or read.shown.result is None or settings is None:
        return read.shown
    denoiser = denoiser_for(settings.denoiser)
    done = denoise_pass(denoiser, read.frame, read.kind, recipe_of(settings))
    color = done.color if read.frame.color.any() else read.frame.buffers["color"]
    result = replace(read.shown.result, settings=settings, denoised=color, info=model_info(denoiser, done))
    return replace(read.shown, result=result)


class PassViewer:
    def __init__(self, state: ViewerState, jobs: Jobs, worker: DenoiseWorker) -> None:
        self._state, self._inspection, self._jobs, self._worker = state, state.inspection, jobs, worker
        self._done: dict[_Wanted, ShownPass] = {}
        self._is_working = False
        self._span_due_s = 0.0

    def update(self) -> None:
        state, inspection = self._state, self._inspection
        frames = [side.frame for side in state.picture_sides] if self._done else []
        self._done = {wanted: shown for wanted, shown in self._done.items() if wanted.beauty in frames}
        if state.view.layer is None or state.frame is None:
            inspection.passes = ()
        elif state.can(HasLayers):
            self._follow_layers(state.view.layer)
        else:
            shown = self._of_frame(state.frame, state.view.layer)
            inspection.passes, inspection.passes_are_current = (shown, shown), True

    def _last_span(self, name: str) -> Span | None:
        shown = self._state.shown_pass
        return shown.span if shown and shown.name == name and shown.coloring is Coloring.RANGE else None

    def _of_frame(self, frame: Frame, name: str) -> ShownPass:
        """The tracer and a program bring their passes with each frame, only to be looked at."""
        if (picture := frame.extras.get(name) or frame.buffers.get(name)) is None:
            return ShownPass(name, None, problem=f"this frame has no pass {name}")
        shown = ShownPass(name, Result(Arrival(Frame(frame.name, {"color": picture}))), False, Coloring.RANGE)
        if name == "normal":
            return shown
        if name == "albedo" or not (name == "motion" or is_named(name.casefold(), "data")):
            return replace(shown, coloring=Coloring.DATA)
        span = self._last_span(name)
        if span is None or (self._state.changed and time.monotonic() >= self._span_due_s):
            span, self._span_due_s = readable_span(picture.array(), span), time.monotonic() + SPAN_INTERVAL_S
        return replace(shown, span=span)

    def _follow_layers(self, name: str) -> None:
        state, inspection, against = self._state, self._inspection, self._state.compare.against
        a, b = (side.result or state.result for side in state.picture_sides)
        assert a is not None and b is not None
        wanted = [
            _Wanted(each.frame, name, each.settings and replace(each.settings, temporal=False)) for each in (a, b)
        ]
        inspection.passes_are_current = all(each in self._done for each in wanted)
        if inspection.passes_are_current:
            self._show([self._done[each] for each in wanted])
            return
        if timeline := state.can(HasTimeline):
            timeline.is_held = True
        if not self._is_working:
            sources = state.can(HasLayers), against.image.can(HasLayers) if against else state.can(HasLayers)
            self._start(wanted, sources)

    def _show(self, passes: list[ShownPass]) -> None:
        self._state.changed |= tuple(passes) != self._inspection.passes
        self._inspection.passes = tuple(passes)

    def _start(self, wanted: list[_Wanted], sources: tuple[HasLayers | None, ...]) -> None:
        """Reads what is not done on one thread, and then denoises it on the worker's."""
        name, image, last_span = wanted[0].name, self._state.images.selected, self._last_span(wanted[0].name)
        known = {each: self._done[each] for each in wanted if each in self._done}
        lacking = [each for each in dict.fromkeys(wanted) if each not in known]
        source_of = {each.beauty: sources[wanted.index(each)] for each in lacking}

        def read() -> dict[_Wanted, _Read]:
            reads = {frame: _read(source, frame, name, last_span) for frame, source in source_of.items()}
            return {each: reads[each.beauty] for each in lacking}

        def show(new: _Passes) -> None:
            if self._state.images.selected is image and self._state.view.layer == name:
                self._show([(known | new)[each] for each in wanted])

        def finish(new: _Passes) -> None:
            most = max(KEPT_BYTES // (_BYTES_PER_PX * wanted[0].beauty.width * wanted[0].beauty.height), 2)
            older = [(each, shown) for each, shown in self._done.items() if each not in wanted]
            self._is_working, self._done = False, dict([*older, *(known | new).items()][-most:])
            show(new)

        def denoise(reads: dict[_Wanted, _Read]) -> None:
            noisy = {each: read.shown for each, read in reads.items()}
            if not any(read.frame for read in reads.values()):
                finish(noisy)
                return
            # An earlier frame of the same pass stays up, so that playback does not flash noise.
            if (shown := self._state.shown_pass) is None or shown.name != name:
                show(noisy)

            def fail(error: Exception) -> None:
                finish({each: replace(shown, problem=describe(error)) for each, shown in noisy.items()})

            self._worker.submit(self, Task(partial(_all_denoised, reads), finish, fail))

        self._is_working = True
        self._jobs.start(_JOB, read, denoise)
