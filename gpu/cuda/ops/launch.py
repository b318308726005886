"""Our own kernels: their text, the layout of their arguments, and their launch through CuPy."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import repair, transfer
from ..runtime import libraries
from ..runtime.api import CudaError, Stream
from .steps import HALF_MAX, VECTOR_CHANNELS, Tensor

BLOCK_THREADS = 256
SURVEY_THREADS = 64
EXPOSE_THREADS = 512
COMPILE_OPTIONS = ("--std=c++17",)

_FOLDER = Path(__file__).parents[1] / "kernels"
_FILES = ("curves.cuh", "repair.cuh", "exposure.cu", "images.cu", "tensors.cu")


def struct(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


_POINTER, _LONG, _INT, _FLOAT = np.uint64, np.int64, np.int32, np.float32
IMAGE = struct(data=_POINTER, row_bytes=_LONG, pixel_bytes=_LONG, channel_bytes=_LONG, is_half=_INT, is_float4=_INT)
_ENCODING = struct(curve=_INT, hdr=_INT, is_signed=_INT, linearise=_INT)
FRAME = struct(image=IMAGE, height=_INT, width=_INT, encoding=_ENCODING, repair=_INT)
_REGION = struct(top=_INT, left=_INT, height=_INT, width=_INT)
_TENSOR = struct(data=_POINTER, height=_INT, width=_INT, vectors_per_px=_INT)
_REPETITION = struct(large=_TENSOR, small=_TENSOR, period_rows=_INT, period_columns=_INT)

ARGUMENTS = {
    "survey": struct(frame=FRAME, bins=_POINTER),
    "expose": struct(frame=FRAME, bins=_POINTER, measures=_POINTER, given_scale=_FLOAT),
    "encode": struct(
        frame=FRAME,
        albedo=IMAGE,
        normal=IMAGE,
        measures=_POINTER,
        given_scale=_FLOAT,
        tile=_REGION,
        tensor=_POINTER,
        vectors_per_px=_INT,
    ),
    "decode": struct(
        tensor=_POINTER,
        encoding=_ENCODING,
        measures=_POINTER,
        given_scale=_FLOAT,
        tile=_REGION,
        kept=_REGION,
        out=IMAGE,
    ),
    "copy_image": struct(source=IMAGE, target=IMAGE, height=_INT, width=_INT),
    "pool": struct(source=_TENSOR, target=_TENSOR),
    "join": struct(source=_TENSOR, skip=_TENSOR, target=_TENSOR),
    "repeat": struct(repetition=_REPETITION),
    "compare": struct(repetition=_REPETITION, tolerance=_FLOAT, differs=_POINTER),
}
# Of kernels/layer.cu, which mma_conv.py launches.
LAYER_ARGUMENTS = struct(
    coarse=_TENSOR, fine=_TENSOR, out=_TENSOR, filters=_POINTER, bias=_POINTER, pools=_INT, keeps_filters=_INT
)


def tensor_argument(tensor: Tensor, address: int) -> tuple[int, int, int, int]:
    return address, tensor.height, tensor.width, tensor.channels // VECTOR_CHANNELS


def constants() -> dict[str, float]:
    """Those that the kernels share with the NumPy code."""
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
    return {name: float(value) for name, value in floats.items()} | integers


@cache
def source_text() -> str:
    return kernel_text(constants(), _FILES)


def kernel_text(constants: Mapping[str, float], files: Iterable[str]) -> str:
    lines = [f"#define {name} ({value!r}{'f' * isinstance(value, float)})" for name, value in constants.items()]
    return "\n".join([*lines, *((_FOLDER / name).read_text(encoding="utf-8") for name in ("common.cuh", *files))])


class Launch(NamedTuple):
    name: str
    function: Any
    grid: tuple[int]
    block: tuple[int]
    # CuPy passes a NumPy array of one element by value. It has no fields, or each launch would describe them in Python.
    arguments: tuple[NDArray[np.void]]
    layout: np.dtype[np.void]

    def slot(self, field: str) -> memoryview:
        """The address that the field starts with, to be changed between launches."""
        assert self.layout.fields is not None
        return self.arguments[0].view(np.uint8).data[self.layout.fields[field][1] :][:8].cast("Q")


def enqueue_all(stream: Stream, launches: Iterable[Launch]) -> None:
    enqueue_on(stream.cupy_stream, launches)


def enqueue_on(cupy_stream: Any, launches: Iterable[Launch]) -> None:
    with cupy_stream:
        for name, function, grid, block, arguments, _ in launches:
            try:
                function(grid, block, arguments)
            except RuntimeError as error:  # the base of CuPy's driver and runtime errors
                raise CudaError(f"the {name} kernel failed: {libraries.first_line(error)}") from None


class Kernels:
    """Compiled for the current device; CuPy keeps the result on disk. By default, those that every frame needs."""

    def __init__(self, text: str | None = None, layouts: Mapping[str, np.dtype[np.void]] = ARGUMENTS) -> None:
        self._layouts = layouts
        try:
            module = libraries.cupy().RawModule(code=text or source_text(), options=COMPILE_OPTIONS)
            self._functions = {name: module.get_function(name) for name in layouts}
        except Exception as error:  # CuPy's errors here share no narrower base
            raise CudaError(f"CuPy cannot compile the kernels: {libraries.first_line(error)}") from None

    def pack(self, name: str, threads: int, block: int = BLOCK_THREADS, **arguments: Any) -> Launch:
        """A nested struct is given as a tuple."""
        layout = self._layouts[name]
        packed = np.array([tuple(arguments[field] for field in layout.names or ())], layout)
        fieldless = packed.view(f"V{layout.itemsize}")
        return Launch(name, self._functions[name], (-(-threads // block),), (block,), (fieldless,), layout)

    def launch(self, stream: Stream, name: str, threads: int, block: int = BLOCK_THREADS, **arguments: Any) -> None:
        enqueue_all(stream, [self.pack(name, threads, block, **arguments)])
