"""The stream of the path tracer, which draws a frame only when asked, and whose frames may stay on the GPU."""

import time
from dataclasses import replace

from ....gpu.exclusive import exclusive_gpu
from ...sources.source import Converges, HasCamera, Renders
from ...state.images import OpenImage
from ...state.results import Arrival, Result, Settings
from .gpu_path import ON_THE_GPU, THROUGH_THE_HOST
from .live import LiveStream
from .stream import Shared, Sides


class RenderedStream(LiveStream):
    is_on_demand = True

    def __init__(self, image: OpenImage, shared: Shared) -> None:
        super().__init__(image, shared)
        renderer = image.can(Renders)
        assert renderer is not None
        self._renderer, self._gpu_path = renderer, shared.gpu_path
        self._strips_ms = 0.0

    def poll(self) -> None:
        self._renderer.follow_viewport()
        self._render_for_host()

    def update(self, sides: Sides, *, again: bool, sharers: int) -> None:
        settings, self.is_on_device, self.is_drawing = sides[0], False, False
        is_alone = self.image is self._state.images.selected and len(sides) == 1
        self._renderer.follow_viewport()
        if settings and is_alone and self._gpu_path.can_take(settings, self._renderer.size):
            self._denoise_on_device(settings)
        elif self._wants_frame:
            self._render_for_host()
        super().update(sides, again=again, sharers=sharers)

    def take(self) -> bool:
        is_new = super().take()
        if is_new and (result := self.shown[0]).denoised and self.image is self._state.images.selected:
            if not self.is_on_device and (device := self._gpu_path.note_host_frame(result)) is not None:
                self._models.use_device(device)
            refusal = self._gpu_path.refusal if result.info and result.info.backend == "cuda" else None
            through_the_host = f"{THROUGH_THE_HOST} ({refusal})" if refusal else THROUGH_THE_HOST
            self._state.denoising.route = ON_THE_GPU if self.is_on_device else through_the_host
        return is_new

    @property
    def _wants_frame(self) -> bool:
        """One frame is rendered ahead of the denoiser. A moved camera replaces it, unless no frame may be dropped."""
        # Waiting for the finished frame to be drawn first would make frames come in pairs.
        has_room, camera, converging = self._has_room_after_take, self.image.can(HasCamera), self.image.can(Converges)
        if self._renderer.is_out_of_date:
            return has_room or not self._renderer.is_repeatable
        has_failed = self.failure is not None and self.is_current
        return has_room and not (has_failed or (camera and camera.paused) or (converging and converging.has_converged))

    def _rendered(self) -> Arrival | None:
        """None until the frame's last strip. The times are those of all its strips."""
        started_s = time.perf_counter()
        with self._shared.timer.measure() as on_gpu:
            arrival = self._from_source()
        earlier_ms = self._strips_ms if self._renderer.strips_drawn > 1 else 0.0
        self._strips_ms, self.is_drawing = earlier_ms + (time.perf_counter() - started_s) * 1000, arrival is None
        if arrival is None:
            return None
        # GL's clock has seen only the last of several strips.
        return Arrival(arrival.frame, started_s, self._strips_ms, None if earlier_ms else on_gpu, earlier_ms / 1000)

    def _render_for_host(self) -> None:
        with exclusive_gpu():
            arrival = self._rendered()
            arrival = arrival and _on_host(arrival)
        if arrival:
            self.receive(arrival)

    def _denoise_on_device(self, settings: Settings) -> None:
        denoiser = self._worker.borrow(settings.denoiser)
        if denoiser is None or not self.has_room or not self._wants_frame:
            return
        history, layer_times = self._history(settings), self._models.wants_layer_times
        # The frame in view must outlast the strips of the next.
        if not self._renderer.draws_in_strips:
            self._gpu_path.release()
        with exclusive_gpu():
            if (arrival := self._rendered()) is None:
                return
            self._gpu_path.release()
            result = self._gpu_path.denoise(denoiser, self._renderer, arrival, settings, history, layer_times)
        self.receive(arrival if result else _on_host(arrival))
        if result:
            self._asked, self.is_on_device = (arrival, (settings,)), True
            self._deliver((result,))
        elif self.image.newest:
            # The frame that was in view has been drawn over.
            self.image.result, self.shown, self._state.changed = Result(self.image.newest), (), True


def _on_host(arrival: Arrival) -> Arrival:
    frame = arrival.frame.detached()
    # GL draws lazily, so on the host's clock the rendering shows only in this read-back.
    return replace(arrival, frame=frame, source_ms=(time.perf_counter() - arrival.at_s + arrival.lead_s) * 1000)
