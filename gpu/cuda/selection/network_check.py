"""Holds a whole pipeline to cuDNN's float sums, on the GPU.

A layer's own check allows for rounding. This one shows what all that rounding does to a picture, with the real weights
on the real tensor cores, whose rounding the PTX manual leaves open.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from ...transfer import Encoding, Image, decode_output, encode_input, measure_scale, srgb_encode
from ..ops.launch import tensor_argument
from ..ops.layer_plan import LayerPlan
from ..ops.memory_plan import MemoryPlan
from ..ops.policy import PipelineKey
from ..ops.queue import Queue
from ..ops.steps import Tensor, to_padded_halves
from ..runtime.api import Arena, upload_all
from .tuning_cache import values_digest

FLOOR_DB = 60.0

_SIDE_PX = 130  # of the pattern that is repeated over the input, its border included
_COMPARED_ROWS = 128
_PATCH_PX = 26


def _noisy_render() -> tuple[Image, Image, Image]:
    """Colour, albedo and normal: flat patches under a light that fades across them, at a few samples a pixel."""
    random, count = np.random.default_rng(0), _SIDE_PX // _PATCH_PX
    patches = random.uniform(0.1, 0.9, (count, count, 3)), random.normal(0, 1, (count, count, 3))
    albedo, normal = (values.repeat(_PATCH_PX, 0).repeat(_PATCH_PX, 1).astype(np.float32) for values in patches)
    light = np.geomspace(1.0, 0.05, _SIDE_PX)[:, None, None] * random.gamma(2, 0.5, (_SIDE_PX, _SIDE_PX, 1))
    return (albedo * light).astype(np.float32), albedo, normal / np.linalg.norm(normal, axis=2, keepdims=True)


def check_name(key: PipelineKey, encoding: Encoding) -> str:
    """The same for all sizes that hold the whole pattern."""
    size = min(key.height, _COMPARED_ROWS), min(key.width, _SIDE_PX - 2)
    return hashlib.sha256(repr((values_digest(key.network), key.half_sums, encoding, size)).encode()).hexdigest()[:16]


class NetworkCheck:
    """The arena's contents are lost."""

    def __init__(self, queue: Queue, arena: Arena, encoding: Encoding, reference: Sequence[LayerPlan]) -> None:
        self._queue, self._arena, self._encoding = queue, arena, encoding
        color, albedo, normal = _noisy_render()
        channels = reference[0].variant.layer.in_channels
        self._scale = measure_scale(color, encoding)
        guides = (albedo if channels >= 6 else None), (normal if channels >= 9 else None)
        pattern = to_padded_halves(encode_input(color, *guides, encoding, self._scale, channels), 2)
        self._buffer, (address,) = upload_all(queue.stream, [pattern])
        self._pattern = tensor_argument(Tensor("pattern", *pattern.shape), address)
        self._wanted = self._picture(reference)

    def _picture(self, layer_plans: Sequence[LayerPlan]) -> Image:
        """As it would be displayed."""
        queue, steps = self._queue, [step for layer_plan in layer_plans for step in layer_plan.variant.steps]
        layout, first, last = MemoryPlan(steps), steps[0].reads[0], steps[-1].writes
        base = self._arena.reserve(layout.size_bytes)
        repetition = tensor_argument(first, base + layout.offsets[first]), self._pattern, _SIDE_PX - 2, _SIDE_PX - 2
        queue.launch("repeat", first.vectors, repetition=repetition)
        calls = [enqueue for layer_plan in layer_plans for enqueue in layer_plan.bind(queue, layout, base)]
        for enqueue in calls:
            enqueue()
        halves = np.empty((min(last.height, _COMPARED_ROWS), last.width, last.channels), np.float16)
        queue.stream.download(base + layout.offsets[last], halves)
        values = decode_output(halves[..., :3].astype(np.float32), self._encoding, self._scale)
        return srgb_encode((values / 2 + 0.5 if self._encoding.signed else values).clip(0, 1))

    def psnr_db(self, layer_plans: Sequence[LayerPlan]) -> float:
        squares = np.square(self._picture(layer_plans) - self._wanted, dtype=np.float64)
        return float(-10 * np.log10(max(squares.mean(), 1e-20)))
