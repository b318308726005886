"""The user's choices of how to denoise, and how that is going."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Denoising:
    backend: str = "auto"
    quality: str | None = None
    prefilter: bool = False
    temporal: bool | None = None  # None: on for a live source that supplies motion

    # Written by the viewer.
    is_busy: bool = False  # the picture shown is about to be replaced by one with other settings
    route: str = ""  # how the tracer's frames reach the denoiser
    gpu_hint: str | None = None

    _is_prefilter_implied: bool = False

    def choose_quality(self, quality: str | None) -> None:
        """`high` has a network of its own only for clean guides, so choosing it turns the prefilter on."""
        if quality == "high" and not self.prefilter:
            self.prefilter = self._is_prefilter_implied = True
        elif quality != "high" and self._is_prefilter_implied:
            self.prefilter = self._is_prefilter_implied = False
        self.quality = quality


@dataclass
class Playback:
    cached: Collection[Path] = ()  # the frames that play without the denoiser
    exporting_to: Path | None = None
