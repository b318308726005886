"""CUDA tensors whose own interface names no stream, as in PyTorch, JAX and Warp."""

import sys
from typing import Any

from . import libraries
from .arrays import caller_stream


class LentTensor:
    """A view that names a stream, after whose work so far the tensor is complete."""

    def __init__(self, tensor: Any) -> None:
        torch = sys.modules.get("torch")
        # The owner's next work has to wait for ours too, and DLPack has no way to ask for that.
        self.names_owners_stream = bool(torch and isinstance(tensor, torch.Tensor))
        if torch and self.names_owners_stream:
            self._memory, stream = tensor, caller_stream(torch.cuda.current_stream(tensor.device))
        else:
            # The owner puts its pending work before that of CuPy's current stream.
            self._memory, stream = libraries.cupy().from_dlpack(tensor), caller_stream()
        self.__cuda_array_interface__ = self._memory.__cuda_array_interface__ | {"version": 3, "stream": stream}


def wait_unless_ordered(arrays: list[Any]) -> None:
    """After a call: an owner whose stream is not known could read the result early, or reuse an input."""
    if any(isinstance(array, LentTensor) and not array.names_owners_stream for array in arrays):
        libraries.cupy().cuda.get_current_stream().synchronize()
