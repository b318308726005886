"""The user's choices of what is done to a frame."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    kind: str = "color"  # or "lightmap", "directional"
    prefilter: bool = False
    clean_guides: bool = False
    alpha: bool | None = None  # None: where it is noisy, and only for the best picture
    layers: tuple[str, ...] = ()
    lock_exposure: bool = False
    exposure_scale: float | None = None
    passes: bool = False
    temporal: bool = False  # a batch's: the viewer has a history instead
    motion: str | None = None
    keep_noisy: bool = False
    mix: float = 0.0  # the share of the noisy input in the result

    def __post_init__(self) -> None:
        if not 0 <= self.mix <= 1:
            raise ValueError(f"mix must be from 0 to 1, not {self.mix}")
