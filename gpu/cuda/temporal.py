"""The temporal blend on the GPU. Nothing here makes the host wait, unless the caller's arrays are NumPy's."""

import functools
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import blend
from ..arrays import is_on_device, shape_of
from ..engine import Denoise, Job
from ..reprojection import FAR_OUTSIDE_PX
from .ops.launch import IMAGE, Kernels, Launch, enqueue_on, kernel_text, struct
from .ops.queue import FrameQueue
from .ops.steps import HALF_MAX
from .runtime import libraries
from .runtime.api import Arena, Event, call, on_device
from .runtime.arrays import ABSENT, DeviceImage, caller_stream, check_device, new_array

_SIZE = {"height": np.int32, "width": np.int32}


def _each(kind: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), kind)


ARGUMENTS = {
    "prepare": struct(**_each(IMAGE, "noisy denoised albedo normal"), **_each(np.uint64, "now guides"), **_SIZE),
    "warp": struct(
        motion=IMAGE,
        **_each(np.uint64, "now past guides past_guides difference match worth"),
        most_frames=np.float32,
        **_SIZE,
    ),
    **_each(struct(**_each(np.uint64, "now difference match sums gains"), **_SIZE), "sum_light find_gains relight"),
    "find_change": struct(**_each(np.uint64, "difference change"), **_SIZE),
    "mix": struct(
        **_each(np.uint64, "now difference change match worth rejected"), out=IMAGE, change_gain=np.float32, **_SIZE
    ),
    "chain": struct(**_each(IMAGE, "newer older"), out=np.uint64, **_SIZE),
    "add_to_mean": struct(**_each(IMAGE, "mean variance image new_mean new_variance"), share=np.float32, **_SIZE),
    "reproject": struct(
        **_each(np.uint64, "depth out"), **_each((np.float32, (3, 3)), "rays turned"), shift=(np.float32, 3), **_SIZE
    ),
}
_PIXEL_BYTES = _each(16, "now past difference") | _each(4, "guides past_guides match worth change") | {"denoised": 12}
_BLOCK_BYTES = {"sums": 28, "gains": 16}
_ON_BLOCKS = ("sum_light", "find_gains")
_BLEND = ("prepare", "warp", *_ON_BLOCKS, "relight", "find_change", "mix")


def source_text() -> str:
    constants = {name: value for name, value in vars(blend).items() if name.isupper()}
    constants |= {"FAR_OUTSIDE_PX": FAR_OUTSIDE_PX}
    return kernel_text(constants | {"FLOAT_MAX": float(np.finfo("f").max), "HALF_MAX": float(HALF_MAX)}, ["blend.cu"])


@functools.cache
def _kernels(_cupy: object, _device: int) -> Kernels:
    return Kernels(source_text(), ARGUMENTS)


