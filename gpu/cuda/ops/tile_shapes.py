"""The shapes in which kernels/layer.cu is compiled, and which of them suit a layer. No device is needed.

Widths and sizes are arguments of that kernel, so the few shapes listed here serve every model.
"""

from collections.abc import Container
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..runtime.api import Device
from .steps import VECTOR_BYTES, Fused

TILINGS_OFFERED = 4

# A warp's rows of pixels, a block's vectors of outputs, and its warps.
_SIZES = ((4, 1, 4), (2, 2, 4), (4, 2, 4), (2, 4, 4), (4, 4, 4), (4, 4, 8), (4, 6, 4), (4, 6, 8), (4, 8, 4), (4, 8, 8))
_SIZES_FOR_HALF_SUMS = ((8, 4, 4),)  # float sums would not fit the registers
_MULTIPROCESSOR_REGISTERS = 65536
_MOST_WARPS = 16  # on a multiprocessor: more would hide no more of the waits
_IDLE_CYCLES = 200  # from a barrier to the first product, if no other block is there to fill them
_RESERVED_BYTES = 1024  # of shared memory, by CUDA, for each block


@cache
def layer_text() -> str:
    folder = Path(__file__).parents[1] / "kernels"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in ("warp.cuh", "layer.cu"))


def _ceil(count: int, unit: int) -> int:
    return -(-count // unit)


@dataclass(frozen=True)
class Shape:
    architecture: int
    joins: bool
    half_sums: bool
    rows: int
    vectors: int
    warps: int

    @property
    def name(self) -> str:
        kind = f"{'join' if self.joins else 'plain'}_{'half' if self.half_sums else 'float'}"
        return f"{kind}_{self.tile_width}x{self.tile_height}x{8 * self.vectors}_w{self.warps}"

    @property
    def threads(self) -> int:
        return 32 * self.warps

    @property
    def tile_width(self) -> int:
        return 32 if self.joins else 16

    @property
    def tile_height(self) -> int:
        return self.rows * self.warps // (2 if self.joins else 1)

    @property
    def stages(self) -> int:
        """sm_75 cannot copy while it multiplies, so there the room goes to a second block."""
        return 2 if self.architecture >= 80 else 1

    @property
    def registers(self) -> int:
        """About the fewest that a thread needs: its sums, a column of taps, and addresses. Fitted to NVRTC's counts."""
        sums = self.rows * self.vectors * (2 if self.half_sums else 4)
        addresses = 9 * self.rows + 28 if self.joins else 5 * self.rows + 24
        margin = 20 if self.architecture >= 100 else 0  # NVRTC 12.8 would spill there
        return sums + 6 * self.vectors + addresses + margin

    @property
    def blocks(self) -> int:
        """As many as a multiprocessor has registers for. The compiler is held to it."""
        block_registers = self.threads * 8 * _ceil(self.registers, 8)
        return min(_MULTIPROCESSOR_REGISTERS // block_registers, _MOST_WARPS // self.warps)

    @property
    def source(self) -> str:
        names = ("joins", "half_sums", "rows", "vectors", "warps", "stages", "blocks")
        return "".join(f"#define {name.upper()} {int(getattr(self, name))}\n" for name in names) + layer_text()

    def patch_bytes(self, coarse: bool) -> int:
        shrink = 2 if coarse else 1
        area_px = (self.tile_width // shrink + 2) * (self.tile_height // shrink + 2)
        return 2 * ((area_px + 3) // 8 * 8 + 4) * VECTOR_BYTES

    def filter_bytes(self, coarse: bool) -> int:
        return (16 if coarse else 9) * 16 * self.vectors * VECTOR_BYTES


def shapes_for(architecture: int, joins: bool, half_sums: bool) -> list[Shape]:
    sizes = _SIZES + _SIZES_FOR_HALF_SUMS if half_sums else _SIZES
    return [Shape(architecture, joins, half_sums, *size) for size in sizes]


@dataclass(frozen=True)
class Tiling:
    """A shape applied to one step."""

    step: Fused
    shape: Shape
    keeps_filters: bool

    @property
    def label(self) -> str:
        return self.shape.name + ("_kept" if self.keeps_filters else "")

    @property
    def groups(self) -> int:
        """Of output channels."""
        return _ceil(self.step.writes.channels, 8 * self.shape.vectors)

    @property
    def tiles(self) -> int:
        fine = self.step.reads[-1]
        return _ceil(fine.height, self.shape.tile_height) * _ceil(fine.width, self.shape.tile_width)

    @property
    def _chunks(self) -> list[bool]:
        """Whether each 16 input channels are coarse."""
        reads = self.step.reads
        return [tensor is not reads[-1] for tensor in reads for _ in range(_ceil(tensor.channels, 16))]

    @property
    def shared_bytes(self) -> int:
        shape = self.shape
        if self.keeps_filters:
            return shape.stages * shape.patch_bytes(False) + sum(map(shape.filter_bytes, self._chunks))
        return shape.stages * max(shape.patch_bytes(coarse) + shape.filter_bytes(coarse) for coarse in self._chunks)

    def blocks(self, resident_blocks: int) -> int:
        """No more than the GPU runs at once, because each goes on to further tiles."""
        return self.groups * max(1, min(self.tiles, resident_blocks // self.groups))

    def blocks_at_once(self, device: Device) -> int:
        """On one multiprocessor, as its registers and its shared memory allow."""
        return min(self.shape.blocks, device.multiprocessor_shared_bytes // (self.shared_bytes + _RESERVED_BYTES))

    def guessed_cycles(self, device: Device) -> float:
        """Of the busiest multiprocessor. It decides which tiling runs first, and which are worth timing."""
        shape, rounds = self.shape, _ceil(self.tiles * self.groups, device.multiprocessors)
        products = loads = fetched_bytes = 0.0
        for coarse in self._chunks:
            taps, row_step = (2, 1) if coarse else (3, 2 if shape.joins else 1)
            products += shape.warps * taps * taps * shape.rows * shape.vectors
            loads += shape.warps * taps * ((shape.rows - 1) * row_step + taps + taps * shape.vectors / 2)
            fetched_bytes += shape.patch_bytes(coarse) + shape.filter_bytes(coarse) / (
                rounds if self.keeps_filters else 1
            )
        blocks = min(self.blocks_at_once(device), rounds)
        idle = _IDLE_CYCLES * len(self._chunks) if blocks <= 1 else 0
        busy = 3 * products + 2 * loads + fetched_bytes / 32
        return rounds * (busy + idle) * (1 if blocks * shape.warps >= 8 else 1.2)


def tilings_for(step: Fused, device: Device, half_sums: bool, among: Container[Shape] | None = None) -> list[Tiling]:
    """The few that fit the GPU and promise most, best first."""
    shapes = shapes_for(device.architecture, len(step.reads) == 2, half_sums)
    tilings = [
        Tiling(step, shape, kept) for shape in shapes if among is None or shape in among for kept in (False, True)
    ]
    fitting = [tiling for tiling in tilings if tiling.shared_bytes <= device.block_shared_bytes]
    return sorted(fitting, key=lambda tiling: tiling.guessed_cycles(device))[:TILINGS_OFFERED]
