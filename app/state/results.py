"""A frame on its way from a source to the screen, and the settings that denoise it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ...gpu.models import REALTIME
from ...gpu.network import Network
from ...weights.catalogue import CATALOGUE
from ..frame import Frame
from ..picture import Picture


@dataclass(frozen=True)
class DenoiserSettings:
    """All that opening a denoiser takes."""

    backend: str = "auto"
    quality: str | None = None
    weights: Path | None = None
    threads: int | None = None
    live: bool = False
    device: int | None = None
    generation: int = 0  # rises when the weights on disk are to be read again


@dataclass(frozen=True)
class Settings:
    """All that decides a denoised picture, besides its frame."""

    denoiser: DenoiserSettings
    prefilter: bool = False
    temporal: bool = False


@dataclass(frozen=True)
class ModelInfo:
    model: str
    quality: str
    backend: str
    device_name: str
    network: Network
    layer_kernels: dict[str, str]  # on CUDA, "own" or "cudnn" for each layer
    is_tuning: bool
    notices: tuple[str, ...]
    notes: tuple[str, ...]
    missing_models: tuple[str, ...]  # Intel's files for want of which a lesser quality ran
    missing_notice: str  # which says so on a terminal

    @property
    def title(self) -> str:
        """The quality, or the name of the user's own weights."""
        return self.quality.capitalize() if self.model in (REALTIME, *CATALOGUE) else self.model


class LateTime(Protocol):
    """A time that the GPU reports some frames after the work."""

    ms: float | None


@dataclass(frozen=True, eq=False)
class Arrival:
    """A frame as the viewer took it from its source."""

    frame: Frame
    at_s: float = 0.0
    source_ms: float | None = None
    source_on_gpu: LateTime | None = None
    lead_s: float = 0.0  # how long before `at_s` the source began it
    making_ms: float | None = None  # all that a program spent on it, from asking for its size to handing it over


@dataclass(frozen=True, eq=False)
class Result:
    """Both halves of the picture, so that they can never come from different frames."""

    arrival: Arrival
    settings: Settings | None = None  # None: it has not been denoised
    denoised: Picture | None = None
    info: ModelInfo | None = None  # None for a file that came already denoised
    started_s: float | None = None
    denoise_ms: float | None = None
    layer_ms: dict[str, float] = field(default_factory=dict)
    temporal_ms: float | None = None
    rejected: Picture | None = None  # (H, W): 1 where the past was not used
    is_replay: bool = False  # it comes from the flipbook, and its times were counted when it was first shown

    @property
    def frame(self) -> Frame:
        return self.arrival.frame

    @property
    def model(self) -> str | None:
        return self.info.model if self.info else self.frame.origin.denoised_with

    @property
    def is_temporal(self) -> bool:
        return self.info is not None and self.settings is not None and self.settings.temporal
