"""One call's arrays: where each lies, how it is laid out, and the streams that their owners work on."""

from typing import Any

import numpy as np

from ...engine import Job
from . import libraries
from .api import OutOfMemoryError
from .arrays import caller_stream, check_card


def new_array(shape: tuple[int, ...]) -> Any:
    """Of float32, from CuPy's pool, for use on the current stream."""
    try:
        return libraries.cupy().empty(shape, np.float32)
    except MemoryError as error:
        raise OutOfMemoryError(libraries.first_line(error)) from None


class CallArrays:
    """Every frame pays for this, so each array's interface, which CuPy builds anew on each access, is read once."""

    def __init__(self, job: Job, card: int) -> None:
        self.on_host = isinstance(job.image, np.ndarray)
        self.by_role, self.addresses = {}, {}
        self.streams = set() if self.on_host else {caller_stream(job.stream)}
        self.layouts = []  # all that the kernels' arguments depend on, but for the addresses
        self.shape: tuple[int, ...] = job.image.shape if self.on_host else ()
        for role, array in (("image", job.image), ("albedo", job.albedo), ("normal", job.normal), ("out", job.out)):
            if array is None:
                if role != "out":
                    continue
                array = np.empty(self.shape, np.float32) if self.on_host else new_array(self.shape)
            self.by_role[role] = array
            if self.on_host:
                continue
            interface = array.__cuda_array_interface__
            self.addresses[role] = address = interface["data"][0]
            self.shape, strides = tuple(interface["shape"]), interface.get("strides")
            self.layouts.append((role, interface["typestr"], strides and tuple(strides), address % 16))
            if stream := interface.get("stream"):
                self.streams.add(stream)
        check_card(self.addresses.values(), card)
        self.result: Any = self.by_role["out"]
