"""What the port may hold, and what each stage of an image's way from tiles to frame needs."""

import math
import os
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import psutil

from ....weights.errors import GrainlessError
from .packets import Create, layer_of

LIMIT_VARIABLE = "GRAINLESS_LIVE_GIB"
DEFAULT_LIMIT_BYTES = 4 << 30
# A few bytes can declare a huge image. Past the free part, memory is spent only in proportion to what has been sent.
_FREE_BYTES = 64 << 20
_BYTES_PER_BYTE_SENT = 8192


def limit_bytes() -> int:
    if not (text := os.environ.get(LIMIT_VARIABLE)):
        return min(DEFAULT_LIMIT_BYTES, psutil.virtual_memory().total // 2)
    try:
        gibibytes = float(text)
    except ValueError:
        gibibytes = math.nan
    if not 0 < gibibytes < 2**30:
        raise GrainlessError(f"{LIMIT_VARIABLE} must be a number of GiB, such as 8 or 0.5, not {text!r}")
    return int(gibibytes * 2**30)


class Budget:
    """Bytes that any thread claims before it allocates them."""

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self.claimed_bytes = 0
        self._claims: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def claim(self, key: Hashable, size_bytes: int, *, spare_bytes: int = 0) -> bool:
        """Replaces the key's claim, if that leaves `spare_bytes` free."""
        with self._lock:
            total_bytes = self.claimed_bytes - self._claims.get(key, 0) + size_bytes
            if total_bytes + spare_bytes > self.limit_bytes:
                return False
            self._claims[key], self.claimed_bytes = size_bytes, total_bytes
            return True

    def release(self, key: Hashable) -> None:
        with self._lock:
            self.claimed_bytes -= self._claims.pop(key, 0)

    @contextmanager
    def claiming(self, size_bytes: int) -> Iterator[bool]:
        """Yields whether there is room."""
        key = object()
        try:
            yield self.claim(key, size_bytes)
        finally:
            self.release(key)

    def refusal(self, what: str) -> str:
        limit = f"{self.limit_bytes / 2**30:.3g} GiB"
        return f"{what} would take the live port past {limit}; close some images, or raise {LIMIT_VARIABLE}"


@dataclass(frozen=True)
class Needs:
    """Upper bounds, in bytes. Each after the first comes on top of it, while that stage lasts."""

    resting: int  # the channels, and the frame that was made of them
    sweep: int  # a copy of the channels to write tiles into, and what they have covered
    build: int  # the channels that a new frame is made of, that frame, and the work on it
    diagnosis: int  # the frame that is examined, and the work on it

    @classmethod
    def of(cls, create: Create) -> Self:
        pixels, channels = create.width * create.height, len(create.channels)
        # A layer of any width may become three channels, and a frame has at most three such, alpha and motion.
        bare = sum(name.upper() not in tuple("RGBA") for name in create.channels if not layer_of(name))
        layers = len(set(map(layer_of, create.channels))) + bare
        frame = 4 * min(3 * layers + (channels > 3 or bare > 0 or layers > 1), 12)
        # The frame that was last diagnosed is kept beside the newest.
        resting = 4 * channels + 2 * frame + 1
        return cls(*(pixels * size for size in (resting, 5 * channels, 4 * channels + 2 * frame, frame + 24)))

    @property
    def working(self) -> int:
        return self.sweep + self.build + self.diagnosis

    @property
    def earnest(self) -> int:
        """How much must have been sent for the image to be given its memory."""
        return max(self.resting - _FREE_BYTES, 0) // _BYTES_PER_BYTE_SENT
