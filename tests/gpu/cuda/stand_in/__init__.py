"""A GPU made of host memory, put in the place of the CUDA libraries."""

import sys
from types import SimpleNamespace

from grainless.gpu import backends
from grainless.gpu.cuda.runtime import libraries
from grainless.gpu.cuda.selection import sandbox

from .cudart import Cudart
from .cudnn import Cudnn
from .cupy import Cupy
from .driver import Driver, Nvrtc
from .machine import Machine

_load_real_cudnn = libraries.cudnn


def install(patch, architecture=86, name="Stand-in"):
    """`patch` is `setattr`, or pytest's. A trial's child process gets a stand-in like this one."""
    machine = Machine()
    parts = {
        "cudart": Cudart(machine, architecture, name),
        "cudnn": Cudnn(machine, _load_real_cudnn, architecture),
        "cupy": Cupy(machine, architecture),
        "driver": Driver(machine, architecture),
        "nvrtc": Nvrtc(),
    }
    for library, part in parts.items():
        patch(libraries, library, lambda part=part: part)
    patch(backends, "has_nvidia_gpu", lambda: True)
    device = [f"--architecture={architecture}", f"--name={name}"]
    patch(sandbox, "COMMAND", [sys.executable, "-m", __name__, *device, f"{sandbox.__package__}.sandbox_child"])
    return SimpleNamespace(machine=machine, **parts)
