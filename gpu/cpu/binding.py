"""The C kernel's structures and entry points. native/kernel.h explains the fields."""

import ctypes
import functools
import itertools
import sys
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_double, c_float, c_int, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

from ..engine import EngineUnavailableError

# setup.py builds it. It knows nothing of Python, so one build serves every version.
LIBRARY = Path(__file__).with_name("libkernel" + {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so"))

GROUP_TILES = 12
POSITIONS = 36
COUNTER_INTS = 16
OP_ENCODE, OP_CONVOLVE, OP_NARROW, OP_DECODE = range(4)


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Picture(Structure):
    _fields_ = (("data", c_void_p), *_fields(c_int64, "row_stride pixel_stride channel_stride"), ("is_half", c_int32))

    @classmethod
    def of(cls, array: Any) -> "Picture":
        return cls() if array is None else cls(array.ctypes.data, *array.strides, array.dtype.itemsize == 2)


class Frame(Structure):
    _fields_ = (
        *_fields(Picture, "image albedo normal out"),
        *_fields(c_int32, "height width curve is_signed linearise"),
        *_fields(c_float, "scale ceiling"),
        ("repair_above", c_double),
        *_fields(c_int32, "top bottom left right keep_top keep_bottom keep_left keep_right"),
    )


class Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("row_floats", c_int64),
        *_fields(c_int32, "rows height width channels pixel_floats"),
    )


class Operation(Structure):
    _fields_ = (
        *_fields(c_int32, "kind pool height width item_size strips"),
        *_fields(Tensor, "source skip target"),
        *_fields(c_void_p, "weights bias"),
    )


class Run(Structure):
    _fields_ = (
        ("frame", POINTER(Frame)),
        ("operations", POINTER(Operation)),
        *_fields(c_void_p, "steps step_end_s taken_items"),
        *_fields(c_int32, "step_count thread_count is_cancelled"),
        ("gap", c_int32 * COUNTER_INTS),
        ("done_items", c_int32),
    )


class Survey(Structure):
    _fields_ = (*_fields(c_int64, "exponent_sum lit_count"), ("largest", c_float))


class Blend(Structure):
    _fields_ = (
        *_fields(Picture, "noisy denoised albedo normal motion"),
        *_fields(c_void_p, "now other so_far target out rejected light"),
        ("plane_floats", c_int64),
        *_fields(c_int32, "height width"),
        *_fields(c_float, "most_frames guide_gain change_gain gentle_distrust steep_distrust"),
    )


class Convergence(Structure):
    _fields_ = (
        *_fields(Picture, "clean mean variance"),
        *_fields(c_void_p, "power_weights share_weights"),
        *_fields(c_int32, "height width power_reach share_reach"),
        *_fields(c_float, "dark caution most_kept least_power faint_power"),
    )


class Kernels(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("lanes", c_int32),
        ("run_item", c_void_p),
        ("survey", CFUNCTYPE(None, POINTER(Frame), c_int, c_int, c_void_p, POINTER(Survey))),
        *_fields(CFUNCTYPE(None, POINTER(Frame), c_void_p, c_int64, c_int64), "encode_planes decode_planes"),
        ("multiply_add", CFUNCTYPE(c_double, c_int64, POINTER(c_float))),
        *_fields(
            CFUNCTYPE(None, POINTER(Blend), c_int, c_int, c_void_p), "prepare_rows sum_light_rows blend_rows chain_rows"
        ),
        ("restore_detail", CFUNCTYPE(None, POINTER(Convergence), c_void_p)),
    )


@functools.cache
def library() -> ctypes.CDLL:
    if not LIBRARY.is_file():
        raise EngineUnavailableError("the C kernel was not built (install GCC or Clang, then install grainless again)")
    try:
        loaded = ctypes.CDLL(str(LIBRARY))
    except OSError as error:
        raise EngineUnavailableError(f"the C kernel does not load: {error}") from None
    loaded.grainless_kernels.restype = POINTER(Kernels)
    loaded.grainless_now_s.restype = c_double
    loaded.grainless_work.argtypes = (POINTER(Kernels), POINTER(Run), c_int, c_void_p, c_int, c_int, c_double)
    return loaded


def instruction_sets() -> dict[str, Kernels]:
    """The builds of the kernel that this CPU can run, fastest first."""
    pointers = itertools.takewhile(bool, map(library().grainless_kernels, itertools.count()))
    return {pointer.contents.name.decode(): pointer.contents for pointer in pointers}
