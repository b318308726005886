"""Our own kernels: their text, the layout of their arguments, and their launch through CuPy."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import repair, transfer
from . import libraries
from .runtime import CudaError, Stream
from .steps import HALF_MAX

BLOCK_THREADS = 256
SURVEY_THREADS = 64
EXPOSE_THREADS = 512
COMPILE_OPTIONS = ("--std=c++17",)

_FOLDER = Path(__file__).parent / "kernels"
_FILES = ("common.cuh", "curves.cuh", "repair.cuh", "exposure.cu", "images.cu", "tensors.cu")


def _struct(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


_POINTER, _LONG, _INT, _FLOAT = np.uint64, np.int64, np.int32, np.float32
_IMAGE = _struct(data=_POINTER, row_bytes=_LONG, pixel_bytes=_LONG, channel_bytes=_LONG, is_half=_INT, is_float4=_INT)
_ENCODING = _struct(curve=_INT, hdr=_INT, is_signed=_INT, linearise=_INT)
_FRAME = _struct(image=_IMAGE, height=_INT, width=_INT, encoding=_ENCODING, repair=_INT)
_REGION = _struct(top=_INT, left=_INT, height=_INT, width=_INT)
_TENSOR = _struct(data=_POINTER, height=_INT, width=_INT, vectors_per_px=_INT)
_REPETITION = _struct(large=_TENSOR, small=_TENSOR, period_rows=_INT, period_columns=_INT)

ARGUMENTS = {
    "survey": _struct(frame=_FRAME, bins=_POINTER),
    "expose": _struct(frame=_FRAME, bins=_POINTER, measures=_POINTER, given_scale=_FLOAT),
    "encode": _struct(
        frame=_FRAME,
        albedo=_IMAGE,
        normal=_IMAGE,
        measures=_POINTER,
        given_scale=_FLOAT,
        tile=_REGION,
        tensor=_POINTER,
        vectors_per_px=_INT,
    ),
    "decode": _struct(
        tensor=_POINTER,
        encoding=_ENCODING,
        measures=_POINTER,
        given_scale=_FLOAT,
        tile=_REGION,
        kept=_REGION,
        out=_IMAGE,
    ),
    "copy_image": _struct(source=_IMAGE, target=_IMAGE, height=_INT, width=_INT),
    "pool": _struct(source=_TENSOR, target=_TENSOR),
    "join": _struct(source=_TENSOR, skip=_TENSOR, target=_TENSOR),
    "repeat": _struct(repetition=_REPETITION),
    "compare": _struct(repetition=_REPETITION, tolerance=_FLOAT, differs=_POINTER),
}


@cache
def source_text() -> str:
    """The kernels, after the constants that they share with the NumPy code."""
    shared = ("PU_", "LOG_RANGE", "FLOAT_MAX", "DARKEST", "EXPOSURE_KEY")
    floats = {name: value for name, value in vars(transfer).items() if name.startswith(shared)}
    floats |= {f"LUMINANCE_{channel}": weight for channel, weight in zip("RGB", transfer.LUMINANCE, strict=True)}
    floats |= {
        "HALF_MAX": HALF_MAX,
        "FLOAT_TINY": np.finfo(np.float32).tiny,
        "OUTLIER_RATIO": repair.OUTLIER_RATIO,
        "BIN_AREA_PX": transfer.EXPOSURE_BIN_PX**2,
    }
    integers = {f"CURVE_{curve.name}": curve.value for curve in transfer.Curve} | {
        "EXPOSURE_BIN_PX": transfer.EXPOSURE_BIN_PX,
        "SURVEY_THREADS": SURVEY_THREADS,
        "EXPOSE_THREADS": EXPOSE_THREADS,
    }
    lines = [f"#define {name} ({float(value)!r}f)" for name, value in floats.items()]
    lines += [f"#define {name} {value}" for name, value in integers.items()]
    return "\n".join([*lines, *((_FOLDER / name).read_text(encoding="utf-8") for name in _FILES)])


class Kernels:
    """Compiled for the current device; CuPy keeps the result on disk."""

    def __init__(self) -> None:
        try:
            module = libraries.cupy().RawModule(code=source_text(), options=COMPILE_OPTIONS)
            self._functions = {name: module.get_function(name) for name in ARGUMENTS}
        except Exception as error:  # CuPy's errors here share no narrower base
            raise CudaError(f"CuPy cannot compile the kernels: {libraries.first_line(error)}") from None

    def launch(self, stream: Stream, name: str, threads: int, block: int = BLOCK_THREADS, **arguments: Any) -> None:
        """A nested struct is given as a tuple."""
        layout = ARGUMENTS[name]
        # CuPy passes a NumPy array of one element by value.
        packed = np.array([tuple(arguments[field] for field in layout.names or ())], layout)
        try:
            with stream.cupy_stream:
                self._functions[name]((-(-threads // block),), (block,), (packed,))
        except RuntimeError as error:  # the base of CuPy's driver and runtime errors
            raise CudaError(f"the {name} kernel failed: {libraries.first_line(error)}") from None
