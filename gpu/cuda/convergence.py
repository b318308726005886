"""gpu/convergence.py on the GPU. Nothing here makes the host wait, unless the arrays are NumPy's."""

from functools import cached_property
from typing import Any

import numpy as np

from .. import convergence
from ..arrays import is_on_device, shape_of
from ..transfer import Curve
from .ops import launch
from .ops.launch import IMAGE, Kernels, enqueue_all, struct
from .ops.pre_post import measuring, measuring_bytes
from .ops.queue import FrameQueue
from .runtime.api import Arena, on_device
from .runtime.arrays import DeviceImage, caller_stream

ARGUMENTS = dict.fromkeys(
    ("find_powers", "blur_powers", "find_shares", "restore"),
    struct(
        **dict.fromkeys(("clean", "mean", "variance"), IMAGE),
        **dict.fromkeys(("measures", "powers", "across", "kept"), np.uint64),
        **dict.fromkeys(("caution", "most_kept"), np.float32),
        height=np.int32,
        width=np.int32,
    ),
)
_PIXEL_BYTES = {"powers": 8, "across": 8, "kept": 4}
_LINEAR_LIGHT = Curve.PU, True, False, False  # the kernels' struct Encoding


def source_text() -> str:
    constants = {name: value for name, value in vars(convergence).items() if name.isupper()}
    return launch.kernel_text(launch.constants() | constants, ["curves.cuh", "repair.cuh", "convergence.cu"])


class CudaConvergence:
    def __init__(self, queue: FrameQueue) -> None:
        self._queue, self.memory = queue, Arena()

    @cached_property
    def _kernels(self) -> Kernels:
        return Kernels(source_text(), ARGUMENTS)

    def restore_detail(self, clean: Any, mean: Any, variance: Any, frames: int, stream: Any) -> None:
        queue, arrays = self._queue, {"clean": clean, "mean": mean, "variance": variance}
        height, width, _ = shape = shape_of(clean)
        staged = {} if is_on_device(clean) else arrays
        sizes = {name: height * width * size for name, size in _PIXEL_BYTES.items()}
        sizes |= {"bins": measuring_bytes(height, width)} | {role: array.nbytes for role, array in staged.items()}
        with on_device(queue.device.ordinal):
            at = self.memory.reserve_parts(sizes)
            images = {
                role: DeviceImage.packed(at[role], shape, array.dtype) if staged else DeviceImage.of(array)
                for role, array in arrays.items()
            }
            thinned = images["mean"].thinned(convergence.EXPOSURE_STEP_PX)
            frame = thinned.argument, *thinned.shape[:2], _LINEAR_LIGHT, False
            launches, measures = measuring(queue, frame, at["bins"], 0.0)
            arguments: dict[str, Any] = at | {role: image.argument for role, image in images.items()}
            arguments |= {"caution": convergence.caution(frames), "most_kept": convergence.most_kept(frames)}
            arguments |= {"measures": measures, "height": height, "width": width}
            launches += [self._kernels.pack(name, height * width, **arguments) for name in ARGUMENTS]
            streams = {caller_stream(stream), *(image.stream for image in images.values() if image.stream)}
            with queue.lock, queue.stream.in_line_with(() if staged else streams):
                for role, array in staged.items():
                    queue.copier.upload(at[role], array)
                enqueue_all(queue.stream, launches)
                if staged:
                    queue.copier.download(at["clean"], clean)
