"""The GPU's memory for one stream's temporal blend. It outlasts cuts and changes of size, and only grows."""

import weakref
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from .runtime.api import Arena, Event
from .runtime.arrays import DeviceImage, new_array


class BlendMemory:
    """All of it needs the engine's GPU as the current device."""

    def __init__(self) -> None:
        self.planes, self._staging = Arena(), Arena()
        self._maps: list[tuple[Any, weakref.ref[Any]]] = []  # each flat array, and the view of it that was handed out

    @cached_property
    def events(self) -> tuple[Event, Event]:
        return Event(), Event()

    def staged(self, arrays: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
        """Room for a packed copy of each."""
        at = self._staging.reserve_parts({role: array.nbytes for role, array in arrays.items()})
        return {role: DeviceImage.packed(at[role], array.shape, array.dtype) for role, array in arrays.items()}

    def free_map(self, height: int, width: int) -> Any:
        """A float32 CuPy array that nobody else holds. The viewer still shows one frame's while the next is made."""
        held, free = [], []
        for flat, lent in self._maps:
            if lent() is not None:
                held.append((flat, lent))
            elif flat.size >= height * width:
                free.append((flat, lent))
        largest_px = max([height * width, *(flat.size for flat, _ in self._maps)])
        flat = free.pop()[0] if free else new_array((largest_px,))
        view = flat[: height * width].reshape(height, width)
        self._maps = [*held, *free, (flat, weakref.ref(view))]
        return view
