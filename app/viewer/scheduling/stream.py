"""A stream takes one image's frames through the denoiser: once for side A, and again if side B is the same image."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ...state.images import OpenImage
from ...state.results import Arrival, Result, Settings
from .model_choice import ModelChoice
from .worker import DenoiseWorker

Sides = tuple[Settings | None, ...]  # None leaves that side noisy
Results = tuple[Result, ...]


class Stream(ABC):
    def __init__(
        self, image: OpenImage, worker: DenoiseWorker, models: ModelChoice, on_drop: Callable[[], None]
    ) -> None:
        self.image, self.source = image, image.source
        self.sides: Sides = ()
        self.shown: Results = ()
        self.failure: str | None = None  # of its last attempt
        self._worker, self._models, self._on_drop = worker, models, on_drop

    @property
    def has_room(self) -> bool:
        """A new frame would push none aside."""
        return self._worker.has_room(self)

    @property
    def has_room_after_take(self) -> bool:
        """There is room once the next `take` has been made."""
        return self.has_room

    @property
    def is_current(self) -> bool:
        """What it shows is its newest frame, under today's settings."""
        return self._is_for(self.shown, self.image.newest)

    def _is_for(self, results: Results, arrival: Arrival | None) -> bool:
        return bool(results) and results[0].arrival is arrival and self._has_todays_settings(results)

    def _has_todays_settings(self, results: Results) -> bool:
        return tuple(result.settings for result in results) == self.sides

    @abstractmethod
    def update(self, sides: Sides, *, again: bool) -> None:
        """Starts what work is needed. With `again`, a frame that is done is denoised once more."""

    @abstractmethod
    def take(self) -> bool:
        """Moves `shown` on by one picture, if there is one."""
