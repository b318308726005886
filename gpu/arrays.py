"""Takes in the arrays that a caller hands over, whichever library made them, and checks them."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from .cuda.runtime.lent import LentTensor

# DLPack's device types.
_IN_HOST_MEMORY = (1, 3)  # ordinary, and pinned by CUDA
_ON_CUDA = (2, 13)  # ordinary, and managed
_WRITES_DLPACK = "2.2.5"  # an older NumPy gives a read-only view of any tensor


def is_on_device(array: Any) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def shape_of(array: Any) -> tuple[int, ...]:
    return tuple(array.__cuda_array_interface__["shape"] if is_on_device(array) else array.shape)


def _is_bfloat16(value: Any) -> bool:
    return str(getattr(value, "dtype", "")).endswith("bfloat16")


def _view(value: Any) -> Any:
    """The value's own memory, or None if it offers none that NumPy or CUDA can reach."""
    if isinstance(value, np.ndarray):
        return value
    if getattr(value, "requires_grad", False) and hasattr(value, "detach"):
        value = value.detach()
    device = value.__dlpack_device__()[0] if hasattr(value, "__dlpack_device__") else None
    if device in _IN_HOST_MEMORY:
        return np.from_dlpack(value)
    if device in _ON_CUDA and "stream" not in getattr(value, "__cuda_array_interface__", {}):
        return LentTensor(value)
    if is_on_device(value):
        return value
    return np.asarray(value) if hasattr(value, "__array_interface__") or isinstance(value, memoryview) else None


def as_array(name: str, value: Any) -> Any:
    """A NumPy array, or an object with `__cuda_array_interface__`. Only bfloat16 is copied, to float32."""
    kind = type(value).__name__
    try:
        if _is_bfloat16(value):
            value = value.float() if hasattr(value, "float") else value.astype("float32")
        array = _view(value)
        if array is None and hasattr(value, "__array__"):
            array = np.asarray(value)
    except (AttributeError, BufferError, RuntimeError, TypeError) as error:
        raise TypeError(f"{name} is a {kind} that cannot be read as an array: {error}") from error
    if array is None:
        raise TypeError(f"{name} must be a NumPy or CUDA array, or a tensor that speaks DLPack, not {kind}")
    return array


def _dtype_of(array: Any) -> Any:
    return np.dtype(array.__cuda_array_interface__["typestr"]) if is_on_device(array) else array.dtype


def _check_beside(name: str, array: Any, image: Any, shapes_match: bool) -> None:
    if is_on_device(array) != is_on_device(image):
        raise TypeError(f"{name} and image must both be in host memory, or both be CUDA arrays")
    if not shapes_match:
        shape, wanted = shape_of(array), shape_of(image)
        advice = ": its height and width are swapped" if shape[:2] == wanted[1::-1] != wanted[:2] else ""
        raise ValueError(f"{name} has shape {shape}, but image has {wanted}{advice}")


def _shape_advice(name: str, shape: tuple[int, ...], channels: int) -> str:
    if len(shape) == 4:
        also = ", with the channels last" if shape[1] <= 4 < shape[3] else ""
        return f": it has a batch axis; pass one image at a time, such as {name}[0]{also}"
    if len(shape) == 3 and shape[0] <= 4 < shape[2]:
        return f": it has its channels first; pass {name}.transpose(1, 2, 0), or in PyTorch {name}.permute(1, 2, 0)"
    if len(shape) == 3 and shape[2] > channels:
        return f": it has {shape[2]} channels; pass {name}[..., :{channels}]"
    return f": it is flat; pass {name}.reshape(height, width, {channels})" if len(shape) == 1 else ""


