"""cuDNN's backend (graph) API through ctypes. Each constant bears its name in cudnn_graph.h, less the prefix."""

import ctypes
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from . import libraries
from .api import CudaError, OutOfMemoryError, Stream, release_with

DATA_FLOAT, DATA_HALF = 0, 2
CROSS_CORRELATION = 1
POINTWISE_ADD, POINTWISE_RELU_FWD = 0, 100
HEUR_MODE_FALLBACK, HEUR_MODE_A = 2, 3
NUMERICAL_NOTE_TENSOR_CORE, NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION = 0, 2
STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED = 4004


class Kind(IntEnum):
    POINTWISE = 0
    CONVOLUTION = 1
    ENGINE = 2
    ENGINECFG = 3
    ENGINEHEUR = 4
    EXECUTION_PLAN = 5
    KNOB_CHOICE = 7
    OPERATION_CONVOLUTION_FORWARD = 10
    OPERATION_CONVOLUTION_BACKWARD_DATA = 12
    OPERATION_POINTWISE = 13
    OPERATIONGRAPH = 15
    VARIANT_PACK = 16
    TENSOR = 17


class Type(IntEnum):
    HANDLE = 0
    DATA_TYPE = 1
    BOOLEAN = 2
    INT64 = 3
    FLOAT = 4
    VOID_PTR = 6
    CONVOLUTION_MODE = 7
    HEUR_MODE = 8
    KNOB_TYPE = 9
    NUMERICAL_NOTE = 11
    POINTWISE_MODE = 14
    BACKEND_DESCRIPTOR = 15


_C_TYPES: dict[Type, Any] = dict.fromkeys(Type, ctypes.c_int) | {
    Type.HANDLE: ctypes.c_void_p,
    Type.BOOLEAN: ctypes.c_bool,
    Type.INT64: ctypes.c_int64,
    Type.FLOAT: ctypes.c_float,
    Type.VOID_PTR: ctypes.c_void_p,
    Type.BACKEND_DESCRIPTOR: ctypes.c_void_p,
}

ATTRIBUTES = {
    "POINTWISE_MODE": (0, Type.POINTWISE_MODE),
    "POINTWISE_MATH_PREC": (1, Type.DATA_TYPE),
    "CONVOLUTION_COMP_TYPE": (100, Type.DATA_TYPE),
    "CONVOLUTION_CONV_MODE": (101, Type.CONVOLUTION_MODE),
    "CONVOLUTION_DILATIONS": (102, Type.INT64),
    "CONVOLUTION_FILTER_STRIDES": (103, Type.INT64),
    "CONVOLUTION_POST_PADDINGS": (104, Type.INT64),
    "CONVOLUTION_PRE_PADDINGS": (105, Type.INT64),
    "CONVOLUTION_SPATIAL_DIMS": (106, Type.INT64),
    "ENGINEHEUR_MODE": (200, Type.HEUR_MODE),
    "ENGINEHEUR_OPERATION_GRAPH": (201, Type.BACKEND_DESCRIPTOR),
    "ENGINEHEUR_RESULTS": (202, Type.BACKEND_DESCRIPTOR),
    "ENGINECFG_ENGINE": (300, Type.BACKEND_DESCRIPTOR),
    "ENGINECFG_KNOB_CHOICES": (302, Type.BACKEND_DESCRIPTOR),
    "EXECUTION_PLAN_HANDLE": (400, Type.HANDLE),
    "EXECUTION_PLAN_ENGINE_CONFIG": (401, Type.BACKEND_DESCRIPTOR),
    "EXECUTION_PLAN_WORKSPACE_SIZE": (402, Type.INT64),
    "KNOB_CHOICE_KNOB_TYPE": (600, Type.KNOB_TYPE),
    "KNOB_CHOICE_KNOB_VALUE": (601, Type.INT64),
    "OPERATION_CONVOLUTION_FORWARD_ALPHA": (700, Type.FLOAT),
    "OPERATION_CONVOLUTION_FORWARD_BETA": (701, Type.FLOAT),
    "OPERATION_CONVOLUTION_FORWARD_CONV_DESC": (702, Type.BACKEND_DESCRIPTOR),
    "OPERATION_CONVOLUTION_FORWARD_W": (703, Type.BACKEND_DESCRIPTOR),
    "OPERATION_CONVOLUTION_FORWARD_X": (704, Type.BACKEND_DESCRIPTOR),
    "OPERATION_CONVOLUTION_FORWARD_Y": (705, Type.BACKEND_DESCRIPTOR),
    "OPERATION_CONVOLUTION_BWD_DATA_ALPHA": (706, Type.FLOAT),
    "OPERATION_CONVOLUTION_BWD_DATA_BETA": (707, Type.FLOAT),
    "OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC": (708, Type.BACKEND_DESCRIPTOR),
    "OPERATION_CONVOLUTION_BWD_DATA_W": (709, Type.BACKEND_DESCRIPTOR),
    "OPERATION_CONVOLUTION_BWD_DATA_DX": (710, Type.BACKEND_DESCRIPTOR),
    "OPERATION_CONVOLUTION_BWD_DATA_DY": (711, Type.BACKEND_DESCRIPTOR),
    "OPERATION_POINTWISE_PW_DESCRIPTOR": (750, Type.BACKEND_DESCRIPTOR),
    "OPERATION_POINTWISE_XDESC": (751, Type.BACKEND_DESCRIPTOR),
    "OPERATION_POINTWISE_BDESC": (752, Type.BACKEND_DESCRIPTOR),
    "OPERATION_POINTWISE_YDESC": (753, Type.BACKEND_DESCRIPTOR),
    "OPERATIONGRAPH_HANDLE": (800, Type.HANDLE),
    "OPERATIONGRAPH_OPS": (801, Type.BACKEND_DESCRIPTOR),
    "TENSOR_BYTE_ALIGNMENT": (900, Type.INT64),
    "TENSOR_DATA_TYPE": (901, Type.DATA_TYPE),
    "TENSOR_DIMENSIONS": (902, Type.INT64),
    "TENSOR_STRIDES": (903, Type.INT64),
    "TENSOR_UNIQUE_ID": (906, Type.INT64),
    "TENSOR_IS_VIRTUAL": (907, Type.BOOLEAN),
    "VARIANT_PACK_UNIQUE_IDS": (1000, Type.INT64),
    "VARIANT_PACK_DATA_POINTERS": (1001, Type.VOID_PTR),
    "VARIANT_PACK_WORKSPACE": (1003, Type.VOID_PTR),
    "ENGINE_GLOBAL_INDEX": (1301, Type.INT64),
    "ENGINE_NUMERICAL_NOTE": (1303, Type.NUMERICAL_NOTE),
}


