"""Takes frames from the selected source through the denoiser, without ever waiting for it."""

import time
from collections.abc import Callable
from dataclasses import replace

from ...gpu.backends import unused_card_hint
from ...weights.errors import GrainlessError, WeightsUnavailableError
from ...weights.store import WeightStore, is_offline
from ..frame import TextureFrame
from ..state.viewer import DenoiserSettings, FeatureSheet, Kind, OpenImage, Result, Shot, ViewerState
from .background import Background, describe
from .card_route import DeviceRoute
from .readback import frame_on_host
from .worker import DenoiseWorker, Outcome, Task

FEATURE_INTERVAL_S = 0.4
ON_THE_CARD = "GL to CUDA to GL, with no host copy"
THROUGH_THE_HOST = "copied through the host"


class Pipeline:
    def __init__(
        self, state: ViewerState, settings: DenoiserSettings, background: Background, wake: Callable[[], None]
    ) -> None:
        self._state, self._worker, self._background = state, DenoiseWorker(settings, wake), background
        self._route = DeviceRoute()
        self._settings = settings
        self._last_good: DenoiserSettings | None = None
        self._generation = 0
        self._submitted: Task | None = None
        self._failed: Task | None = None
        self._warm: tuple[int, int, int] | None = None  # generation, width and height that CUDA has already planned
        self._asked_features: Task | None = None
        self._features_of: Shot | None = None
        self._features_due_s = 0.0
        self._fetched: set[str] = set()
        self._dropped_by_source: tuple[OpenImage | None, int] = (None, 0)
        self.new_notices: list[str] = []
        self._told: set[str] = set()
        self.failure: str | None = None  # of the selected image's last attempt
        self.is_on_device = False

    def advance(self, *, repeat_stills: bool) -> Result | None:
        """The selected image's new denoised frame, if one arrived."""
        state = self._state
        if self._worker.start_error:
            raise self._worker.start_error
        if state.wanted:
            self._poll(state.wanted)
            if state.wanted.result:
                state.show(state.wanted)
        image = state.selected
        self._follow_settings(image)
        fresh = self._collect()
        self.is_on_device = False
        if image is None:
            return None
        if image.kind is not Kind.TRACER:
            # Playback slows to the denoiser's pace rather than skip the frames that it is there to show.
            if not (image.kind is Kind.SEQUENCE and image.source.playing) or self._worker.has_room:
                self._poll(image)
        elif self._can_stay_on_device(image):
            fresh = fresh or self._trace_on_device(image)
        elif self._wants_trace():
            self._poll(image)
        self._submit(image, again=repeat_stills and image.kind in (Kind.FILE, Kind.SEQUENCE))
        self._ask_for_features(image)
        denoising = image.result is not None and image.result.generation != self._generation and not self.failure
        state.changed |= denoising != state.denoising
        state.denoising = denoising
        return fresh

    def _follow_settings(self, image: OpenImage | None) -> None:
        state = self._state
        live = bool(image.source.live) if image else self._settings.live
        wanted = replace(self._settings, backend=state.backend, quality=state.quality, live=live and not state.quality)
        if wanted != self._settings:
            self._settings = wanted
            self._invalidate()

    def _invalidate(self) -> None:
        self._generation += 1
        self._state.frame_ms.clear()

    def _wants_trace(self) -> bool:
        """One frame is traced ahead of the denoiser; a moved camera replaces it."""
        state = self._state
        if state.camera_moved:
            return True
        has_failed = self._failed is not None and self._failed.generation == self._generation
        return not (state.paused or has_failed) and self._worker.has_room

    def _take_shot(self, image: OpenImage) -> Shot | None:
        source = image.source
        started_s = time.perf_counter()
        frame = source.poll()
        if frame is None:
            return None
        state = self._state
        state.counters.source += 1
        image.problem = None
        if isinstance(frame, TextureFrame):
            state.camera_moved = False
            return Shot(frame, (time.perf_counter() - started_s) * 1000, frame.samples, source.view_id)
        if image.kind is Kind.STREAM:
            known = self._dropped_by_source[1] if self._dropped_by_source[0] is image else source.dropped_frames
            state.counters.source += source.dropped_frames - known
            state.counters.dropped += source.dropped_frames - known
            self._dropped_by_source = (image, source.dropped_frames)
        return Shot(frame, path=None if image.kind is Kind.STREAM else source.path)

    def _poll(self, image: OpenImage) -> None:
        started_s = time.perf_counter()
        shot = self._take_shot(image)
        if shot is None:
            return
        if isinstance(shot.frame, TextureFrame):
            # GL draws lazily: only the read-back shows what the tracing took.
            frame = frame_on_host(shot.frame)
            shot = replace(shot, frame=frame, source_ms=(time.perf_counter() - started_s) * 1000)
        image.shot = shot
        if image.result is None or image.result.denoised is None:
            image.result, self._state.changed = Result(shot), True

    def _submit(self, image: OpenImage, *, again: bool) -> None:
        shot, result, last = image.shot, image.result, self._submitted
        if shot is None or result is None:
            return
        is_done = result.shot is shot and result.generation == self._generation
        is_asked = last is not None and last.shot is shot and last.generation == self._generation
        if (is_done or is_asked) and not (again and is_done and self._worker.is_idle):
            return
        if isinstance(shot.frame, TextureFrame):
            image.shot = shot = replace(shot, frame=frame_on_host(shot.frame))
        self._submitted, self.failure = Task(image, shot, self._settings, self._generation), None
        replaced = self._worker.submit(self._submitted)
        if replaced and last is not None and last.shot is not shot:
            self._state.counters.dropped += 1

    def _collect(self) -> Result | None:
        """One picture at a time, so that each is drawn and recorded."""
        while not self._worker.outcomes.empty():
            outcome = self._worker.outcomes.get()
            task, value = outcome.task, outcome.value
            self._state.changed = True
            if task is self._asked_features:
                self._features_due_s = time.monotonic() + FEATURE_INTERVAL_S
            if task.generation != self._generation:
                self._state.counters.dropped += task.layer is None and task.shot is not task.image.shot
            elif isinstance(value, Exception):
                self._fail(task, value)
            elif isinstance(value, FeatureSheet):
                self._state.features = value if value.layer == self._state.inspected_layer else None
            elif task.image.shot is not None:
                self._accept(outcome, value)
                if task.image is self._state.selected:
                    return value
        return None

    def _accept(self, outcome: Outcome, result: Result) -> None:
        state, task = self._state, outcome.task
        assert result.info is not None
        if self._last_good is None and result.info.backend != "cuda":
            state.card_hint = unused_card_hint()
        task.image.result, self._last_good, self._failed = result, task.settings, None
        state.model_notices = outcome.notices
        self.new_notices += [notice for notice in outcome.notices if notice not in self._told]
        self._told.update(outcome.notices)
        if outcome.missing_model:
            self._fetch(outcome.missing_model)
        self._warm = None
        if task.image.kind is Kind.TRACER and result.info.backend == "cuda":
            device = self._route.device()
            if device not in (None, self._settings.device or 0):
                self._settings = replace(self._settings, device=device)
                self._invalidate()
            self._warm = (task.generation, result.frame.width, result.frame.height)
        refusal = self._route.refusal if result.info.backend == "cuda" else None
        state.transfer_path = f"{THROUGH_THE_HOST} (no interop: {refusal})" if refusal else THROUGH_THE_HOST

    def _fail(self, task: Task, error: Exception) -> None:
        state, good = self._state, self._last_good
        if task.layer is not None:
            state.say(f"No feature maps for {task.layer}: {describe(error)}", error=True)
            state.inspect(None)
            return
        if good is None and isinstance(error, GrainlessError):
            # What the command line asked for cannot be had, and nothing else may quietly take its place.
            raise error
        state.say(describe(error), error=True)
        if good is not None and (good.backend, good.quality) != (state.backend, state.quality):
            state.backend, state.quality = good.backend, good.quality
        elif task.image.shot is not None:
            self._failed, self.failure = task, describe(error)
            task.image.result = Result(task.shot)

    def _fetch(self, name: str) -> None:
        if name in self._fetched or is_offline() or self._background.is_running("fetch"):
            return
        self._fetched.add(name)
        weights = self._settings.weights
        store = WeightStore(weights if weights and weights.is_dir() else None)

        def download() -> str | None:
            try:
                store.fetch(name)
            except WeightsUnavailableError as error:
                return str(error)
            return None

        def switch(problem: str | None) -> None:
            self._state.say(f"Staying on the built-in model: {problem}" if problem else f"Downloaded Intel's {name}.")
            if problem is None:
                self._invalidate()

        self._state.say(f"Using the built-in model while Intel's {name} downloads.")
        self._background.start("fetch", download, switch)

    def _can_stay_on_device(self, image: OpenImage) -> bool:
        return self._warm == (self._generation, *image.source.size) and self._route.refusal is None

    def _trace_on_device(self, image: OpenImage) -> Result | None:
        state = self._state
        denoiser = self._worker.borrow(self._settings)
        if denoiser is None or not self._worker.outcomes.empty() or (state.paused and not state.camera_moved):
            return None
        shot = self._take_shot(image)
        if shot is None:
            return None
        # Timing the tracer here would mean waiting for the card.
        result = self._route.denoise(denoiser, replace(shot, source_ms=None), self._generation)
        if result is None:
            image.shot = shot
            return None
        image.shot, image.result = result.shot, result
        state.transfer_path, state.changed, self.is_on_device = ON_THE_CARD, True, True
        return result

    def _ask_for_features(self, image: OpenImage) -> None:
        state, result, last = self._state, image.result, self._asked_features
        if state.inspected_layer is None:
            state.features = self._asked_features = None
            return
        if result is None or result.info is None or result.generation != self._generation:
            return
        if all(layer.name != state.inspected_layer for layer in result.info.network.layers):
            state.inspect(None)
            return
        question = (image, state.inspected_layer, state.inspected_channel, self._generation)
        is_same = last is not None and (last.image, last.layer, last.channel, last.generation) == question
        if is_same and (self._features_of is result.shot or time.monotonic() < self._features_due_s):
            return
        self._features_of, self._features_due_s = result.shot, float("inf")
        shot = replace(result.shot, frame=frame_on_host(result.frame))
        self._asked_features = Task(
            image, shot, self._settings, self._generation, state.inspected_layer, state.inspected_channel
        )
        self._worker.submit(self._asked_features)

    def close(self) -> None:
        self._route.close()
        self._worker.close()
