"""Orders the network's work as a wave down the image.

Each layer makes a few rows as soon as its reader needs them, so an activation lives in a short ring of rows, is
read back from cache, and working memory grows with the image's width alone.
"""

from dataclasses import dataclass, field

from ..network import INPUT, Layer, Network
from .binding import GROUP_TILES, OP_CONVOLVE, OP_DECODE, OP_ENCODE, OP_NARROW
from .memory import round_up

TILE_PX = 4
# In a step. Fewer would leave threads idle at its end; more would spill from the cache.
_ITEMS_A_THREAD = 24
# However many threads there are. The second is in pixels of the image, which the skip tensors must hold meanwhile.
_MOST_STEP_PX, _MOST_STEP_IMAGE_PX = 1 << 17, 1 << 20
_ROW_ITEM_PX = 1280
_NARROWEST_STRIP_PX = 64


@dataclass(eq=False)
class ScheduledOp:
    """One operation, and how far the schedule has taken it."""

    kind: int
    height: int
    width: int
    channels: int
    item_size: int
    step_rows: int
    strips: int
    layer: Layer | None = None
    source: "ScheduledOp | None" = None
    skip: "ScheduledOp | None" = None
    readers: list["ScheduledOp"] = field(default_factory=list)
    done_rows: int = 0
    ring_rows: int = 1

    @property
    def pool(self) -> bool:
        return self.layer is not None and self.layer.pool

    def rows_read(self, producer: "ScheduledOp", top: int, bottom: int) -> tuple[int, int]:
        """The producer's rows that making `top:bottom` touches."""
        if self.kind == OP_DECODE:
            return top, bottom
        if self.kind == OP_NARROW:
            return max(top - 1, 0), bottom + 1
        is_upsampled = self.skip is not None and producer is self.source
        return max((top >> is_upsampled) - 1, 0), (round_up(bottom, TILE_PX) >> is_upsampled) + 1

    def item_count(self, rows: int) -> int:
        across = -(-self.width // (TILE_PX * self.strips))
        units = -(-rows // TILE_PX) * across if self.kind == OP_CONVOLVE else rows
        return self.strips * -(-units // self.item_size)


def _tiles_an_item(layer: Layer) -> int:
    """Few enough to stay in cache; a wide layer takes more, to spread the cost of streaming its filters."""
    return GROUP_TILES * (2 if layer.in_channels * layer.out_channels <= 6000 else 4)


class Schedule:
    """`steps` holds (op, top, bottom, first item, end item), as native/kernel.h's Step."""

    def __init__(self, network: Network, height: int, width: int, threads: int, stop_at: str | None) -> None:
        self.ops: list[ScheduledOp] = []
        self.steps: list[tuple[int, int, int, int, int]] = []
        self._height, self._width, self._threads = height, width, threads
        by_name: dict[str, ScheduledOp] = {}

        def producer(name: str) -> ScheduledOp:
            # The input is encoded again for its second reader; keeping it would take a ring of hundreds of rows.
            return self._add_row_op(OP_ENCODE, network.in_channels) if name == INPUT else by_name[name]

        for layer in network.layers:
            source, skip = producer(layer.source), producer(layer.skip) if layer.skip else None
            if layer is network.layers[-1]:
                last = self._add_row_op(OP_NARROW, layer.out_channels, source, layer)
            else:
                last = by_name[layer.name] = self._add_layer(layer, source, skip)
            if layer.name == stop_at:
                break
        else:
            last = self._add_row_op(OP_DECODE, 0, last)
        self._advance(last, last.height)

    def _strips(self, width: int) -> int:
        return max(min(self._threads, width // _NARROWEST_STRIP_PX), 1)

    def _add(self, op: ScheduledOp) -> ScheduledOp:
        self.ops.append(op)
        for producer in (op.source, op.skip):
            if producer:
                producer.readers.append(op)
        return op

    def _add_layer(self, layer: Layer, source: ScheduledOp, skip: ScheduledOp | None) -> ScheduledOp:
        height, width, tiles = self._height >> layer.level, self._width >> layer.level, _tiles_an_item(layer)
        items = max(_ITEMS_A_THREAD >> max(layer.level - 1, 0), 2) * self._threads
        step_px = min(items * tiles * TILE_PX**2, _MOST_STEP_PX, _MOST_STEP_IMAGE_PX >> 2 * layer.level)
        step_rows = round_up(-(-step_px // round_up(width, TILE_PX)), TILE_PX)
        return self._add(
            ScheduledOp(
                OP_CONVOLVE,
                height,
                width,
                layer.out_channels,
                tiles,
                step_rows,
                self._strips(width),
                layer,
                source,
                skip,
            )
        )

    def _add_row_op(
        self, kind: int, channels: int, source: ScheduledOp | None = None, layer: Layer | None = None
    ) -> ScheduledOp:
        strips = self._strips(self._width)
        rows = -(-_ROW_ITEM_PX * strips // self._width)
        step_rows = 4 * rows * -(-self._threads // strips)
        return self._add(ScheduledOp(kind, self._height, self._width, channels, rows, step_rows, strips, layer, source))

    def _advance(self, op: ScheduledOp, out_rows: int) -> None:
        while op.done_rows < min(out_rows << op.pool, op.height):
            top, bottom = op.done_rows, min(op.done_rows + op.step_rows, op.height)
            for producer in (op.source, op.skip):
                if producer:
                    self._advance(producer, op.rows_read(producer, top, bottom)[1])
            first_item = self.steps[-1][-1] if self.steps else 0
            end_item = first_item + op.item_count(bottom - top)
            self.steps.append((self.ops.index(op), top, bottom, first_item, end_item))
            op.done_rows = bottom
            oldest = min((reader.rows_read(op, reader.done_rows, 0)[0] for reader in op.readers), default=0)
            op.ring_rows = max(op.ring_rows, (bottom >> op.pool) - oldest)
