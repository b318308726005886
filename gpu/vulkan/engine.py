"""The network through ncnn: on any maker's GPU, or on the CPU where the C kernel could not be built."""

import contextlib
import math
import os
from collections.abc import Iterator
from typing import Any

import ncnn
import numpy as np

from ..cpu.binding import Kernels, instruction_sets
from ..cpu.cores import cpu_name
from ..engine import EngineUnavailableError, Job
from ..host import HostEngine
from ..network import INPUT, Network
from ..tiles import Tile, plan_tiles
from ..transfer import Image
from .devices import list_devices
from .model import load_model
from .stages import KernelStages, NumpyStages

_SOFTWARE_TYPE = 3  # in ncnn's numbering, after discrete, integrated and virtual
_SMALLEST_TILE_PX = 256 * 256
_KEPT_MODELS = 4
_BALANCED_MULTIPLY_ADDS_PER_PX = 125_406


class _RunFailedError(EngineUnavailableError):
    pass


class _NcnnEngine(HostEngine):
    max_tile_px: int  # for a network of `balanced`'s size; ncnn then needs about 3 kB a pixel

    def __init__(self, gpu: int | None, thread_count: int | None) -> None:
        self._gpu = gpu
        super().__init__(thread_count)
        self._nets: dict[Network, Any] = {}
        self._kernels: Kernels | None = None
        with contextlib.suppress(EngineUnavailableError):
            self._kernels = next(iter(instruction_sets().values()))

    def _stages(self, job: Job, target: Image | None) -> KernelStages | NumpyStages:
        return KernelStages(job, target, self._kernels, self.threads) if self._kernels else NumpyStages(job, target)

    def _tiles(self, job: Job) -> list[Tile]:
        height, width = job.image.shape[:2]
        # A network's widths, and so its memory, go with the square root of its arithmetic.
        narrowness = math.sqrt(_BALANCED_MULTIPLY_ADDS_PER_PX / job.network.multiply_adds_per_px)
        return plan_tiles(height, width, job.network.tile_overlap_px, int(self.max_tile_px * narrowness))

    def _prepare(self, job: Job) -> Any:
        network = job.network
        if network not in self._nets:
            if len(self._nets) >= _KEPT_MODELS:
                self._nets.pop(next(iter(self._nets))).clear()
            self._nets[network] = load_model(network, self._gpu, self.threads.count)
        return self._nets[network]

    def _infer(self, job: Job, planes: Image, layer: str) -> Image:
        with self._prepare(job).create_extractor() as extractor:
            # Cloned, because a Mat that wraps an array has no reference count for ncnn to consult.
            extractor.input(INPUT, ncnn.Mat(planes).clone())
            status, output = extractor.extract(layer)
            if status != 0:
                raise _RunFailedError(
                    f"ncnn could not run {job.network.name} (status {status}); is the device out of memory?"
                )
            return np.array(output, np.float32)

    def _denoise(self, job: Job, target: Image) -> dict[str, float]:
        stages = self._stages(job, target)
        done = 0.0
        while True:
            try:
                tiles = self._tiles(job)
                for index, tile in enumerate(tiles):
                    if job.report and index / len(tiles) > done:
                        job.report(done := index / len(tiles))
                    stages.decode(tile, self._infer(job, stages.encode(tile), job.network.layers[-1].name))
            except _RunFailedError:
                if self.max_tile_px <= _SMALLEST_TILE_PX:
                    raise
                self.max_tile_px //= 2
            else:
                return {}

    def feature_maps(self, job: Job, layer: str) -> Image:
        planes = self._stages(job, None).encode(self._tiles(job)[0])
        return self._infer(job, planes, layer).transpose(1, 2, 0)

    def close(self) -> None:
        self.threads.close()
        while self._nets:
            self._nets.popitem()[1].clear()


class NcnnCpuEngine(_NcnnEngine):
    backend = "cpu"
    max_tile_px = 600 * 600

    def __init__(self, thread_count: int | None = None) -> None:
        super().__init__(None, thread_count)
        self.device_name = f"{cpu_name()}, {self.threads.count} threads, ncnn"


@contextlib.contextmanager
def _silenced_stderr() -> Iterator[None]:
    """ncnn prints every device's features from C when it starts, and has no switch for that."""
    saved, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(sink)


class VulkanEngine(_NcnnEngine):
    backend = "vulkan"
    max_tile_px = 832 * 832

    def __init__(self, device: int | None, *, allow_software: bool = True, thread_count: int | None = None) -> None:
        if not hasattr(ncnn, "get_gpu_count"):
            raise EngineUnavailableError("this build of ncnn has no Vulkan support")
        with _silenced_stderr():
            gpus = [ncnn.get_gpu_info(index) for index in range(ncnn.get_gpu_count() if list_devices() else 0)]
        if not gpus:
            raise EngineUnavailableError("there is no Vulkan device: install your GPU's Vulkan driver")
        if device is None:
            device = int(ncnn.get_default_gpu_index())
        if device >= len(gpus):
            raise EngineUnavailableError(f"there is no Vulkan device {device}: they are numbered 0 to {len(gpus) - 1}")
        self.device_name = str(gpus[device].device_name())
        if gpus[device].type() == _SOFTWARE_TYPE and not allow_software:
            raise EngineUnavailableError(f"{self.device_name} is a software device")
        super().__init__(device, thread_count)
