"""The size at which a renderer fills the canvas: a fraction that holds the frame rate, and the whole at rest."""

import math
import time
from collections import deque
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from ...gpu.blend import MOST_PAST_FRAMES

Size = tuple[int, int]

# Few, because an engine plans for each size, and each change costs the picture its history.
FRACTIONS = (1, 2 / 3, 1 / 2, 1 / 3, 1 / 4, 1 / 5, 1 / 6, 1 / 8)
SAMPLE_LIMIT = 1024
SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 0.2, 1.0  # that counts as rest

_SOFTWARE_DEVICES = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")
_FAST_DEVICES = ("nvidia", "geforce", "quadro", "radeon rx")
_FEWEST_COSTS, _MOST_COSTS = 3, 7
_HEADROOM = 0.9  # of a frame's time, which a larger size must promise to stay under
_RETRY_S = 5.0  # before it grows again after it had to shrink


class Pace(NamedTuple):
    usual_size: Size  # a first guess at what holds the rate, and the size of a run that must keep one
    frames_per_s: float


def pace_of_device(name: str) -> Pace:
    """By OpenGL's name for it."""
    if any(word in name.lower() for word in _SOFTWARE_DEVICES):
        return Pace((320, 180), 15)
    return Pace((1280, 720) if any(word in name.lower() for word in _FAST_DEVICES) else (640, 360), 60)


class Cost(NamedTuple):
    """Of a frame that was shown."""

    area_px: int
    busy_ms: float  # all that it took, without any wait for the screen
    scaling_ms: float  # the part of that which goes with its area

    def ms_at(self, area_px: int) -> float:
        return self.busy_ms + self.scaling_ms * (area_px / self.area_px - 1)


def samples_to_replace(small: Size, small_samples: int, size: Size) -> int:
    """What a larger picture needs so as to look no worse than the small one and its history: as many paths."""
    if math.prod(size) <= math.prod(small):
        return 1
    return math.ceil((small_samples + MOST_PAST_FRAMES) * math.prod(small) / math.prod(size))


class Viewport:
    def __init__(self, pace: Pace, fixed_size: Size | None, clock_s: Callable[[], float] = time.monotonic) -> None:
        self.fixed_size = fixed_size
        self.sample_limit: int | None = SAMPLE_LIMIT
        self.may_stop = True  # at that limit: nothing counts or records the frames
        self.can_break_off = False  # its renderer can, in the middle of a frame
        self._pace, self._clock_s, self._canvas_size = pace, clock_s, pace.usual_size
        self._fraction: float | None = None  # until frames have been timed
        self._costs: deque[Cost] = deque(maxlen=_MOST_COSTS)
        self._has_moving_costs = self._has_begun = False
        self._rests_at_s = self._may_grow_at_s = -math.inf

    @property
    def full_size(self) -> Size | None:
        """The canvas's, unless the size is fixed."""
        return None if self.fixed_size else self._canvas_size

    @property
    def moving_size(self) -> Size:
        return self.fixed_size or self._size_at(self._fraction or self._first_guess())

    @property
    def size(self) -> Size:
        """For the next frame. The very first is small, so that it comes soon."""
        is_at_rest = self._has_begun and self._clock_s() >= self._rests_at_s
        return (is_at_rest and self.full_size) or self.moving_size

    def is_enough(self, samples: int) -> bool:
        return self.may_stop and self.sample_limit is not None and samples >= self.sample_limit

    def fit(self, canvas_size: Size) -> None:
        if canvas_size != self._canvas_size:
            self._canvas_size = canvas_size
            if self._fraction:
                self._choose_fraction()
            self.note_change()

    def note_frame(self) -> None:
        self._has_begun = True

    def note_change(self) -> None:
        """Of the camera, the scene or the canvas."""
        if self._has_begun:
            # A full-size frame that cannot be broken off holds up the next move, so a slow one is not begun lightly.
            pause_s = self._ms_at(1) / 2000 if self._costs and not self.can_break_off else 0
            self._rests_at_s = self._clock_s() + min(max(pause_s, SHORTEST_PAUSE_S), LONGEST_PAUSE_S)

    def note_cost(self, cost: Cost) -> None:
        is_moving = cost.area_px <= math.prod(self.moving_size)
        if not is_moving:
            if self._has_moving_costs:
                return
            cost = cost._replace(scaling_ms=cost.busy_ms)  # its drawing is slower too
        self._costs.append(cost)
        if len(self._costs) < _FEWEST_COSTS:
            return
        self._has_moving_costs |= is_moving
        self._choose_fraction()

    def _choose_fraction(self) -> None:
        now_s, current, frame_ms = (
            self._clock_s(),
            self._fraction or self._first_guess(),
            1000 / self._pace.frames_per_s,
        )

        def holds_the_rate(fraction: float) -> bool:
            if fraction > current:
                return now_s >= self._may_grow_at_s and self._ms_at(fraction) <= _HEADROOM * frame_ms
            return self._ms_at(fraction) <= frame_ms

        self._fraction = next(filter(holds_the_rate, FRACTIONS), FRACTIONS[-1])
        if self._fraction < current:
            self._may_grow_at_s = now_s + _RETRY_S

    def _size_at(self, fraction: float) -> Size:
        width, height = (max(round(side * fraction), 1) for side in self._canvas_size)
        return width, height

    def _ms_at(self, fraction: float) -> float:
        area_px = math.prod(self._size_at(fraction))
        return median(cost.ms_at(area_px) for cost in tuple(self._costs))

    def _first_guess(self) -> float:
        wanted = math.sqrt(math.prod(self._pace.usual_size) / math.prod(self._canvas_size))
        return min(FRACTIONS, key=lambda fraction: abs(math.log(fraction / wanted)))