def checked_input(name: str, array: Any, image: Any, channels: int = 3) -> Any:
    """What `as_array` gave, as an engine takes it: (H, W, channels), float16 or float32.

    On the host, a grey image is repeated to three channels.
    """
    dtype, shape = _dtype_of(array), shape_of(array)
    is_native = dtype in (np.float16, np.float32)
    if not is_native and (dtype.kind != "f" or is_on_device(array)):
        advice = "; divide whole numbers by their largest value first" if dtype.kind in "iu" and channels == 3 else ""
        raise TypeError(f"{name} must be float32 or float16, not {dtype}{advice}")
    if 0 in shape:
        raise ValueError(f"{name} is empty: it needs at least one pixel, but has shape {shape}")
    allowed_channels = [(3,), (1,), ()] if channels == 3 and not is_on_device(array) else [(channels,)]
    if len(shape) < 2 or shape[2:] not in allowed_channels:
        advice = _shape_advice(name, shape, channels)
        raise ValueError(f"{name} must have shape (height, width, {channels}), not {shape}{advice}")
    _check_beside(name, array, image, shape[:2] == shape_of(image)[:2])
    if is_on_device(array):
        return array
    if not is_native or not array.flags.aligned:
        with np.errstate(over="ignore"):
            array = array.astype(np.float32)
    return np.broadcast_to(np.atleast_3d(np.asarray(array)), (*shape[:2], channels))


def checked_output(out: Any, image: Any) -> Any:
    """A view of the caller's `out`: a copy would swallow the result."""
    if _is_bfloat16(out):
        raise TypeError("out must be float32 or float16, not bfloat16")
    view = _view(out)
    if view is None:
        raise TypeError(f"out must be a NumPy or CUDA array, or a tensor that speaks DLPack, not {type(out).__name__}")
    if _dtype_of(view) not in (np.float16, np.float32):
        raise TypeError(f"out must be float32 or float16, not {_dtype_of(view)}")
    _check_beside("out", view, image, shape_of(view) == shape_of(image))
    if view.__cuda_array_interface__["data"][1] if is_on_device(view) else not view.flags.writeable:
        old_numpy = view is not out and np.lib.NumpyVersion(np.__version__) < _WRITES_DLPACK
        raise ValueError("out is read-only" + f": a DLPack tensor needs NumPy {_WRITES_DLPACK} or later" * old_numpy)
    return view


def own_copy(array: Any) -> Any:
    """A new, packed float32 array, where the given one lives. It is complete on return, so that one may be reused."""
    if not is_on_device(array):
        with np.errstate(over="ignore"):
            return np.array(array, np.float32, order="C")
    from .cuda.runtime.libraries import cupy

    # CuPy first waits for the stream that the array names.
    copy = cupy().array(array, dtype=np.float32, order="C")
    cupy().cuda.get_current_stream().synchronize()
    return copy


def own_plane(name: str, array: Any, image: Any) -> Any:
    """`own_copy` of an (H, W) or (H, W, 1) array that goes with the image, as (H, W)."""
    if len(shape := shape_of(array)) < 2 or shape[2:] not in ((), (1,)):
        raise ValueError(f"{name} must have shape (height, width), not {shape}")
    checked_input(name, as_three_equal_channels(array), image)
    return own_copy(array).reshape(*shape[:2])


def as_three_equal_channels(array: Any) -> Any:
    """A CUDA array of one channel, in the form that `checked_input` takes. Any other array stays as it is."""
    if not is_on_device(array) or len(shape := shape_of(array)) < 2 or shape[2:] not in ((), (1,)):
        return array
    interface, item_bytes = array.__cuda_array_interface__, _dtype_of(array).itemsize
    strides = interface.get("strides") or (shape[1] * item_bytes, item_bytes)
    repeated = {"shape": (*shape[:2], 3), "strides": (*strides[:2], 0)}
    return SimpleNamespace(__cuda_array_interface__=interface | repeated, owner=array)


def host_copy(array: Any, stream: Any = None) -> Any:
    """Of a CUDA array, once the work on that stream is done."""
    from .cuda.runtime.api import call
    from .cuda.runtime.arrays import caller_stream

    call("cudaStreamSynchronize", caller_stream(stream))
    return own_copy(array).get()
