"""One image that a renderer streams, as a source of frames."""

import threading
from concurrent.futures import Future
from functools import partial

from ....gpu.transfer import Image
from ...frame import Frame
from ...images.channels import frame_from_channels, layer_from_channels
from ...images.errors import ImageError
from ...images.reader import ReadOptions
from .. import background
from ..loading import with_what_it_has
from .assembler import Assembler, Channels
from .packets import Create, Update


class LiveImage:
    """Clients' threads put tiles in and never wait for the viewer: a frame that it has not asked for is replaced."""

    live = True

    def __init__(self, create: Create, options: ReadOptions) -> None:
        self.name = create.name
        self.options = options
        self.closed = False
        self.size_bytes = create.size_bytes
        self._messages = background.Messages()
        self._tile_lock = threading.Lock()
        self._assembler = Assembler(create, self._deliver)
        # A lock of its own, so that poll() never waits for a tile to be copied.
        self._frame_lock = threading.Lock()
        self._newest: Channels | None = None
        self._is_new = False
        self._replaced_frames = 0
        self._job: Future[Frame] | None = None
        self._job_options = options
        self._shown_options: ReadOptions | None = None
        self._last_problem = ""

    @property
    def dropped_frames(self) -> int:
        """Whole frames that were replaced before the viewer asked for them, since the image was opened."""
        return self._replaced_frames + self._assembler.skipped_frames

    def set_options(self, options: ReadOptions) -> None:
        self.options = options

    def reload(self) -> None:
        """Hands out the newest frame again."""
        self._shown_options = None

    def poll(self) -> Frame | None:
        frame = None
        if self._job is not None and self._job.done():
            frame, self._job = self._collect(self._job), None
        if self._job is None:
            with self._frame_lock:
                channels, is_new, self._is_new = self._newest, self._is_new, False
            options = self.options
            if channels is not None and (is_new or options != self._shown_options):
                self._shown_options = self._job_options = options
                read = partial(frame_from_channels, self.name, channels)
                self._job = background.start(lambda: with_what_it_has(read, options))
        return frame

    def layer_pixels(self, layer: str) -> Image:
        """Any of the newest frame's `layers`, as (H, W, 3)."""
        channels = self._newest
        if channels is None:
            raise ImageError(f"{self.name} has no pixels yet")
        return layer_from_channels(self.name, channels, layer)

    def take_messages(self) -> list[str]:
        return self._messages.take()

    def close(self) -> None:
        """Tiles are ignored from now on; the next Create of this name opens a new image."""
        with self._tile_lock, self._frame_lock:
            self.closed = True
            self._restart(self._assembler.create)
            self._newest = self._job = None

    def recreate(self, create: Create) -> None:
        """The last frame stays until the first of the new size is whole."""
        with self._tile_lock:
            self._assembler.end_sweep()
            self._restart(create)
            self.size_bytes = create.size_bytes

    def apply(self, update: Update, now_s: float) -> None:
        with self._tile_lock:
            if not self.closed:
                self._assembler.apply(update, now_s)

    def on_quiet(self, now_s: float) -> bool:
        """Returns whether tiles are still waiting to become a frame."""
        with self._tile_lock:
            self._assembler.on_quiet(now_s)
            return self._assembler.in_sweep

    def on_hang_up(self, cleanly: bool) -> None:
        with self._tile_lock:
            if cleanly:
                self._assembler.end_sweep()
            else:
                self._assembler.abandon_sweep()

    def _restart(self, create: Create) -> None:
        skipped_frames = self._assembler.skipped_frames
        self._assembler = Assembler(create, self._deliver)
        self._assembler.skipped_frames = skipped_frames

    def _deliver(self, channels: Channels) -> None:
        if channels:
            with self._frame_lock:
                self._replaced_frames += self._is_new
                self._newest, self._is_new = channels, True

    def _collect(self, job: Future[Frame]) -> Frame | None:
        if self._job_options != self.options:
            return None
        error = job.exception()
        problem = background.describe(error, self.name) if error else ""
        if problem and problem != self._last_problem:
            self._messages.add(problem)
        self._last_problem = problem
        return None if error else job.result()
