"""What the denoiser asks of a device."""

from dataclasses import dataclass
from typing import Any, Protocol

from ..weights.errors import GrainlessError
from .network import Network
from .progress import Report
from .transfer import Encoding, Image


class EngineUnavailableError(GrainlessError):
    """The backend cannot run on this machine; the message says why."""


@dataclass(frozen=True)
class Job:
    """One checked call. The arrays are (H, W, 3), float16 or float32, with any strides.

    They are all NumPy, or all have `__cuda_array_interface__`; only an engine with `takes_device_arrays` gets those.
    A guide is None when absent: if the network has channels for it, they are zeros.
    """

    network: Network
    encoding: Encoding
    image: Any
    albedo: Any = None
    normal: Any = None
    input_scale: float | None = None  # None: measured if the encoding says so, else 1
    repair: bool = False  # as in repair.py, before the exposure is measured
    out: Any = None  # may be one of the inputs
    stream: Any = None
    half_sums: bool = False  # the quality allows a convolution to add up in float16
    report: Report | None = None  # to be called now and then, on the caller's thread, with a fraction under 1
    is_main: bool = True  # false for the other passes of `best`, which leave the engine's times as they are
    held_bytes: int = 0  # of the images that `best` keeps between its passes; the CPU engine leaves room for them


class Engine(Protocol):
    """Constructed as `Engine(device: int | None)`, which raises EngineUnavailableError if it cannot run."""

    backend: str
    device_name: str
    takes_device_arrays: bool
    max_tile_px: int

    def run(self, job: Job) -> Any:
        """The denoised image: `job.out`, or a new float32 array of the inputs' kind."""

    def feature_maps(self, job: Job, layer: str) -> Image:
        """A layer's (h, w, channels) output, after its pooling, on the host. A tiled image gives its first tile's."""

    def timings(self, wait: bool) -> dict[str, float] | None:
        """Milliseconds by layer for the last call, or {} where they cannot be had.

        Without `wait`, those of the newest call that has finished, or None if there is none. An engine may then time
        only the calls that follow a reading.
        """

    def total_ms(self) -> float | None:
        """The whole of the newest call that has finished, exposure, input and output included."""

    def close(self) -> None: ...
