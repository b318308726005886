"""The least time that a call could take on a device, from rates measured on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....gpu.cpu.weights import product_multiply_adds_per_px
from ....gpu.engine import Peaks
from ....gpu.network import Network, padded_px

_IMAGE_BYTES_PER_PX = 4 * 3 * 4  # three float32 images in, one out


@dataclass(frozen=True)
class Floor:
    multiply_adds: float
    moved_bytes: float
    arithmetic_ms: float
    memory_ms: float
    floor_ms: float


def floor_of(backend: str, networks: Sequence[Network], size: tuple[int, int], peaks: Peaks) -> Floor:
    """Counts the engine's cheapest form. The CPU engine keeps activations in cache, so only the images must move."""
    width, height = size
    moved_bytes = width * height * _IMAGE_BYTES_PER_PX
    if backend == "cuda":
        from ....gpu.cuda.costs import network_cost
        from ....gpu.cuda.ops.steps import Form

        costs = [network_cost(network, Form.TRANSPOSED, height, width) for network in networks]
        multiply_adds = float(sum(cost.multiply_adds for cost in costs))
        moved_bytes += sum(cost.moved_bytes for cost in costs)
    else:
        layers = (layer for network in networks for layer in network.layers)
        multiply_adds = padded_px(width) * padded_px(height) * sum(map(product_multiply_adds_per_px, layers))
    times_ms = 1000 * multiply_adds / peaks.multiply_adds_per_s, 1000 * moved_bytes / peaks.bytes_per_s
    return Floor(multiply_adds, moved_bytes, *times_ms, max(times_ms))
