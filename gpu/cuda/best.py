"""The steps of the best picture on the GPU. Nothing here makes the host wait, unless the arrays are NumPy's."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ..best import combiner, fireflies
from ..best.combiner import Candidates, Guides
from ..best.passes import ceiling, is_srgb
from ..engine import Job
from ..transfer import Curve
from .ops import launch
from .ops.launch import FRAME, IMAGE, Kernels, Launch, enqueue_all, struct
from .ops.pre_post import measuring, measuring_bytes
from .ops.queue import FrameQueue
from .runtime.api import Arena, OutOfMemoryError, on_device
from .runtime.arrays import ABSENT, CallArrays, DeviceImage
from .runtime.timers import Stopwatch

_SIZE = {"height": np.int32, "width": np.int32}
_CANDIDATES = struct(**dict.fromkeys(Candidates._fields, IMAGE), is_srgb=np.int32)
_PLANES = ("first", "second", "third")
ARGUMENTS = {
    "clamp_frame": struct(frame=FRAME, measures=np.uint64, out=IMAGE, is_tinted=np.uint64, ceiling=np.float32),
    "remove_fireflies": struct(color=IMAGE, albedo=IMAGE, out=IMAGE, **_SIZE),
    "find_features": struct(candidates=_CANDIDATES, **dict.fromkeys((*Guides._fields, *_PLANES), IMAGE), **_SIZE),
    "combine": struct(
        candidates=_CANDIDATES, shares=IMAGE, out=IMAGE, is_tinted=np.uint64, ceiling=np.float32, **_SIZE
    ),
}
_IMAGES = 10  # the cleaned frame, two guides, three results, three of features, and the shares
_FLOAT = np.dtype(np.float32)


def source_text() -> str:
    constants = {
        name: value
        for module in (combiner, fireflies)
        for name, value in vars(module).items()
        if isinstance(value, int | float)
    }
    for name, vector in ("GREY", combiner.GREY), ("SLANT", combiner.SLANT):
        constants |= {f"{name}_{index}": float(value) for index, value in enumerate(vector)}
    return launch.kernel_text(launch.constants() | constants, ["curves.cuh", "repair.cuh", "best.cu"])


def _argument(image: Any) -> tuple[int, ...]:
    return ABSENT if image is None else DeviceImage.of(image).argument


def _candidates(candidates: Candidates, is_srgb: bool) -> tuple[Any, ...]:
    return *map(_argument, candidates), is_srgb


class CudaSteps:
    """All its work goes on the engine's stream, between the networks'."""

    def __init__(self, queue: FrameQueue) -> None:
        self._queue, self._memory = queue, Arena()
        with on_device(queue.device.ordinal):
            self._kernels, self._stopwatch = Kernels(source_text(), ARGUMENTS), Stopwatch()

    @property
    def total_ms(self) -> float | None:
        with on_device(self._queue.device.ordinal):
            return self._stopwatch.total_ms()

    @contextmanager
    def call(self, job: Job) -> Iterator[Job]:
        queue = self._queue
        with on_device(queue.device.ordinal):
            self._arrays = arrays = CallArrays(job, queue.device.ordinal)
            images = self._reserve(arrays)
            lap = self._stopwatch.next_lap()
            with queue.lock:
                queue.stream.follow(arrays.streams)
                queue.stream.record(lap.start)
                for role in (role for role in images if arrays.on_host and role != "out"):
                    queue.copier.upload(images[role].address, arrays.by_role[role])
            try:
                yield replace(job, **images)
            finally:
                with queue.lock:
                    queue.stream.record(lap.stop)
                    queue.stream.precede(arrays.streams)
            lap.tiles = 1
            if arrays.on_host:
                lap.stop.wait()

    def _reserve(self, arrays: CallArrays) -> dict[str, Any]:
        """Gives the call's own images as they lie on the GPU."""
        height, width, _ = shape = arrays.shape
        staged = arrays.by_role if arrays.on_host else {}
        sizes = {"is_tinted": 4, "bins": measuring_bytes(height, width)}
        sizes |= {role: array.nbytes for role, array in staged.items()}
        sizes |= {str(index): math.prod(shape) * _FLOAT.itemsize for index in range(_IMAGES)}
        try:
            self._at = at = self._memory.reserve_parts(sizes)
        except OutOfMemoryError as error:
            raise OutOfMemoryError(
                f"too little GPU memory for the best picture at {width}x{height}: {error}; "
                "try --quality balanced or --backend cpu"
            ) from None
        self._free = [DeviceImage.packed(at[str(index)], shape, _FLOAT) for index in range(_IMAGES)]
        return arrays.by_role | {role: DeviceImage.packed(at[role], shape, each.dtype) for role, each in staged.items()}

    def new_image(self) -> DeviceImage:
        return self._free.pop()

    def mirrored(self, image: DeviceImage) -> DeviceImage:
        row_bytes, *others = image.strides
        return replace(image, address=image.address + (image.shape[0] - 1) * row_bytes, strides=(-row_bytes, *others))

    def cleaned(self, job: Job) -> DeviceImage:
        color, encoding, (height, width, _) = self.new_image(), job.encoding, self._arrays.shape
        has_fireflies = encoding.curve is Curve.PU
        clamped = self._free[0] if has_fireflies else color
        frame = _argument(job.image), height, width, (encoding.curve, encoding.hdr, False, False), job.repair
        launches, measures = measuring(self._queue, frame, self._at["bins"], 1.0) if job.repair else ([], 0)
        launches.append(self._packed("clamp_frame", job, frame=frame, measures=measures, out=clamped.argument))
        if has_fireflies:
            images = {"color": clamped.argument, "albedo": _argument(job.albedo), "out": color.argument}
            launches.append(self._packed("remove_fireflies", **images))
        with self._queue.lock:
            self._queue.stream.fill(self._at["is_tinted"], 0, 4)
        self._enqueue(*launches)
        return color

    def features(self, candidates: Candidates, guides: Guides, is_srgb: bool) -> list[DeviceImage]:
        planes = {name: self.new_image() for name in _PLANES}
        images = {name: _argument(image) for name, image in (guides._asdict() | planes).items()}
        self._enqueue(self._packed("find_features", candidates=_candidates(candidates, is_srgb), **images))
        return list(planes.values())

    def finish(self, candidates: Candidates, shares: Any, job: Job) -> Any:
        images = {"shares": _argument(shares), "out": _argument(job.out)}
        self._enqueue(self._packed("combine", job, candidates=_candidates(candidates, is_srgb(job.encoding)), **images))
        if self._arrays.on_host:
            with self._queue.lock:
                self._queue.copier.download(job.out.address, self._arrays.result)
        return self._arrays.result

    def close(self) -> None:
        self._memory.release()

    def _packed(self, name: str, job: Job | None = None, /, **arguments: Any) -> Launch:
        height, width, _ = self._arrays.shape
        shared: dict[str, Any] = {
            "height": height,
            "width": width,
            "is_tinted": self._at["is_tinted"],
            "ceiling": job and ceiling(job),
        }
        return self._kernels.pack(name, height * width, **arguments, **shared)

    def _enqueue(self, *launches: Launch) -> None:
        with self._queue.lock:
            enqueue_all(self._queue.stream, launches)
