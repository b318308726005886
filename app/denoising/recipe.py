"""The user's choices of what is done to a frame."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    kind: str = "color"  # or "lightmap", "directional"
    prefilter: bool = False
    clean_guides: bool = False
    alpha: bool = False
    layers: tuple[str, ...] = ()
    lock_exposure: bool = False
    exposure_scale: float | None = None
