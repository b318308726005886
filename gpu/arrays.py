"""Checks the arrays that a caller hands to the denoiser."""

from typing import Any

import numpy as np


def is_on_card(array: Any) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def shape_of(array: Any) -> tuple[int, ...]:
    return tuple(array.__cuda_array_interface__["shape"] if is_on_card(array) else array.shape)


def _dtype_of(name: str, array: Any) -> Any:
    if is_on_card(array):
        return np.dtype(array.__cuda_array_interface__["typestr"])
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} must be a NumPy or CUDA array, not {type(array).__name__}")
    return array.dtype


def _check_beside(name: str, array: Any, image: Any, shapes_match: bool) -> None:
    if is_on_card(array) != is_on_card(image):
        raise TypeError(f"{name} and image must both be NumPy arrays, or both be CUDA arrays")
    if not shapes_match:
        raise ValueError(f"{name} has shape {shape_of(array)}, but image has {shape_of(image)}")


def checked_input(name: str, array: Any, image: Any) -> Any:
    """The array as an engine takes it: (H, W, 3), float16 or float32. One channel on the host is repeated."""
    dtype, shape = _dtype_of(name, array), shape_of(array)
    is_native = dtype in (np.float16, np.float32)
    if not is_native and (dtype.kind != "f" or is_on_card(array)):
        advice = "; divide whole numbers by their largest value first" if dtype.kind in "iu" else ""
        raise TypeError(f"{name} must be float32 or float16, not {dtype}{advice}")
    allowed_channels = [(3,)] if is_on_card(array) else [(3,), (1,), ()]
    if len(shape) < 2 or shape[2:] not in allowed_channels or 0 in shape:
        advice = f"; pass {name}[..., :3]" if shape[2:] == (4,) else ""
        raise ValueError(f"{name} must have shape (height, width, 3) and at least one pixel, not {shape}{advice}")
    _check_beside(name, array, image, shape[:2] == shape_of(image)[:2])
    if is_on_card(array):
        return array
    if not is_native or not array.flags.aligned:
        with np.errstate(over="ignore"):
            array = array.astype(np.float32)
    return np.broadcast_to(np.atleast_3d(np.asarray(array)), (*shape[:2], 3))


def check_output(out: Any, image: Any) -> None:
    dtype = _dtype_of("out", out)
    if dtype not in (np.float16, np.float32):
        raise TypeError(f"out must be float32 or float16, not {dtype}")
    _check_beside("out", out, image, shape_of(out) == shape_of(image))
    if out.__cuda_array_interface__["data"][1] if is_on_card(out) else not out.flags.writeable:
        raise ValueError("out is read-only")
