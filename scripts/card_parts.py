"""The parts of card-report that are neither a test run nor a command of grainless. Each gets a process of its own."""

import json
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from grainless.gpu.cuda.engine import CudaEngine
from grainless.gpu.cuda.ops.launch import Kernels
from grainless.gpu.cuda.ops.mma_conv import MmaKernel
from grainless.gpu.cuda.ops.policy import PipelineKey
from grainless.gpu.cuda.ops.queue import Queue
from grainless.gpu.cuda.probe import describe
from grainless.gpu.cuda.runtime.api import find_device, on_device
from grainless.gpu.cuda.runtime.nvrtc import compile_cubin
from grainless.gpu.cuda.selection.sandbox_child import is_right
from grainless.weights.errors import GrainlessError
from grainless.weights.importer import import_weights
from grainless.weights.store import WeightStore

_PACKAGES_OF_NOTE = ("cupy", "cuda", "nvidia", "numpy", "mitsuba", "pyopengl", "pytest", "click", "torch")


def machine() -> None:
    print(f"Python {sys.version}", json.dumps(describe()), sep="\n")
    packages = sorted(f"{package.name} {package.version}" for package in metadata.distributions())
    print(*(package for package in packages if package.lower().startswith(_PACKAGES_OF_NOTE)), sep="\n")
    if shutil.which("nvidia-smi"):
        subprocess.run(["nvidia-smi"], check=False, timeout=10)


def weights(stand_by: str) -> None:
    from tests.gpu.cuda.support import HAS_OIDN, PLAIN_WIDTHS, random_network, write_network
    from tests.support.oracle import oidn_library

    if HAS_OIDN:
        import_weights(oidn_library())
    if WeightStore().find("rt_hdr_alb_nrm"):
        print("Intel's weights are here.")
    else:
        write_network(Path(stand_by), random_network(PLAIN_WIDTHS))
        print("Intel's weights are not here, so the benchmark takes random ones, with the same count of operations.")


def known_answer() -> None:
    engine = CudaEngine(None)
    print(f"{engine.device_name} gives the known answer.", *engine.notices, *engine.refusals, sep="\n")
    engine.close()


def races() -> None:
    """For compute-sanitizer to watch: the frame's kernels, and each path of our convolution."""
    from tests.gpu.cuda.support import PLAIN_WIDTHS, random_network

    known_answer()
    device, network = find_device(None), random_network(PLAIN_WIDTHS)
    keys = [PipelineKey(network, 16, 16, half_sums, "own") for half_sums in {False, device.architecture >= 80}]
    # The shapes are one text, so the largest of each kind stands for the others.
    shapes = sorted((shape for key in keys for shape in key.first_shapes(device)), key=lambda shape: shape.registers)
    with on_device(device.ordinal):
        queue = Queue(Kernels())
        for shape in {(shape.joins, shape.half_sums): shape for shape in shapes}.values():
            kernel = MmaKernel(compile_cubin(shape.source, shape.architecture).cubin, device)
            if not is_right(queue, device, kernel, shape):
                raise GrainlessError(f"{shape.name} gives a wrong result")
            print(f"{shape.name} is right.")


if __name__ == "__main__":
    try:
        if sys.argv[1] == "weights":
            weights(sys.argv[2])
        else:
            {"machine": machine, "known-answer": known_answer, "races": races}[sys.argv[1]]()
    except GrainlessError as error:
        sys.exit(str(error))
