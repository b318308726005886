"""Times the whole call on a real render, in turns with OIDN on the same device."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ....gpu import Denoiser
from ....gpu.engine import Engine, Peaks
from ....gpu.transfer import Image, srgb_encode
from .oidn import NoPeerError, Peer
from .roofline import Floor, floor_of

# Arrays rather than an EXR, so that the benchmark runs where OpenImageIO is not installed.
RENDER = Path(__file__).resolve().parents[3] / "assets" / "room_crop.npz"
_GPU_WARM_UP_CALLS = 3
_CPU_REST_S = 0.05  # before each call of either side: OIDN's threads hold the cores for a while after it returns
_COMPARED_ROWS = 256  # at a time, to bound the memory of comparing huge images


@dataclass(frozen=True)
class Times:
    median_ms: float
    min_ms: float
    max_ms: float


@dataclass(frozen=True)
class Comparison:
    version: str
    quality: str
    times: Times
    ratio: float  # the median, over the rounds, of OIDN's time over ours
    max_relative_error: float  # |a - b| / (|b| + 0.01)
    psnr_db: float | None


@dataclass
class Case:
    quality: str
    model: str
    width: int
    height: int
    rounds: int
    times: Times
    layers_ms: dict[str, float]
    floor: Floor | None = None
    oidn: Comparison | None = None
    notes: list[str] = field(default_factory=list)
    cuda: dict[str, Any] | None = None


def render_of_size(width: int, height: int) -> list[Image]:
    """Colour, albedo and normal, repeated by mirroring: scaling would blur the noise."""
    with np.load(RENDER) as stored:
        crops = [stored[name].astype(np.float32)[:height, :width] for name in ("color", "albedo", "normal")]
    padding = (0, height - crops[0].shape[0]), (0, width - crops[0].shape[1]), (0, 0)
    return [np.pad(crop, padding, "symmetric") for crop in crops]


def _time_ms(call: Callable[[], object], rest_s: float) -> float:
    time.sleep(rest_s)
    started_s = time.perf_counter()
    call()
    return (time.perf_counter() - started_s) * 1000


def _summary(times_ms: list[float]) -> Times:
    return Times(float(np.median(times_ms)), min(times_ms), max(times_ms))


def difference(ours: Image, theirs: Image) -> tuple[float, float | None]:
    """The largest relative error, and the PSNR of the two as displayed (None if they are the same)."""
    largest, squares = 0.0, 0.0
    for top in range(0, len(ours), _COMPARED_ROWS):
        a, b = ours[top : top + _COMPARED_ROWS], theirs[top : top + _COMPARED_ROWS]
        largest = float(np.maximum(largest, (np.abs(a - b) / (np.abs(b) + 0.01)).max()))
        squares += float(np.square(srgb_encode(a.clip(0, 1)) - srgb_encode(b.clip(0, 1)), dtype=np.float64).sum())
    return largest, float(-10 * np.log10(squares / ours.size)) if squares else None


def _array_module(denoiser: Denoiser) -> Any:
    if denoiser.backend != "cuda":
        return np
    from ....gpu.cuda.runtime.libraries import cupy

    return cupy()


def _on_host(array: Any) -> Image:
    return np.asarray(array if isinstance(array, np.ndarray) else array.get())


def _tune(engine: Engine, call: Callable[[], None], rounds: int) -> float | None:
    """Gives the median time before tuning, which a single picture gets; None if an earlier run has tuned this size."""
    from ....gpu.cuda.engine import CALLS_BEFORE_TUNING

    engine.finish_trials()
    untuned_ms = None
    if not engine.report()["tuned"]:
        # Few enough that the tuner does not start by itself, and share the GPU with them.
        calls = _GPU_WARM_UP_CALLS + min(rounds, CALLS_BEFORE_TUNING // 2)
        untuned_ms = float(np.median([_time_ms(call, 0) for _ in range(calls)][_GPU_WARM_UP_CALLS:]))
    engine.finish_tuning()
    for _ in range(_GPU_WARM_UP_CALLS):
        call()
    return untuned_ms


def run_case(denoiser: Denoiser, size: tuple[int, int], rounds: int, peaks: Peaks | None) -> Case:
    """`high` runs with clean guides, the only mode in which it has a network of its own.

    `best` is set beside OIDN's best: `high`, with the time to prefilter the guides.
    """
    arrays = _array_module(denoiser)
    images = [arrays.asarray(image) for image in render_of_size(*size)]
    ours, theirs = arrays.zeros_like(images[0]), arrays.zeros_like(images[0])
    clean_aux = denoiser.quality == "high"
    layer_rounds: list[dict[str, float]] = []

    def call() -> None:
        denoiser(*images, clean_aux=clean_aux, out=ours)
        if denoiser.backend == "cuda":
            arrays.cuda.get_current_stream().synchronize()

    call()
    engine = denoiser.engine
    untuned_ms = _tune(engine, call, rounds) if denoiser.backend == "cuda" else None

    peer_quality = {"realtime": "fast", "best": "high"}.get(denoiser.quality, denoiser.quality)
    prefiltered = [arrays.zeros_like(guide) for guide in images[1:] if denoiser.quality == "best"]
    notes, peer = [], None
    try:
        peer = Peer(denoiser, peer_quality, images, theirs, clean_aux, prefiltered)
        peer()
    except NoPeerError as error:
        notes.append(f"no comparison: {error}")

    rest_s = _CPU_REST_S if denoiser.backend == "cpu" else 0
    our_ms, their_ms = [], []
    for _ in range(rounds):
        our_ms.append(_time_ms(call, rest_s))
        if denoiser.backend != "cuda":
            layer_rounds.append(denoiser.timings)
        if peer:
            their_ms.append(_time_ms(peer, rest_s))
    # On CUDA, timing the layers slows the call, so they get rounds of their own.
    while len(layer_rounds) < rounds:
        call()
        layer_rounds.append(denoiser.timings)

    network = denoiser.network
    assert network is not None
    layers_ms = {name: float(np.median([one[name] for one in layer_rounds])) for name in layer_rounds[0]}
    case = Case(denoiser.quality, network.name, *size, rounds, _summary(our_ms), layers_ms, notes=notes)
    if peaks:
        case.floor = floor_of(denoiser.backend, denoiser.networks, size, peaks)
    else:
        notes.append("ncnn gives no time for each layer and no count of its work, so only the total is shown")
    if peer:
        ratio = float(np.median(np.divide(their_ms, our_ms)))
        gap = difference(_on_host(ours), _on_host(theirs))
        case.oidn = Comparison(peer.version, peer_quality, _summary(their_ms), ratio, *gap)
    if denoiser.backend == "cuda":
        case.cuda = engine.report() | {"untuned_ms": untuned_ms}
    return case
