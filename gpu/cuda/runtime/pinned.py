"""Moves NumPy images to and from the GPU through page-locked memory, which the GPU reads and writes directly."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import libraries
from .api import CudaError, Event, Stream, call, release_with

SLOT_BYTES = 4 << 20


class _Slot:
    def __init__(self) -> None:
        cudart = libraries.cudart()
        self.address = int(call("cudaHostAlloc", SLOT_BYTES, cudart.cudaHostAllocDefault))
        release_with(self, cudart.cudaFreeHost, self.address)
        self.copied = Event(timed=False)
        self._bytes = np.ctypeslib.as_array((ctypes.c_uint8 * SLOT_BYTES).from_address(self.address))

    def when_free(self, band: NDArray[Any]) -> NDArray[Any]:
        """Its memory as a packed array like the band, once the GPU has finished with it."""
        self.copied.wait()
        return self._bytes[: band.nbytes].view(band.dtype).reshape(band.shape)


class PinnedCopier:
    """Bands of rows take turns in two slots, so the host packs one while the GPU moves the other."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        try:
            self._slots = [_Slot(), _Slot()]
        except CudaError:  # the system limits page-locked memory, and pageable copies are only slower
            self._slots = []

    def _serves(self, image: NDArray[Any]) -> bool:
        return bool(self._slots) and image[0].nbytes <= SLOT_BYTES

    def _bands(self, address: int, image: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any], _Slot]]:
        row_bytes = math.prod(image.shape[1:]) * image.itemsize
        rows = SLOT_BYTES // row_bytes
        for top in range(0, len(image), rows):
            self._slots.reverse()
            yield address + top * row_bytes, image[top : top + rows], self._slots[0]

    def upload(self, address: int, image: NDArray[Any]) -> None:
        """The image may have any strides, and may be changed as soon as this returns."""
        if not self._serves(image):
            self._stream.upload(address, image)
            return
        for target, band, slot in self._bands(address, image):
            np.copyto(slot.when_free(band), band)
            self._stream.copy(target, slot.address, band.nbytes, "HostToDevice")
            self._stream.record(slot.copied)

    def download(self, address: int, image: NDArray[Any]) -> None:
        if not self._serves(image):
            packed = np.empty(image.shape, image.dtype)
            self._stream.download(address, packed)
            image[...] = packed
            return
        arriving: list[tuple[NDArray[Any], _Slot]] = []
        for source, band, slot in self._bands(address, image):
            self._stream.copy(slot.address, source, band.nbytes, "DeviceToHost")
            self._stream.record(slot.copied)
            for earlier, holder in arriving:
                np.copyto(earlier, holder.when_free(earlier))
            arriving = [(band, slot)]
        for earlier, holder in arriving:
            np.copyto(earlier, holder.when_free(earlier))