def _block_count(shape: tuple[int, ...]) -> int:
    return -(-shape[0] // blend.BLOCK_PX) * -(-shape[1] // blend.BLOCK_PX)


def _packed(name: str, shape: tuple[int, ...], **arguments: Any) -> Launch:
    """For the current device."""
    kernels = _kernels(libraries.cupy(), call("cudaGetDevice"))
    threads = _block_count(shape) if name in _ON_BLOCKS else shape[0] * shape[1]
    return kernels.pack(name, threads, **arguments, height=shape[0], width=shape[1])


def _on_gpu(array: Any) -> Any:
    return array if array is None or is_on_device(array) else libraries.cupy().asarray(np.ascontiguousarray(array))


def _argument(array: Any) -> tuple[int, ...]:
    return ABSENT if array is None else DeviceImage.of(array).argument


def _address(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


def _streams(arrays: Iterable[Any]) -> set[int]:
    named = (array.__cuda_array_interface__.get("stream") for array in arrays if array is not None)
    return set(filter(None, named))


class _Memory:
    """A history's memory, which only grows. All of it needs the engine's GPU as the current device."""

    def __init__(self) -> None:
        self.planes, self._staging = Arena(), Arena()
        self._maps: list[tuple[Any, weakref.ref[Any]]] = []  # each flat array, and the view of it that was handed out

    @functools.cached_property
    def events(self) -> tuple[Event, Event]:
        return Event(), Event()

    def staged(self, arrays: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
        """Room for a packed copy of each."""
        at = self._staging.reserve_parts({role: array.nbytes for role, array in arrays.items()})
        return {role: DeviceImage.packed(at[role], array.shape, array.dtype) for role, array in arrays.items()}

    def free_map(self, height: int, width: int) -> Any:
        """A float32 CuPy array that nobody else holds. The viewer still shows one frame's while the next is made."""
        held, free = [], []
        for flat, lent in self._maps:
            if lent() is not None:
                held.append((flat, lent))
            elif flat.size >= height * width:
                free.append((flat, lent))
        largest_px = max([height * width, *(flat.size for flat, _ in self._maps)])
        flat = free.pop()[0] if free else new_array((largest_px,))
        view = flat[: height * width].reshape(height, width)
        self._maps = [*held, *free, (flat, weakref.ref(view))]
        return view


class CudaHistory:
    """Its memory outlasts `clear`, so that a cut or a change of size allocates nothing."""

    def __init__(self, queue: FrameQueue) -> None:
        self._queue, self._memory = queue, _Memory()
        self.clear()

    def clear(self) -> None:
        self._frames, self._is_timing = 0, False
        self.rejected: Any = None
        self.blend_ms: float | None = None  # of the newest timed call that has finished

    def _reserve(self, shape: tuple[int, ...]) -> None:
        sizes = {name: shape[0] * shape[1] * size for name, size in _PIXEL_BYTES.items()}
        sizes |= {name: _block_count(shape) * size for name, size in _BLOCK_BYTES.items()}
        self._shape, self._at = shape, self._memory.planes.reserve_parts(sizes)

    def run(self, denoise: Denoise, job: Job, motion: Any, most_frames: float) -> Any:
        with on_device(self._queue.device.ordinal):
            if not self._frames:
                self._reserve(shape_of(job.image))
            if is_on_device(job.image):
                return self._run(denoise, job, motion, most_frames)
            out = np.empty(self._shape, np.float32) if job.out is None else job.out
            given = {"image": job.image, "albedo": job.albedo, "normal": job.normal, "motion": motion}
            inputs = {role: array for role, array in given.items() if array is not None}
            staged = self._memory.staged(inputs | {"out": out})
            with self._queue.lock:
                for role, array in inputs.items():
                    self._queue.copier.upload(staged[role].address, array)
            motion = staged.pop("motion", None)
            self._run(denoise, replace(job, **staged), motion, most_frames)
            with self._queue.lock:
                self._queue.copier.download(staged["out"].address, out)
        return out

    def _run(self, denoise: Denoise, job: Job, motion: Any, most_frames: float) -> Any:
        at, shape, stream = self._at, self._shape, self._queue.stream
        out = new_array(shape) if job.out is None else job.out
        check_device([_address(array) for array in (out, motion) if array is not None], self._queue.device.ordinal)
        # The first frame is the denoiser's own result, bit for bit.
        denoised = DeviceImage.packed(at["denoised"], shape, np.dtype(np.float32)) if self._frames else out
        denoise(replace(job, out=denoised))
        arrays = {"noisy": job.image, "denoised": denoised, "albedo": job.albedo, "normal": job.normal}
        arrays |= {"motion": motion, "out": out}
        arguments: dict[str, Any] = {**at, **{name: _argument(array) for name, array in arrays.items()}}
        if self._frames:
            self.rejected = None  # so that its memory is free for the next, unless somebody else holds it
            self.rejected = self._memory.free_map(shape[0], shape[1])
            arguments |= {"rejected": _address(self.rejected), "most_frames": most_frames * (self._frames > 1)}
        arguments["change_gain"] = blend.change_gain(shape[0], shape[1])
        launches = [_packed(name, shape, **arguments) for name in (_BLEND if self._frames else _BLEND[:1])]

        start, stop = self._memory.events
        if self._is_timing and stop.is_done:
            self.blend_ms, self._is_timing = stop.ms_since(start), False
        streams = {caller_stream(job.stream), caller_stream(), *_streams(arrays.values())}
        with self._queue.lock, stream.in_line_with(streams):
            if not self._is_timing:
                stream.record(start)
            enqueue_on(stream.cupy_stream, launches)
            if not self._is_timing:
                stream.record(stop)
        at.update(now=at["past"], past=at["now"], guides=at["past_guides"], past_guides=at["guides"])
        self._frames, self._is_timing = self._frames + 1, True
        return out


def _finish(launch: Launch) -> None:
    """The result is complete on return, since another thread's stream may be the next to read it."""
    stream = libraries.cupy().cuda.get_current_stream()
    enqueue_on(stream, [launch])
    stream.synchronize()


def chain(newer: Any, older: Any) -> Any:
    """Of arrays that are complete."""
    newer, older, shape = _on_gpu(newer), _on_gpu(older), shape_of(newer)
    out = new_array(shape)
    _finish(_packed("chain", shape, newer=_argument(newer), older=_argument(older), out=_address(out)))
    return out


def add_to_mean(mean: Any, variance: Any, image: Any, count: int, keeps_variance: bool) -> tuple[Any, Any]:
    """Of arrays that are complete."""
    new_mean = new_array(shape := shape_of(image))
    new_variance = new_array(shape) if keeps_variance else None
    images = {"mean": mean, "variance": variance, "image": image, "new_mean": new_mean, "new_variance": new_variance}
    _finish(_packed("add_to_mean", shape, **{name: _argument(each) for name, each in images.items()}, share=1 / count))
    return new_mean, new_variance


def reproject(depth: Any, rays: NDArray[np.float64], to_earlier: NDArray[np.float64]) -> Any:
    """Of an array that is complete."""
    out = new_array(shape := (*shape_of(depth), 2))
    matrices = {"rays": rays, "turned": to_earlier[:, :3] @ rays, "shift": to_earlier[:, 3]}
    _finish(_packed("reproject", shape, depth=_address(depth), out=_address(out), **matrices))
    return out
