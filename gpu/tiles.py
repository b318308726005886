"""Cuts a large image into overlapping tiles whose joined results have no seams."""

from dataclasses import dataclass

from .network import ALIGNMENT_PX, padded_px


@dataclass(frozen=True)
class Span:
    """Along one axis, the network reads `start:stop` of the image and its result is kept for `keep_start:keep_stop`."""

    start: int
    stop: int
    keep_start: int
    keep_stop: int

    @property
    def padded_px(self) -> int:
        return padded_px(self.stop - self.start)


@dataclass(frozen=True)
class Tile:
    rows: Span
    columns: Span


def _cut(size_px: int, count: int, overlap_px: int) -> list[Span]:
    """Spans of one padded length, the last pulled back to end where the padded image does."""
    whole_px = padded_px(size_px)
    length_px = min(whole_px, padded_px(-(-(whole_px + 2 * overlap_px * (count - 1)) // count)))
    length_px = max(length_px, min(whole_px, 2 * overlap_px + ALIGNMENT_PX))
    spans, kept_px = [], 0
    while kept_px < size_px:
        start = min(max(kept_px - overlap_px, 0), whole_px - length_px)
        stop = min(start + length_px, size_px)
        keep_stop = size_px if stop == size_px else stop - overlap_px
        spans.append(Span(start, stop, kept_px, keep_stop))
        kept_px = keep_stop
    return spans


def plan_tiles(height: int, width: int, overlap_px: int, max_tile_px: int) -> list[Tile]:
    """Tiles of one padded size, each with at most `max_tile_px` pixels unless the overlap alone needs more."""
    counts = [1, 1]
    smallest_px = 2 * overlap_px + ALIGNMENT_PX
    while True:
        rows, columns = _cut(height, counts[0], overlap_px), _cut(width, counts[1], overlap_px)
        tall_px, wide_px = rows[0].padded_px, columns[0].padded_px
        if tall_px * wide_px <= max_tile_px or max(tall_px, wide_px) <= smallest_px:
            return [Tile(row, column) for row in rows for column in columns]
        counts[wide_px > tall_px] += 1
