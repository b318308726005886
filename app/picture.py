"""Pixels, wherever they live. Code that holds a Picture asks for the form it needs, and never where they are."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np

from ..gpu.arrays import is_on_device
from ..gpu.transfer import Image


class TextureSlot(Protocol):
    """A GL texture for a picture that has none. Each method returns its id."""

    def fill(self, pixels: Image) -> int: ...

    def fill_from_device(self, pixels: Any) -> int: ...


class Picture(ABC):
    """(height, width) or (height, width, channels), top row first. Nobody writes to it."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def array(self) -> Image:
        """On the host."""

    def data(self) -> Any:
        """As the denoiser takes it: CUDA memory if that is where the pixels are, otherwise an array."""
        return self.array()

    def texture(self, slot: TextureSlot) -> int:
        return slot.fill(self.array())

    def region(self, rows: slice, columns: slice) -> Image:
        """On the host, without fetching the rest. The slices lie inside the picture."""
        return self.array()[rows, columns]

    def pixel(self, column: int, row: int) -> tuple[float, ...]:
        return tuple(self.region(slice(row, row + 1), slice(column, column + 1)).ravel().tolist())

    def detached(self) -> "Picture":
        """The same pixels, free of GL, for another thread to use."""
        return self

    @property
    def width(self) -> int:
        return self.shape[1]

    @property
    def height(self) -> int:
        return self.shape[0]


class _ArrayPicture(Picture):
    def __init__(self, pixels: Image) -> None:
        self._pixels = pixels

    @property
    def shape(self) -> tuple[int, ...]:
        return self._pixels.shape

    def array(self) -> Image:
        return self._pixels


class _DevicePicture(Picture):
    def __init__(self, pixels: Any) -> None:
        self._pixels = pixels  # a CuPy array

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._pixels.shape)

    def array(self) -> Image:
        return np.asarray(self._pixels.get(), np.float32)

    def data(self) -> Any:
        return self._pixels

    def texture(self, slot: TextureSlot) -> int:
        return slot.fill_from_device(self._pixels)

    def region(self, rows: slice, columns: slice) -> Image:
        return np.asarray(self._pixels[rows, columns].get(), np.float32)


def picture_of(pixels: Any) -> Picture:
    """Wraps a NumPy or CuPy array, without a copy."""
    return _DevicePicture(pixels) if is_on_device(pixels) else _ArrayPicture(pixels)


def pictures(**arrays: Any) -> dict[str, Picture]:
    """A frame's buffers, from arrays by name. None is left out."""
    return {name: picture_of(pixels) for name, pixels in arrays.items() if pixels is not None}
