"""The real CuPy with no driver under it: its compiler, its packing of arguments and its DLPack all run.

CuPy's Cython modules call each other through tables of C functions, which each reads as it is imported. `load` changes
the few entries that reach the driver, so it needs a process that has not imported CuPy.
"""

import ctypes
import sys
from importlib.machinery import ExtensionFileLoader
from types import SimpleNamespace
from unittest import mock

from grainless.gpu.cuda.runtime import libraries

_OBJECT, _POINTER, _INT = ctypes.py_object, ctypes.c_ssize_t, ctypes.c_int
_name_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, _OBJECT)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule = ctypes.PYFUNCTYPE(_OBJECT, *[ctypes.c_void_p] * 3)(("PyCapsule_New", ctypes.pythonapi))


def load(architecture=89):
    """Gives `cupy`, the `cubins` that it has loaded, and the hook `on_launch(blocks, threads, stream, pointers)`."""
    assert "cupy" not in sys.modules, "CuPy has bound its driver calls already"
    driver = SimpleNamespace(cubins=[], on_launch=lambda *_: None)

    def launch(_function, blocks, _y, _z, threads, _block_y, _block_z, _shared, stream, pointers, _extra):
        driver.on_launch(blocks, threads, stream, pointers)

    def load_module(cubin):
        driver.cubins.append(cubin)
        return len(driver.cubins)

    def find_function(module, name):
        assert f".text.{name}\0".encode() in driver.cubins[module - 1], f"the cubin has no kernel {name}"
        return module

    def attributes_of(address):
        return driver.cupy.cuda.runtime.PointerAttributes(0, address, 0, 2)

    # The result, the arguments, and what to do.
    entries = {
        "cupy_backends.cuda.api.runtime": {
            "_ensure_context": (_OBJECT, [], lambda: None),
            "getDevice": (_INT, [], lambda: 0),
            "setDevice": (_OBJECT, [_INT], lambda _device: None),
            "getDeviceCount": (_INT, [], lambda: 1),
            "pointerGetAttributes": (_OBJECT, [_POINTER], attributes_of),
        },
        "cupy_backends.cuda.api.driver": {
            "launchKernel": (_OBJECT, [_POINTER, *[ctypes.c_uint] * 7, *[_POINTER] * 3], launch),
            "moduleLoadData": (_POINTER, [_OBJECT], load_module),
            "moduleGetFunction": (_POINTER, [_POINTER, _OBJECT], find_function),
            "moduleUnload": (_OBJECT, [_POINTER], lambda _module: None),
        },
    }
    execute = ExtensionFileLoader.exec_module

    def execute_and_change(loader, module):
        execute(loader, module)
        for name, (result, arguments, function) in entries.get(module.__name__, {}).items():
            callback = ctypes.PYFUNCTYPE(result, *arguments)(function)
            ctypes.pythonapi.Py_IncRef(_OBJECT(callback))  # CuPy may call it until the process has ended
            address, table = ctypes.cast(callback, ctypes.c_void_p), module.__pyx_capi__
            table[name] = _capsule(address, _name_of(table[name]), None)
            setattr(module, name, function)

    with mock.patch.object(ExtensionFileLoader, "exec_module", execute_and_change):
        driver.cupy = libraries.cupy()
    driver.cupy.cuda.compiler._get_arch = lambda: str(architecture)
    return driver
