"""Builds whole frames out of tiles.

The protocol has no end-of-frame marker, so the end is inferred. The tiles since the last frame are a sweep, and a
sweep ends when it has covered every channel, when the sender starts over, or when the sender falls quiet.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ....gpu.transfer import Image
from .packets import Create, PacketError, Update, layer_of

Channels = dict[str, Image]

# How long the sender must be quiet for a sweep to count as ended, if the sweep...
QUIET_REPEAT_S = 0.02  # covers as much of each channel as the sweep before it did
QUIET_EVEN_S = 0.2  # covers each of its channels equally
QUIET_UNEVEN_S = 1.0  # has left some channels behind
# A bucket renderer may never fall quiet for long. Its even sweep is shown at the first short pause after this time.
LONGEST_SWEEP_S = 1.0
# Each frame costs a copy of its channels, which a sender that redraws one small tile over and over must not wait for.
SMALL_SWEEP_FRACTION = 1 / 16
SMALL_SWEEP_INTERVAL_S = 0.1


def _is_alpha(channel: str) -> bool:
    return channel.rpartition(".")[2].lower() in ("a", "alpha")


class Assembler:
    """Calls `deliver` with the channels of each whole frame, which are never written again. Not thread-safe."""

    def __init__(self, create: Create, deliver: Callable[[Channels], None]) -> None:
        self.create = create
        self.skipped_frames = 0
        self._deliver = deliver
        self._planes: Channels = {}  # only the channels that have arrived
        self._delivered: set[str] = set()  # planes that are copied before the next write
        self._first_corner: dict[str, tuple[int, int]] = {}
        self._covered: dict[str, NDArray[np.bool_]] = {}
        self._area_px: dict[str, int] = {}
        self._last_area_px: dict[str, int] = {}
        self._sweep_start_s = self._last_tile_s = 0.0
        self._last_frame_s = -np.inf

    @property
    def in_sweep(self) -> bool:
        return bool(self._area_px)

    @property
    def has_copies(self) -> bool:
        """It holds pixels that are in no frame."""
        return len(self._planes) > len(self._delivered)

    def apply(self, update: Update, now_s: float) -> None:
        self.check(update)
        tile, shape = update.tile, (self.create.height, self.create.width)
        region = np.s_[tile.y : tile.y + tile.height, tile.x : tile.x + tile.width]
        if self.in_sweep and self._starts_over(update, region):
            is_small = max(self._area_px.values()) < SMALL_SWEEP_FRACTION * shape[0] * shape[1]
            if is_small and now_s - self._last_frame_s < SMALL_SWEEP_INTERVAL_S:
                self.skipped_frames += 1
                self.abandon_sweep()
            else:
                self.end_sweep()
        if not self.in_sweep:
            self._sweep_start_s = now_s
        self._last_tile_s = now_s
        for channel, values in update.channels.items():
            self._first_corner.setdefault(channel, (tile.x, tile.y))
            self._writable(channel)[region] = values
            if channel not in self._covered:
                self._covered[channel], self._area_px[channel] = np.zeros(shape, np.bool_), 0
            covered = self._covered[channel][region]
            self._area_px[channel] += covered.size - int(np.count_nonzero(covered))
            covered[...] = True
        if all(self._area_px.get(channel) == shape[0] * shape[1] for channel in self.create.channels):
            self.end_sweep()

    def on_quiet(self, now_s: float) -> None:
        """The sender has nothing on the way just now."""
        if not self.in_sweep:
            return
        if self._area_px == self._last_area_px:
            needed_s = QUIET_REPEAT_S
        elif self._is_even():
            sends_whole_frames = self.create.width * self.create.height in self._last_area_px.values()
            is_overdue = now_s - self._sweep_start_s >= LONGEST_SWEEP_S and not sends_whole_frames
            needed_s = QUIET_REPEAT_S if is_overdue else QUIET_EVEN_S
        else:
            needed_s = QUIET_UNEVEN_S
        if now_s - self._last_tile_s >= needed_s:
            self.end_sweep()

    def end_sweep(self) -> None:
        if self.in_sweep:
            self._last_area_px, self._last_frame_s = self._area_px, self._last_tile_s
            self.abandon_sweep()
            self._delivered = set(self._planes)
            self._deliver(self._frame())

    def abandon_sweep(self) -> None:
        """Its tiles stay in the planes, but make no frame."""
        self._covered, self._area_px = {}, {}

    def _frame(self) -> Channels:
        """A layer or an alpha that never arrived is absent. The rest of a layer that did is zero."""
        arrived = {layer_of(channel) for channel in self._planes if not _is_alpha(channel)}
        zero = np.broadcast_to(np.float32(0), (self.create.height, self.create.width))
        return {
            channel: self._planes.get(channel, zero)
            for channel in self.create.channels
            if channel in self._planes or (layer_of(channel) in arrived and not _is_alpha(channel))
        }

    def check(self, update: Update) -> None:
        tile, create = update.tile, self.create
        if not (0 <= tile.x <= create.width - tile.width and 0 <= tile.y <= create.height - tile.height):
            raise PacketError(f"its tile lies outside {create.name!r}, which is {create.width}x{create.height}")
        for channel in update.channels:
            if channel not in create.channels:
                raise PacketError(f"{create.name!r} was not created with the channel {channel!r}")

    def _starts_over(self, update: Update, region: tuple[slice, slice]) -> bool:
        corner, opening_channel = (update.tile.x, update.tile.y), next(iter(self._first_corner))
        for channel in update.channels:
            # Senders begin each frame where they began the first, which puts us back in step after a stall.
            if self._first_corner.get(channel) == corner and (channel == opening_channel or channel in self._covered):
                return True
            if channel in self._covered and self._covered[channel][region].all():
                return True
        return False

    def _is_even(self) -> bool:
        layers = {layer_of(channel) for channel in self._area_px}
        siblings = (name for name in self.create.channels if layer_of(name) in layers and not _is_alpha(name))
        return len({self._area_px.get(channel, 0) for channel in (*self._area_px, *siblings)}) == 1

    def _writable(self, channel: str) -> Image:
        if channel not in self._planes:
            self._planes[channel] = np.zeros((self.create.height, self.create.width), np.float32)
        elif channel in self._delivered:
            self._planes[channel] = self._planes[channel].copy()
            self._delivered.discard(channel)
        return self._planes[channel]
