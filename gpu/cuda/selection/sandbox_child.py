"""The child process in which a kernel of ours is compiled and first runs, where a hang or a fault harms nothing else.

It reads a JSON request on its standard input and writes a JSON line for each event. sandbox.py is the other side.
"""

import base64
import faulthandler
import json
import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from ....weights.errors import GrainlessError
from ...network import INPUT, Layer
from ..ops.launch import Kernels
from ..ops.layer_plan import LayerPlan, Variant
from ..ops.mma_conv import MmaKernel, MmaPlan
from ..ops.queue import Queue
from ..ops.steps import Form, Fused
from ..ops.tile_shapes import Shape, Tiling
from ..runtime.api import Arena, CudaError, Device, OutOfMemoryError, find_device, on_device
from ..runtime.nvrtc import Compiled, compile_cubin
from .layer_check import LayerCheck

_MOST_COMPILERS = 4


def _awkward_layer(shape: Shape, pool: bool) -> Layer:
    """Its last chunk of inputs is half empty, and its last group of outputs nearly so."""
    source_channels, inputs = (24, 32) if shape.joins else (24, 24)
    random, outputs = np.random.default_rng(0), 8 * shape.vectors + 8
    weight, bias = (random.normal(0, 0.1, size).astype(np.float32) for size in ((outputs, inputs, 3, 3), outputs))
    return Layer(shape.name, weight, bias, "source", source_channels, INPUT if shape.joins else None, pool, level=0)


def is_right(queue: Queue, device: Device, kernel: MmaKernel, shape: Shape) -> bool:
    """Takes each path that the arguments can choose, with inner tiles, cut ones, and several for each block."""
    arena, size = Arena(), (2 * shape.tile_height + 6, 2 * shape.tile_width + 10)
    for keeps_filters in (False, True):
        layer = _awkward_layer(shape, pool=keeps_filters and not shape.joins)
        variant = Variant(queue.stream, layer, Form.OWN, *size)
        (step,) = variant.steps
        assert isinstance(step, Fused)
        tiling = Tiling(step, shape, keeps_filters)
        if tiling.shared_bytes > device.block_shared_bytes:
            tiling = Tiling(step, shape, keeps_filters=False)
        plan = MmaPlan(queue.stream, kernel, tiling, blocks=2 * tiling.groups)
        if not LayerCheck(queue, arena, layer, *size).run(LayerPlan(variant, [plan])):
            return False
    return True


def _say(**event: str) -> None:
    print(json.dumps(event), flush=True)


def _try(queue: Queue, device: Device, shape: Shape, compiling: Future[Compiled], limit_s: float) -> None:
    try:
        cubin = compiling.result().cubin
    except CudaError as error:
        _say(kernel=shape.name, failure=str(error))
        return
    _say(starts=shape.name)
    # Its thread needs no Python, so it prints the stack and ends the process even from inside the driver.
    faulthandler.dump_traceback_later(limit_s, exit=True)
    passes = is_right(queue, device, MmaKernel(cubin, device), shape)
    faulthandler.cancel_dump_traceback_later()
    if passes:
        _say(kernel=shape.name, cubin=base64.b64encode(cubin).decode())
    else:
        _say(kernel=shape.name, failure="it gives a wrong result")


def main() -> None:
    faulthandler.enable()
    request = json.load(sys.stdin)
    shapes = [Shape(*fields) for fields in request["shapes"]]
    compilers = ThreadPoolExecutor(max(1, min(_MOST_COMPILERS, (os.cpu_count() or 1) // 2)))
    try:
        device = find_device(request["device"])
        with on_device(device.ordinal):
            queue = Queue(Kernels())
            compiling = [compilers.submit(compile_cubin, shape.source, shape.architecture) for shape in shapes]
            for shape, future in zip(shapes, compiling, strict=True):
                _try(queue, device, shape, future, request["limit_s"])
    except OutOfMemoryError as error:
        _say(interrupted=str(error))  # no fault of the kernel's
    except GrainlessError as error:
        sys.exit(str(error))  # after a fault the context is of no more use
    finally:
        compilers.shutdown(cancel_futures=True)


if __name__ == "__main__":
    main()
