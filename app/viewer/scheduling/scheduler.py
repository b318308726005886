"""Decides which images are denoised, with which settings, and when to show their results. It never waits."""

from ...gl.timer import GlTimer
from ...sources.source import Converges, HasTimeline, ReadsFiles, Renders
from ...state.compare import Against
from ...state.images import OpenImage
from ...state.results import Result, Settings
from ...state.viewer import ViewerState
from .flipbook import Flipbook
from .gpu_path import GpuPath
from .live import LiveStream
from .model_choice import ModelChoice
from .rendered import RenderedStream
from .stream import Shared, Sides, Stream
from .worker import DenoiseWorker


class Scheduler:
    def __init__(
        self, state: ViewerState, worker: DenoiseWorker, models: ModelChoice, timer: GlTimer, cache_bytes: int | None
    ) -> None:
        self._state, self._worker, self._models, self._gpu_path = state, worker, models, GpuPath()
        self._shared = Shared(state, worker, models, timer, self._gpu_path, cache_bytes)
        self._streams: dict[OpenImage, Stream] = {}
        self._in_sight: list[Stream] = []

    def stream(self, image: OpenImage) -> Stream:
        stream = self._streams.get(image)
        if stream is None or stream.source is not image.source:
            kind = Flipbook if image.can(HasTimeline) else RenderedStream if image.can(Renders) else LiveStream
            stream = self._streams[image] = kind(image, self._shared)
        return stream

    @property
    def failure(self) -> str | None:
        selected = self._state.images.selected
        return self.stream(selected).failure if selected else None

    @property
    def is_on_device(self) -> bool:
        selected = self._state.images.selected
        return selected is not None and self.stream(selected).is_on_device

    @property
    def has_work(self) -> bool:
        """The next `advance` can follow at once."""
        return any(stream.is_on_device or stream.is_drawing for stream in self._in_sight)

    def advance(self, *, repeat_stills: bool, awaited: OpenImage | None = None) -> Result | None:
        """The selected image's new denoised frame, if one arrived."""
        state, images = self._state, self._state.images
        self._streams = {image: stream for image, stream in self._streams.items() if stream.source is image.source}
        state.changed |= self._worker.collect()
        self._in_sight = []
        for image in images.open:
            if converging := image.can(Converges):
                converging.averages_at_rest = state.denoising.temporal is not False
        if (wanted := images.wanted) and wanted.source:
            self.stream(wanted).poll()
            if wanted.result:
                state.show(wanted)
        a, against = images.selected or awaited, state.compare.against
        if a is None:
            return None
        b = against.image if against and against.image is not a else None
        streams = [self.stream(image) for image in dict.fromkeys((a, b, awaited)) if image and image.source]
        self._in_sight = streams
        for stream in streams:
            if against and stream.image is against.image:
                against.absence = _follow_frame_number(a, b) if b else None
            if not stream.is_on_demand:
                stream.poll()
            again = repeat_stills and stream.image is a and not stream.source.live
            stream.update(self._sides(stream, a), again=again, sharers=len(streams))
        self._worker.in_use = [settings.denoiser for stream in streams for settings in stream.sides if settings]
        fresh = None
        if b is None or self._are_in_step(a, b):
            fresh, *_ = map(self._take, streams)
            if against:
                against.result = self._result_for_b(against)
        self._publish(streams[0])
        return fresh

    def _sides(self, stream: Stream, a: OpenImage) -> Sides:
        against = self._state.compare.against
        if against is None or stream.image is not against.image:
            return (self._settings(stream),)
        side_b = self._settings(stream, against.quality) if against.b_is_denoised else None
        return (self._settings(stream), side_b) if stream.image is a else (side_b,)

    def _settings(self, stream: Stream, quality: str | None = None) -> Settings:
        image, live, chosen = stream.image, stream.source.live, self._state.denoising.temporal
        by_default = live and (image.has_had_motion or image.can(Renders) is not None)
        has_neighbours = live or image.can(HasTimeline) is not None
        temporal = has_neighbours and (by_default if chosen is None else chosen)
        return self._models.settings(live=live, temporal=temporal, quality=quality)

    def _are_in_step(self, a: OpenImage, b: OpenImage) -> bool:
        """Two sequences change frames together, so each waits for the other."""
        leader, follower, against = a.can(HasTimeline), b.can(HasTimeline), self._state.compare.against
        if leader is None or follower is None or (against and against.absence):
            return True
        has_followed = b.newest is not None and b.newest.frame.origin.path == follower.path
        is_ready = has_followed and self.stream(a).is_ready and self.stream(b).is_ready
        leader.is_held |= not is_ready
        return is_ready

    def _take(self, stream: Stream) -> Result | None:
        if not stream.take():
            return None
        stream.image.result, self._state.changed = stream.shown[0], True
        return stream.shown[0] if stream.shown[0].denoised else None

    def _result_for_b(self, against: Against) -> Result | None:
        if against.image.source is None:
            return None
        shown = self.stream(against.image).shown
        return shown[-1] if shown else against.image.result

    def _publish(self, stream: Stream) -> None:
        """Tells the overlay how the selected image stands."""
        state, result = self._state, stream.image.result
        is_busy = result is not None and result.settings != stream.sides[0] and not stream.failure
        state.changed |= is_busy != state.denoising.is_busy
        if (against := state.compare.against) and against.image.source:
            b = self.stream(against.image)
            b_is_busy = bool(b.sides and against.result and against.result.settings != b.sides[-1] and not b.failure)
            state.changed, against.is_busy = state.changed or b_is_busy != against.is_busy, b_is_busy
        state.denoising.is_busy, state.playback.cached = is_busy, stream.cached

    def close(self) -> None:
        self._gpu_path.close()


def _counterpart(leader: HasTimeline, index: int | None, follower: HasTimeline) -> int | None:
    """Files with no number go by their place."""
    if index is None:
        return None
    if (number := leader.files[index].number) is not None:
        return follower.index_of_number(number)
    return index if index < len(follower.files) else None


def _follow_frame_number(a: OpenImage, b: OpenImage) -> str | None:
    """Says why, if B has no frame to set beside A's. Unless both are sequences there is nothing to do."""
    leader, follower, files = a.can(HasTimeline), b.can(HasTimeline), b.can(ReadsFiles)
    index = leader.index_of(a.newest.frame.origin.path) if leader and a.newest else None
    if leader is None or follower is None or index is None or files is None:
        return None
    if not follower.files:
        return None if files.loading else b.problem
    # The same loop, so that B reads ahead what A will want.
    first, last = (_counterpart(leader, point, follower) for point in (leader.in_point, leader.out_point))
    follower.in_point, follower.out_point, follower.playing = first, last, False
    if (found := _counterpart(leader, index, follower)) is None:
        number = leader.files[index].number
        return f"B has no frame {index + 1 if number is None else number}"
    follower.seek(found)
    return None if files.loading else b.problem
