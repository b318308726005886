"""All that the denoiser, the viewer and the benchmark ask of a device."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ..weights.errors import GrainlessError
from .best.combiner import Candidates, Guides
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


Denoise = Callable[[Job], Any]


class HistoryBuffer(Protocol):
    """The blended past of one stream of frames, on an engine's device. Between clears, all frames are of one form."""

    rejected: Any  # (H, W): how far each pixel of the last frame distrusted the past, from 0 to 1
    blend_ms: float | None

    def clear(self) -> None: ...

    def run(self, denoise: Denoise, job: Job, motion: Any, most_frames: float) -> Any:
        """Denoises the job into a buffer of its own, and gives the blend as `Engine.run` gives a result."""


class BestSteps(Protocol):
    """The work between the networks of `best`, on an engine's device. Its images last until the call ends."""

    @property
    def total_ms(self) -> float | None:
        """Of the newest call that has finished."""

    def call(self, job: Job) -> AbstractContextManager[Job]:
        """Gives the job with its images on the device."""

    def new_image(self) -> Any: ...

    def mirrored(self, image: Any) -> Any: ...

    def cleaned(self, job: Job) -> Any:
        """The job's image, repaired, clamped and, if it is HDR colour, without fireflies."""

    def features(self, candidates: Candidates, guides: Guides, is_srgb: bool) -> list[Any]:
        """As the three images that an engine takes."""

    def finish(self, candidates: Candidates, shares: Any, job: Job) -> Any:
        """The call's result: the mix, or with no shares the main candidate. It is grey if the cleaned image was."""

    def close(self) -> None: ...


class Peaks(NamedTuple):
    multiply_adds_per_s: float
    bytes_per_s: float  # read plus written


class Engine(Protocol):
    """Its constructor raises EngineUnavailableError if it cannot run."""

    backend: str
    device_name: str
    takes_device_arrays: bool
    max_tile_px: int
    notices: list[str]  # one-line remarks; the list only grows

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

    def layer_kernels(self) -> dict[str, str]:
        """Whose kernel ran each layer of the last call, where there is a choice."""

    def new_history(self) -> HistoryBuffer: ...

    def new_best_steps(self) -> BestSteps: ...

    def restore_detail(self, clean: Any, mean: Any, variance: Any, frames: int, stream: Any) -> None:
        """convergence.py's, on arrays such as `run` takes. `clean` is float32, and it and the mean are finite."""

    @property
    def is_tuning(self) -> bool:
        """The last call was not at the speed that later ones will have."""

    def finish_trials(self) -> None:
        """Waits until the last call's model and size run as they will from the first frame of a later process."""
        return None

    def finish_tuning(self) -> None:
        """Tunes for the last call's model and size, and waits for it: for a benchmark, which wants the final speed."""
        return None

    def report(self) -> dict[str, Any]:
        """What it chose for the last call's model and size, as plain data."""

    def measure_peaks(self) -> Peaks | None:
        """The device's fastest rates, for the benchmark's floor. None where the engine's work cannot be counted."""

    def close(self) -> None: ...
