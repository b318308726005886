"""The thread that owns the denoiser, behind a one-slot mailbox."""

import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from ...gpu import Denoiser
from ...gpu.models import REALTIME
from ...gpu.transfer import Image
from ...weights.errors import GrainlessError
from ..frame import Frame
from ..state.viewer import DenoiserSettings, FeatureSheet, ModelInfo, OpenImage, Result, Shot
from .background import describe
from .feature_sheet import make_sheet

_CLOSE_WAIT_S = 10.0


@dataclass(frozen=True, eq=False)
class Task:
    image: OpenImage
    shot: Shot
    settings: DenoiserSettings
    generation: int
    layer: str | None = None  # asks for this layer's feature maps, not for a picture
    channel: int | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    task: Task
    value: Result | FeatureSheet | Exception
    notices: tuple[str, ...] = ()
    missing_model: str | None = None


def model_info(denoiser: Denoiser) -> ModelInfo:
    model, network = denoiser.model, denoiser.network
    assert model is not None and network is not None
    return ModelInfo(model, denoiser.quality, denoiser.backend, denoiser.device_name, network)


def _inputs(frame: Frame) -> tuple[Image, Image | None, Image | None]:
    """A normal is of no use without an albedo. The frame's own notices say so, for as long as that frame is shown."""
    return frame.color, frame.albedo, None if frame.albedo is None else frame.normal


class DenoiseWorker:
    def __init__(self, settings: DenoiserSettings, wake: Callable[[], None]) -> None:
        """Opens the backend at once, so that it is ready by the first frame."""
        self.start_error: GrainlessError | None = None
        self.outcomes: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
        self._wake = wake
        self._changed = threading.Condition()
        self._picture_task: Task | None = None
        self._feature_task: Task | None = None
        self._is_working, self._is_closing = True, False
        self._denoiser: Denoiser | None = None
        self._settings: DenoiserSettings | None = None
        self._thread = threading.Thread(target=self._run, args=(settings,), name="grainless-denoise", daemon=True)
        self._thread.start()

    def submit(self, task: Task) -> bool:
        """The newest task wins. True if it pushed out one that had not begun."""
        with self._changed:
            if task.layer is None:
                replaced, self._picture_task = self._picture_task, task
            else:
                replaced, self._feature_task = self._feature_task, task
            self._changed.notify()
        return replaced is not None

    @property
    def has_room(self) -> bool:
        return self._picture_task is None

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not (self._is_working or self._picture_task or self._feature_task)

    def borrow(self, settings: DenoiserSettings) -> Denoiser | None:
        """The denoiser, for the submitting thread to use until its next `submit`; None while it is in use here."""
        return self._denoiser if self.is_idle and settings == self._settings else None

    def _run(self, settings: DenoiserSettings) -> None:
        try:
            self._denoiser_for(settings)
        except Exception as error:
            self.start_error = GrainlessError(describe(error))
        self._is_working = False
        while task := self._next_task():
            # The mailbox is free again, so the next frame can be traced while this one is denoised.
            self._wake()
            self.outcomes.put(self._attempt(task))
            with self._changed:
                self._is_working = False
            self._wake()
        self._close_denoiser()

    def _next_task(self) -> Task | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closing or self._picture_task or self._feature_task)
            if self._is_closing:
                return None
            if self._feature_task:
                task, self._feature_task = self._feature_task, None
            else:
                assert self._picture_task is not None
                task, self._picture_task = self._picture_task, None
            self._is_working = True
            return task

    def _attempt(self, task: Task) -> Outcome:
        try:
            denoiser = self._denoiser_for(task.settings)
            value = self._denoise(denoiser, task) if task.layer is None else self._features(denoiser, task)
        except Exception as error:
            # The traceback would keep the frame's arrays alive.
            return Outcome(task, error.with_traceback(None))
        # The notice of a fall-back outlives it, once Intel's weights have arrived.
        notices = tuple(text for text in denoiser.notices if denoiser.missing_model or REALTIME not in text)
        return Outcome(task, value, notices, denoiser.missing_model)

    def _denoiser_for(self, settings: DenoiserSettings) -> Denoiser:
        if self._denoiser is None or settings != self._settings:
            self._close_denoiser()
            self._denoiser = Denoiser(
                quality=settings.quality,
                backend=settings.backend,
                weights=settings.weights,
                device=settings.device,
                live=settings.live,
                # A named quality is never swapped, so it waits; the default starts on the built-in model.
                download=settings.quality is not None,
            )
            self._settings = settings
        return self._denoiser

    @staticmethod
    def _denoise(denoiser: Denoiser, task: Task) -> Result:
        frame = task.shot.frame
        assert isinstance(frame, Frame)
        started_s = time.perf_counter()
        denoised = denoiser(*_inputs(frame), hdr=frame.hdr, srgb=frame.srgb)
        wall_ms = (time.perf_counter() - started_s) * 1000
        layer_ms = dict(denoiser.timings)
        denoise_ms = denoiser.total_ms or wall_ms
        return Result(task.shot, denoised, task.generation, model_info(denoiser), denoise_ms, layer_ms)

    @staticmethod
    def _features(denoiser: Denoiser, task: Task) -> FeatureSheet:
        frame = task.shot.frame
        assert isinstance(frame, Frame) and task.layer is not None
        maps = denoiser.feature_maps(task.layer, *_inputs(frame), hdr=frame.hdr, srgb=frame.srgb)
        return make_sheet(task.layer, maps, task.channel)

    def _close_denoiser(self) -> None:
        denoiser, self._denoiser, self._settings = self._denoiser, None, None
        if denoiser is not None:
            denoiser.close()

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(_CLOSE_WAIT_S)
