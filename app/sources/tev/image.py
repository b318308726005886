"""One image that a renderer streams, as a source of frames."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from ....weights.errors import GrainlessError
from ... import jobs
from ...failures import describe
from ...frame import Frame
from ...images.aovs.missing_guides import with_what_it_has
from ...images.aovs.passes import PassKind
from ...images.diagnosis.checks import diagnose
from ...images.errors import ImageError
from ...images.from_arrays import frame_from_channels, pass_from_channels
from ...images.options import ReadOptions
from ...temporal.dropped_frames import MOST_CHAINED_FRAMES
from ..occasional_diagnosis import OccasionalDiagnosis
from ..source import DropsFrames, HasLayers, Reloads, Source
from .assembler import Channels
from .inlet import Inlet
from .memory import Budget, Needs
from .motion import after_dropped, at_rest, motion_channels
from .packets import Create


class _NoRoom(GrainlessError):
    """Memory may come free, so the frame is tried again."""


@dataclass(frozen=True, eq=False)
class _Request:
    """All that the making of one frame reads."""

    channels: Channels
    needs: Needs
    dropped: list[Channels] | None  # None: it has been handed out before
    options: ReadOptions
    # The first frame of its kind is diagnosed before it is shown, since the findings decide which guides are used.
    is_first: bool


class LiveImage(Source, Reloads, HasLayers, DropsFrames):
    """Clients' threads put tiles in and never wait for the viewer: a frame that it has not asked for is replaced."""

    live = True

    def __init__(self, create: Create, options: ReadOptions, budget: Budget) -> None:
        self.name = create.name
        self.options = options
        self.problem: str | None = None
        self._budget = budget
        self._lock = threading.Lock()  # guards the four below; never held while pixels are copied
        self._newest: tuple[int, Channels, Needs] | None = None  # frames are numbered from 1
        self._taken_number = 0
        self._replaced_frames = 0
        self._motion_by_number: dict[int, Channels] = {}  # of the frames since the last that was handed out
        self._handed_number = 0
        self._delivered_s = 0.0
        self._taken_s: float | None = None
        self._handed_kind: object = None
        self._taken_options: ReadOptions | None = None
        self._job: tuple[Future[Frame], int, ReadOptions, object] | None = None
        self._diagnosis = OccasionalDiagnosis(self._diagnose_if_there_is_room)
        self.inlet = Inlet(create, budget, self._deliver)

    @property
    def closed(self) -> bool:
        return self.inlet.closed

    @property
    def dropped_frames(self) -> int:
        """Whole frames that were replaced before the viewer asked for them, since the image was opened."""
        return self._replaced_frames + self.inlet.skipped_frames

    def set_options(self, options: ReadOptions) -> None:
        self.options = options

    def reload(self) -> None:
        """Hands out the newest frame again."""
        self._taken_options = None

    def poll(self) -> Frame | None:
        """Its motion reaches back to the frame that the last poll gave."""
        frame = self._collect()
        frame = frame and frame.with_live(arrived_s=self._taken_s)
        if self._job is None:
            self._start_next()
        if frame is None and self._job is None and (revised := self._diagnosis.revised()):
            return at_rest(revised)
        return frame

    def read_pass(self, frame: Frame, layer: str) -> tuple[Frame, PassKind]:
        """From the newest channels, which may be later than `frame`."""
        if (newest := self._newest) is None:
            raise ImageError(f"{self.name} has no pixels yet")
        return pass_from_channels(newest[1], frame, layer)

    def close(self) -> None:
        """Tiles are ignored from now on; the next Create of this name opens a new image."""
        self.inlet.close()
        with self._lock:
            self._newest = self._job = None
            self._keep_motion({})
        self._diagnosis = OccasionalDiagnosis()

    def _deliver(self, channels: Channels, needs: Needs) -> None:
        with self._lock:
            last_number = self._newest[0] if self._newest else 0
            self._replaced_frames += last_number > self._taken_number
            self._newest, self._delivered_s = (last_number + 1, channels, needs), time.perf_counter()
            if motion := motion_channels(channels):
                self._keep_motion(self._motion_by_number | {last_number + 1: motion})

    def _keep_motion(self, by_number: dict[int, Channels]) -> None:
        """What there is no room for is lost, which makes a cut."""
        wanted = [item for item in by_number.items() if item[0] > self._handed_number][-MOST_CHAINED_FRAMES - 1 :]
        size_bytes = sum(plane.nbytes for _, channels in wanted for plane in channels.values())
        spare_bytes = self._newest[2].working if self._newest else 0
        if not wanted or not self._budget.claim((self, "motion"), size_bytes, spare_bytes=spare_bytes):
            self._budget.release((self, "motion"))
            wanted = []
        self._motion_by_number = dict(wanted)

    def _start_next(self) -> None:
        options = self.options
        with self._lock:
            if self._newest is None or (self._newest[0] == self._taken_number and options == self._taken_options):
                return
            number, channels, needs = self._newest
            between = range(self._handed_number + 1, number)[-MOST_CHAINED_FRAMES - 1 :]
            dropped: list[Channels] | None = [self._motion_by_number.get(earlier, {}) for earlier in between]
            self._taken_s = self._delivered_s if number != self._taken_number else None
            self._taken_number, self._taken_options = number, options
        kind = options, [(name, plane.shape) for name, plane in channels.items()]
        dropped = None if number == self._handed_number else dropped
        request = _Request(channels, needs, dropped, options, is_first=kind != self._handed_kind)
        self._job = jobs.start(partial(self._build, request), "live-frame"), number, options, kind

    def _build(self, request: _Request) -> Frame:
        needs = request.needs
        with self._budget.claiming(needs.build + request.is_first * needs.diagnosis) as has_room:
            if not has_room:
                raise _NoRoom(self._budget.refusal(f"a frame of {self.name!r}"))
            read = partial(frame_from_channels, self.name, request.channels, diagnosed=False)
            frame = with_what_it_has(read, request.options)
            frame = at_rest(frame) if request.dropped is None else after_dropped(frame, request.dropped)
            return diagnose(frame, signed=request.options.signed) if request.is_first else frame

    def _diagnose_if_there_is_room(self, frame: Frame) -> Frame | None:
        newest = self._newest
        with self._budget.claiming(newest[2].diagnosis if newest else 0) as has_room:
            return diagnose(frame, signed=self.options.signed) if has_room else None

    def _collect(self) -> Frame | None:
        if self._job is None or not self._job[0].done():
            return None
        (job, number, options, kind), self._job = self._job, None
        if options != self.options:
            return None
        error = job.exception()
        self.problem = describe(error, self.name) if error else None
        if isinstance(error, _NoRoom):
            self.reload()
        if error:
            return None
        with self._lock:
            self._handed_number = number
            self._keep_motion(self._motion_by_number)
        if kind == self._handed_kind:
            return self._diagnosis.apply(job.result())
        self._handed_kind = kind
        self._diagnosis.start_from(job.result())
        return job.result()
