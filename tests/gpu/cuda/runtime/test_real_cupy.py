"""The real CuPy's compiler, launch and DLPack. Each check has a new process, in which nothing has loaded NVRTC."""

import ctypes
import os
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest

from grainless.gpu.arrays import as_array, checked_input, checked_output
from grainless.gpu.cuda import best, convergence, temporal
from grainless.gpu.cuda.ops import launch
from grainless.gpu.cuda.runtime.arrays import DeviceImage
from tests.gpu.cuda import real_cupy


def compiles_and_launches_our_kernels(driver):
    # CuPy 14 finds NVRTC by itself. CuPy 13 asks for it by bare name, as here, and so needs it to be loaded.
    major = metadata.version("cuda-bindings").split(".")[0]
    ctypes.CDLL(f"libnvrtc.so.{major}", os.RTLD_NOLOAD)
    kernels = launch.Kernels()
    launch.Kernels(temporal.source_text(), temporal.ARGUMENTS)
    launch.Kernels(best.source_text(), best.ARGUMENTS)
    launch.Kernels(convergence.source_text(), convergence.ARGUMENTS)
    assert len(driver.cubins) == 4 and all(cubin.startswith(b"\x7fELF") for cubin in driver.cubins)
    layout, received = launch.ARGUMENTS["pool"], []

    def on_launch(blocks, threads, _stream, pointers):
        argument = ctypes.string_at(ctypes.c_void_p.from_address(pointers).value, layout.itemsize)
        received.append((blocks, threads, np.frombuffer(argument, layout).item()))

    driver.on_launch = on_launch
    packed = kernels.pack("pool", 1000, source=(1, 2, 3, 4), target=(5, 6, 7, 8))
    for address in (1 << 40, 1 << 41):
        packed.slot("target")[0] = address
        launch.enqueue_on(driver.cupy.cuda.Stream.null, [packed])
    assert received == [(4, 256, ((1, 2, 3, 4), (address, 6, 7, 8))) for address in (1 << 40, 1 << 41)]
    assert packed.arguments[0].dtype.fields is None, "CuPy would describe each field at every launch"


class _Tensor:
    """Host memory that says that it is CUDA's. Nothing reads it."""

    def __init__(self, array):
        self._array, self.streams = array, []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream, **_options):
        self.streams.append(stream)
        capsule = self._array.__dlpack__()
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_int.from_address(address + 8).value = 2  # DLTensor's device type follows its data pointer
        return capsule


def views_a_dlpack_tensor_in_place(_driver):
    for dtype in (np.float16, np.float32):
        memory = np.zeros((4, 6, 4), dtype)[:, 1:, :3]
        tensor = _Tensor(memory)
        image = as_array("image", tensor)
        for view in (checked_input("image", image, image), checked_output(tensor, image)):
            assert DeviceImage.of(view) == DeviceImage(
                memory.ctypes.data, memory.shape, memory.strides, memory.dtype, 1
            )
        assert tensor.streams == [1, 1], "the owner is told of the stream that the view names"


@pytest.mark.parametrize("check", [compiles_and_launches_our_kernels, views_a_dlpack_tensor_in_place])
def test_cupy(cuda_extra, check):
    variables = os.environ | {"CUPY_CACHE_IN_MEMORY": "1"}
    done = subprocess.run(
        [sys.executable, "-m", __name__, check.__name__], env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    globals()[sys.argv[1]](real_cupy.load())
