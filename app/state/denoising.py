"""The user's choices of how to denoise, and how that is going."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

AUTO = "auto"


@dataclass
class WeightsOffer:
    """Intel's weights are missing, and the window offers ways to get them."""

    is_searching: bool = False
    blender: str | None = None  # the name of the one that was found
    work: str = ""  # what is under way
    problem: str = ""  # with the last try


@dataclass
class Denoising:
    backend: str = "auto"
    quality: str | None = None
    prefilter: bool = False  # the user's own wish: `high` and `best` do it anyway
    temporal: bool | None = None  # None: on for a live source that supplies motion

    # Written by the viewer.
    is_busy: bool = False  # the picture shown is about to be replaced by one with other settings
    route: str = ""  # how the tracer's frames reach the denoiser
    gpu_hint: str | None = None
    offer: WeightsOffer | None = None


@dataclass
class Playback:
    cached: Collection[Path] = ()  # the frames that play without the denoiser
    exporting_to: Path | None = None
