"""What this machine has of CUDA, for `grainless doctor`."""

from collections.abc import Callable

from .runtime import cudnn, libraries
from .runtime.api import call, find_device


def _driver() -> str | None:
    version = call("cudaDriverGetVersion")
    return f"CUDA {version // 1000}.{version % 1000 // 10}" if version else None


def _device() -> str:
    device = find_device(None)
    return f"{device.name} (sm_{device.architecture})"


def _answer(question: Callable[[], str | None]) -> str | None:
    try:
        return question()
    except Exception:  # a broken install can raise anything; starting the engine gives the reason
        return None


def describe() -> dict[str, str | None]:
    """The versions of `driver`, `cupy` and `cudnn`, and the GPU as `card`; None for a missing one. Never raises."""
    return {
        "driver": _answer(_driver),
        "cupy": _answer(lambda: str(libraries.cupy().__version__)),
        "cudnn": _answer(cudnn.version),
        "card": _answer(_device),
    }
