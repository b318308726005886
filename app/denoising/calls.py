"""The calls to the denoiser that one frame takes, and what they cost."""

import time
from typing import Any

from ...gpu import Denoiser
from ...gpu.arrays import is_on_card
from ..picture import Picture


class Calls:
    """Stands in front of a denoiser for one frame. It never waits for a frame that is in CUDA memory."""

    def __init__(self, denoiser: Denoiser, stream: Any = None, layer_times: bool = False) -> None:
        self.denoiser = denoiser
        self.stream = stream
        self.layer_ms: dict[str, float] = {}  # of the newest call
        self._reads_layer_times = layer_times  # on CUDA they cost time
        self._call_ms: list[float | None] = []

    def pixels(self, picture: Picture) -> Any:
        """In a form that the denoiser takes."""
        return picture.data() if self.denoiser.engine.takes_device_arrays else picture.array()

    def __call__(self, image: Any, *guides: Any, **options: Any) -> Any:
        started_s = time.perf_counter()
        result = self.denoiser(image, *guides, stream=self.stream, **options)
        wall_ms = None if is_on_card(image) else (time.perf_counter() - started_s) * 1000
        self._call_ms.append(self.denoiser.total_ms or wall_ms)
        if self._reads_layer_times:
            self.layer_ms = dict((self.denoiser.poll_timings() if wall_ms is None else self.denoiser.timings) or {})
        return result

    @property
    def total_ms(self) -> float | None:
        """None while the card has finished no call."""
        return None if None in self._call_ms else sum(filter(None, self._call_ms))
