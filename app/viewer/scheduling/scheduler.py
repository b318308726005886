"""Takes frames from the sources of both sides, through their streams, to the screen. It never waits for a denoiser."""

import time
from contextlib import nullcontext
from dataclasses import replace

from ....gpu.exclusive import exclusive_gpu
from ...gl.timer import GlTimer
from ...sources.source import Converges, DropsFrames, HasCamera, HasTimeline, ReadsFiles, Renders
from ...state.compare import Against
from ...state.images import OpenImage
from ...state.results import Arrival, Result, Settings
from ...state.viewer import ViewerState
from .flipbook import Flipbook
from .gpu_path import ON_THE_GPU, THROUGH_THE_HOST, GpuPath
from .live import LiveStream
from .model_choice import ModelChoice
from .stream import Sides, Stream
from .worker import DenoiseWorker


class Scheduler:
    def __init__(
        self, state: ViewerState, worker: DenoiseWorker, models: ModelChoice, timer: GlTimer, cache_bytes: int | None
    ) -> None:
        self._state, self._worker, self._models, self._timer = state, worker, models, timer
        self._cache_bytes = cache_bytes
        self._route = GpuPath()
        self._streams: dict[OpenImage, Stream] = {}
        self._dropped_by_source: dict[Stream, int] = {}
        self.is_on_device = False  # the last frame was denoised on this thread, and the next can follow at once
        self.awaited: OpenImage | None = None  # is denoised even while it is on neither side

    def stream(self, image: OpenImage) -> Stream:
        stream = self._streams.get(image)
        if stream is None or stream.source is not image.source:
            kind = Flipbook if image.can(HasTimeline) else LiveStream
            stream = self._streams[image] = kind(image, self._worker, self._models, self._count_drop)
        return stream

    @property
    def failure(self) -> str | None:
        selected = self._state.images.selected
        return self.stream(selected).failure if selected else None

    def advance(self, *, repeat_stills: bool) -> Result | None:
        """The selected image's new denoised frame, if one arrived."""
        state, images = self._state, self._state.images
        self._streams = {image: stream for image, stream in self._streams.items() if stream.source is image.source}
        state.changed |= self._worker.collect()
        self.is_on_device = False
        if images.wanted:
            self._poll(images.wanted)
            if images.wanted.result:
                state.show(images.wanted)
        a, against = images.selected or self.awaited, state.compare.against
        if a is None:
            return None
        b = against.image if against and against.image is not a else None
        plan = self._plan(a, against)
        self._dropped_by_source = {stream: n for stream, n in self._dropped_by_source.items() if stream.image in plan}
        for image, sides in plan.items():
            if against and image is against.image:
                against.absence = follow_frame_number(a, b) if b else None
            self._feed(image, sides, again=repeat_stills and image is a, sharers=len(plan))
        self._worker.in_use = [
            settings.denoiser for stream in map(self.stream, plan) for settings in stream.sides if settings
        ]
        fresh = None
        if b is None or self._are_in_step(a, b):
            fresh = {image: self._take(image) for image in plan}[a]
            if against:
                against.result = self._result_for_b(against)
        self._publish(a)
        if fresh:
            self._note_route(a, fresh)
        return fresh

    def _plan(self, a: OpenImage, against: Against | None) -> dict[OpenImage, Sides]:
        plan: dict[OpenImage, Sides] = {a: (self._settings(a),)}
        if against and against.image.source:
            b = against.image
            plan[b] = (*plan.get(b, ()), self._settings(b, against.quality) if against.b_is_denoised else None)
        if self.awaited and self.awaited.source:
            plan.setdefault(self.awaited, (self._settings(self.awaited),))
        return plan

    def _settings(self, image: OpenImage, quality: str | None = None) -> Settings:
        assert image.source is not None
        chosen, live = self._state.denoising.temporal, image.source.live
        by_default = live and (image.has_had_motion or image.can(Renders) is not None)
        has_neighbours = live or image.can(HasTimeline) is not None
        temporal = has_neighbours and (by_default if chosen is None else chosen)
        return self._models.settings(live=live, temporal=temporal, quality=quality)

    def _feed(self, image: OpenImage, sides: Sides, *, again: bool, sharers: int) -> None:
        assert image.source is not None
        stream, renderer = self.stream(image), image.can(Renders)
        if isinstance(stream, Flipbook):
            stream.set_budget(self._cache_bytes, sharers)
        if renderer and isinstance(stream, LiveStream) and self._can_stay_on_device(image, renderer, sides):
            stream.sides = sides
            self._render_on_device(stream, renderer)
        elif renderer is None or self._wants_frame(stream, renderer):
            had_motion = image.has_had_motion
            self._poll(image)
            if image.has_had_motion != had_motion:
                sides = tuple(side and replace(side, temporal=self._settings(image).temporal) for side in sides)
        stream.update(sides, again=again and not image.source.live)

    def _wants_frame(self, stream: Stream, renderer: Renders) -> bool:
        """One frame is rendered ahead of the denoiser. A moved camera replaces it, unless no frame may be dropped."""
        # Waiting for the finished frame to be drawn first would make frames come in pairs.
        has_room = stream.has_room_after_take
        if renderer.is_out_of_date:
            return has_room or not renderer.is_repeatable
        has_failed = stream.failure is not None and stream.is_current
        return has_room and not (has_failed or _is_paused(stream.image))

    def _arrival(self, image: OpenImage) -> Arrival | None:
        source, counters = image.source, self._state.timing.counters
        assert source is not None
        if converging := image.can(Converges):
            converging.averages_at_rest = self._state.denoising.temporal is not False
        started_s = time.perf_counter()
        if image.can(Renders):
            with self._timer.measure() as on_gpu:
                frame = source.poll()
            arrival = Arrival(frame, started_s, (time.perf_counter() - started_s) * 1000, on_gpu) if frame else None
        else:
            frame = source.poll()
            at_s, render_ms = source.arrived_s or time.perf_counter(), source.render_ms
            arrival = Arrival(frame, at_s, render_ms, lead_s=(render_ms or 0) / 1000) if frame else None
        if arrival is None or (image is not self._state.images.selected and image is not self._state.images.wanted):
            return arrival
        counters.source += 1
        if dropping := image.can(DropsFrames):
            stream, total = self.stream(image), dropping.dropped_frames
            more, self._dropped_by_source[stream] = total - self._dropped_by_source.get(stream, total), total
            counters.source, counters.dropped = counters.source + more, counters.dropped + more
        return arrival

    def _poll(self, image: OpenImage) -> None:
        if image.source is None:
            return
        with exclusive_gpu() if image.can(Renders) else nullcontext():
            if (arrival := self._arrival(image)) is None:
                return
            image.newest = arrival = _on_host(arrival)
        image.has_had_motion |= "motion" in arrival.frame.buffers
        if image.result is None or (image.result.denoised is None and not self.stream(image).shown):
            image.result, self._state.changed = Result(arrival), True

    def _can_stay_on_device(self, image: OpenImage, renderer: Renders, sides: Sides) -> bool:
        is_alone = image is self._state.images.selected and len(sides) == 1
        return is_alone and self._route.can_take(sides[0], renderer.size)

    def _render_on_device(self, stream: LiveStream, renderer: Renders) -> None:
        image, (settings,) = stream.image, stream.sides
        assert settings is not None
        denoiser = self._worker.borrow(settings.denoiser)
        if denoiser is None or not stream.has_room or not self._wants_frame(stream, renderer):
            return
        route, history = self._route, stream.history(settings)
        route.release()
        with exclusive_gpu():
            if (arrival := self._arrival(image)) is None:
                return
            result = route.denoise(denoiser, renderer, arrival, settings, history, self._models.wants_layer_times)
        if result:
            stream.put(result)
            self._models.note_success(result)
            self.is_on_device = True
        else:
            # The frame that was in view has been drawn over.
            image.newest = _on_host(arrival)
            image.result, stream.shown, self._state.changed = Result(image.newest), (), True

    def _are_in_step(self, a: OpenImage, b: OpenImage) -> bool:
        """Two sequences change frames together, so each waits for the other."""
        streams = [stream for image in (a, b) if image.source and isinstance(stream := self.stream(image), Flipbook)]
        against = self._state.compare.against
        if len(streams) < 2 or (against and against.absence):
            return True
        is_ready = all(stream.is_ready for stream in streams) and streams[1].is_at_playhead
        streams[0].timeline.is_held |= not is_ready
        return is_ready

    def _take(self, image: OpenImage) -> Result | None:
        stream = self.stream(image)
        if not stream.take():
            return None
        image.result, self._state.changed = stream.shown[0], True
        return image.result if image.result.denoised else None

    def _result_for_b(self, against: Against) -> Result | None:
        if against.image.source is None:
            return None
        shown = self.stream(against.image).shown
        return shown[-1] if shown else against.image.result

    def _publish(self, image: OpenImage) -> None:
        """Tells the overlay how the selected image stands."""
        state, stream, result = self._state, self.stream(image), image.result
        is_busy = result is not None and result.settings != stream.sides[0] and not stream.failure
        state.changed |= is_busy != state.denoising.is_busy
        state.denoising.is_busy = is_busy
        state.playback.cached = stream.cached if isinstance(stream, Flipbook) else frozenset()

    def _note_route(self, image: OpenImage, result: Result) -> None:
        came_by_host = image.can(Renders) and not self.is_on_device
        if came_by_host and (device := self._route.note_host_frame(result)) is not None:
            self._models.use_device(device)
        refusal = self._route.refusal if result.info and result.info.backend == "cuda" else None
        through_the_host = f"{THROUGH_THE_HOST} ({refusal})" if refusal else THROUGH_THE_HOST
        self._state.denoising.route = ON_THE_GPU if self.is_on_device else through_the_host

    def _count_drop(self) -> None:
        self._state.timing.counters.dropped += 1

    def close(self) -> None:
        self._route.close()


def _on_host(arrival: Arrival) -> Arrival:
    if (frame := arrival.frame.detached()) is arrival.frame:
        return arrival
    # GL draws lazily, so on the host's clock the rendering shows only in this read-back.
    return replace(arrival, frame=frame, source_ms=(time.perf_counter() - arrival.at_s + arrival.lead_s) * 1000)


def _is_paused(image: OpenImage) -> bool:
    source = image.can(HasCamera)
    return source is not None and source.paused


def _counterpart(leader: HasTimeline, index: int | None, follower: HasTimeline) -> int | None:
    """Files with no number go by their place."""
    if index is None:
        return None
    if (number := leader.files[index].number) is not None:
        return follower.index_of_number(number)
    return index if index < len(follower.files) else None


def follow_frame_number(a: OpenImage, b: OpenImage) -> str | None:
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