def call(name: str, *arguments: Any) -> None:
    library = libraries.cudnn()
    if status := getattr(library, name)(*arguments):
        detail = ctypes.create_string_buffer(512)
        library.cudnnGetLastErrorString(detail, len(detail))
        words = f"{library.cudnnGetErrorString(status).decode()} {detail.value.decode(errors='replace')}".split()
        kind = OutOfMemoryError if status == STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED else CudaError
        raise kind(f"{name} failed: {' '.join(words)[:200]}")


def version() -> str:
    number = libraries.cudnn().cudnnGetVersion()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


class Handle:
    """cuDNN on the current device and one stream, for one thread at a time."""

    def __init__(self, stream: Stream) -> None:
        created = ctypes.c_void_p()
        call("cudnnCreate", ctypes.byref(created))
        self.pointer = created.value
        self._stream = stream
        release_with(self, libraries.cudnn().cudnnDestroy, self.pointer)
        call("cudnnSetStream", self.pointer, stream.handle)


class Descriptor:
    """Finalised with the attributes given; with none it is left blank, for cuDNN to fill."""

    def __init__(self, kind: Kind, **attributes: Any) -> None:
        created = ctypes.c_void_p()
        call("cudnnBackendCreateDescriptor", kind, ctypes.byref(created))
        self.pointer = created.value
        release_with(self, libraries.cudnn().cudnnBackendDestroyDescriptor, self.pointer)
        self._needs: list[object] = [attributes]  # cuDNN may keep pointers into them
        for name, given in attributes.items():
            values = given if isinstance(given, list | tuple) else [given]
            array = self._array(name, values)
            call("cudnnBackendSetAttribute", self.pointer, *ATTRIBUTES[name], len(array), array)
        if attributes:
            call("cudnnBackendFinalize", self.pointer)

    @staticmethod
    def _array(name: str, values: Sequence[Any]) -> Any:
        raw = [value.pointer if isinstance(value, Descriptor | Handle) else value for value in values]
        return (_C_TYPES[ATTRIBUTES[name][1]] * len(raw))(*raw)

    def _read(self, name: str, array: Any) -> int:
        count = ctypes.c_int64()
        room = 0 if array is None else len(array)
        call("cudnnBackendGetAttribute", self.pointer, *ATTRIBUTES[name], room, ctypes.byref(count), array)
        return count.value

    def count(self, name: str) -> int:
        return self._read(name, None)

    def integers(self, name: str, at_most: int = 1) -> list[int]:
        array = self._array(name, [0] * at_most)
        return list(array[: self._read(name, array)])

    def children(self, name: str, kind: Kind, at_most: int = 1) -> list["Descriptor"]:
        blanks = [Descriptor(kind) for _ in range(at_most)]
        for blank in blanks:
            blank._needs.append(self)
        return blanks[: self._read(name, self._array(name, blanks))] if blanks else []
