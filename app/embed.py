"""The viewer, driven by a Python program. docs/embedding.md is its manual."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from ..gpu.arrays import own_copy
from ..gpu.choices import BACKENDS, QUALITIES, check_choice
from ..weights.errors import GrainlessError
from .camera import Camera
from .failures import is_debugging
from .frame import Frame
from .images.from_arrays import frame_from_arrays
from .sources.controls import Checkbox, Slider
from .sources.program import Order, ProgramSource
from .state.images import OpenImage
from .state.results import Arrival
from .state.view import Layout
from .viewer.export.frames import save_pixels
from .viewer.launch import opened
from .viewer.options import ViewOptions
from .viewer.paths import guard_for
from .viewer.sole_window import SoleWindow

_Name = str | os.PathLike[str]
_Control = TypeVar("_Control", Slider, Checkbox)
_SHOWN = ("color", "albedo", "normal", "motion", "depth", "layers")


class Viewer:
    """A window that denoises the frames that it is shown. Use it from the thread that made it."""

    def __init__(
        self,
        camera: Camera | None = None,
        *,
        name: str = "Renderer",
        quality: str | None = None,
        backend: str = "auto",
        weights: _Name | None = None,
        threads: int | None = None,
        prefilter: bool = False,
        temporal: bool | None = None,
        layout: str = "split",
        view: str | None = None,
        window: tuple[int, int] | None = None,
        ui_scale: float | None = None,
        vsync: bool = True,
        headless: bool = False,
        frames: int | None = None,
        camera_path: _Name | None = None,
        against: _Name | None = None,
        reference: _Name | None = None,
        listen: str | int | None = None,
        record: _Name | None = None,
        save_frames: _Name | None = None,
        export: _Name | None = None,
        screenshot: _Name | None = None,
        overwrite: bool = False,
    ) -> None:
        check_choice("backend", backend, BACKENDS)
        check_choice("layout", layout, tuple(choice.value for choice in Layout))
        if quality is not None:
            check_choice("quality", quality, QUALITIES)
        if window is not None and (len(window) != 2 or min(window) < 1):
            raise ValueError(f"window must be a width and a height in pixels, not {window!r}")
        SoleWindow.make_room()
        options = ViewOptions(
            quality=quality,
            backend=backend,
            weights=_path(weights),
            threads=threads,
            prefilter=prefilter,
            temporal=temporal,
            layout=Layout(layout),
            view=view,
            window=window,
            ui_scale=ui_scale,
            vsync=vsync,
            headless=headless,
            frames=frames,
            camera_path=None if camera_path is None else os.fspath(camera_path),
            against=_path(against),
            reference=_path(reference),
            listen=None if listen is None else str(listen),
            record=_path(record),
            save_frames=_path(save_frames),
            export=_path(export),
            screenshot=_path(screenshot),
            overwrite=overwrite,
        )
        self._source = source = ProgramSource(name, _checked(Camera() if camera is None else camera))
        self._image = OpenImage(name, lambda _: source, remark="live", source=source, is_closable=False)
        self._is_closed = False
        self._newest: Frame | None = None
        with ExitStack() as owned:
            if is_debugging():
                from .terminal import log_versions, logging_to_terminal  # it loads click

                owned.enter_context(logging_to_terminal())
                log_versions()
            # Shut down last, so that the window does not wait for a slow frame.
            self._renderer = owned.enter_context(ThreadPoolExecutor(1, "grainless-render"))
            self._loop = loop = owned.enter_context(opened(options, self._image))
            from .viewer.session import Session

            source.viewport, source.is_watched = loop.images.new_viewport(), not loop.options.headless
            loop.images.fly(source)
            self._place_order()
            self._stream = loop.scheduler.stream(self._image)
            self._session = Session(loop, ends_by_itself=loop.options.headless and not headless)
            self._window = SoleWindow(self, owned.pop_all())

    @property
    def is_open(self) -> bool:
        return not (self._is_closed or self._session.is_over)

    @property
    def camera(self) -> Camera:
        return self._source.camera

    @camera.setter
    def camera(self, camera: Camera) -> None:
        self._source.camera = _checked(camera)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height that it would like next. It holds for as long as a frame is being rendered."""
        return self._order.size

    def slider(self, label: str, value: float, *, low: float = 0.0, high: float = 1.0) -> Slider:
        return self._control(Slider(label, value, low, high))

    def checkbox(self, label: str, value: bool = False) -> Checkbox:
        return self._control(Checkbox(label, value))

    def _control(self, new: _Control) -> _Control:
        """A label that is in use gives its control again, so a loop may ask for it at each frame."""
        control = self._source.controls.setdefault(new.label, new)
        if not isinstance(control, type(new)):
            raise ValueError(f"the label {new.label!r} is taken by a {type(control).__name__.lower()}")
        return control

    def show(
        self,
        color: Any,
        albedo: Any = None,
        normal: Any = None,
        *,
        motion: Any = None,
        depth: Any = None,
        layers: Mapping[str, Any] | None = None,
        still: bool = False,
        wait: bool = False,
    ) -> Any:
        """Hands over a frame, takes input and redraws. With `wait`, returns that frame, denoised."""
        self._check_usable()
        arrived_s, source, loop = time.perf_counter(), self._source, self._loop
        frame = frame_from_arrays(source.name, color, albedo, normal, motion, depth, layers)
        frame = source.prepare(self._order._replace(camera=source.camera, moves=source.moves), frame, still=still)
        making_ms = (time.perf_counter() - self._ordered_s) * 1000
        self._hand_over(Arrival(frame, arrived_s, making_ms=making_ms), is_awaited=wait)
        self._session.step(sleep=False)
        denoised = self._wait_for_newest() if wait or self._drops_no_frame else None
        while self.is_open and (loop.surface.events or source.is_paused or (source.has_converged and not wait)):
            self._session.step()
        self._place_order()
        return own_copy(denoised) if wait else None

    def run(self, render: Callable[[Camera], Any], *, still: bool = False) -> None:
        """Calls `render(camera)` on another thread, again and again, until the window is closed."""
        self._check_usable()
        source, loop = self._source, self._loop

        def make_frame(order: Order) -> Arrival:
            started_s = time.perf_counter()
            given = _arguments_of(render(order.camera))
            arrived_s, is_still = time.perf_counter(), given.pop("still", still)
            frame = source.prepare(order, frame_from_arrays(source.name, **given), still=is_still)
            lead_s, making_ms = arrived_s - started_s, (time.perf_counter() - started_s) * 1000
            return Arrival(frame, arrived_s, lead_s * 1000, lead_s=lead_s, making_ms=making_ms)

        job: Future[Arrival] | None = None
        with self._closing_on_error():
            while self.is_open:
                if job is None and self._stream.has_room and not (source.is_paused or source.has_converged):
                    job = self._renderer.submit(make_frame, self._place_order())
                    job.add_done_callback(lambda _: loop.surface.wake())
                elif job and job.done():
                    made, job = job.result(), None
                    self._hand_over(made)
                    loop.surface.wake()
                self._session.step()

    def screenshot(self, path: _Name) -> None:
        """Saves the window, once the last frame handed over is in it."""
        self._check_usable()
        if self._newest is not None:
            self._wait_for_newest()
        self._session.settle()
        save_pixels(Path(path), self._loop.screen.screenshot(), guard_for(self._loop.options))

    def close(self) -> None:
        """From another thread, such as `run`'s renderer, it only ends the loop."""
        if threading.current_thread() is not self._window.thread:
            self._loop.state.quit = True
            self._loop.surface.wake()
        elif not self._is_closed:
            with self._closing_on_error():
                # A record or a movie should hold the last frame too.
                if self._newest is not None and self.is_open:
                    self._wait_for_newest()
                self._session.finish()
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_exception: object) -> None:
        if kind is None:
            self.close()
        else:
            self._release()

    @property
    def _drops_no_frame(self) -> bool:
        options = self._loop.options
        return any((options.camera_path, options.save_frames, options.export, options.frames))

    def _place_order(self) -> Order:
        self._order, self._ordered_s = self._source.order(), time.perf_counter()
        return self._order

    def _hand_over(self, arrival: Arrival, *, is_awaited: bool = False) -> None:
        if is_awaited or not self._source.is_too_noisy(arrival.frame):
            self._newest = arrival.frame
            self._stream.receive(arrival)
        self._source.advance_camera()

    def _wait_for_newest(self) -> Any:
        image = self._image
        while not (image.result and image.result.frame is self._newest and self._stream.is_current):
            self._session.step(awaited=image)
        if image.result.denoised is None:
            raise GrainlessError(self._stream.failure or "the frame could not be denoised")
        return image.result.denoised.data()

    def _check_usable(self) -> None:
        if self._is_closed:
            raise ValueError("this Viewer is closed")
        if threading.current_thread() is not self._window.thread:
            raise ValueError("a Viewer belongs to the thread that made it; `run` renders on another")

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._release()
            raise

    def _release(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._window.close()


def _arguments_of(rendered: Any) -> dict[str, Any]:
    """Those of `show`, from what `render` returned."""
    if not isinstance(rendered, Mapping):
        images = rendered if isinstance(rendered, tuple) else (rendered,)
        if not 1 <= len(images) <= 4:
            raise ValueError(
                f"render gave {len(images)} items; for more than (color, albedo, normal, motion), use a dict"
            )
        return dict(zip(_SHOWN, images, strict=False))
    if "color" not in rendered or not rendered.keys() <= {*_SHOWN, "still"}:
        raise ValueError(
            f"render gave the keys {list(rendered)}; it needs color, and may add {', '.join(_SHOWN[1:])}, still"
        )
    return dict(rendered)


def _path(name: _Name | None) -> Path | None:
    return None if name is None else Path(name)


def _checked(camera: Camera) -> Camera:
    if not isinstance(camera, Camera):
        raise TypeError(f"the camera must be a grainless.app.Camera, not {type(camera).__name__}")
    return camera
