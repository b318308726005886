"""What the viewer is asked for at launch."""

from dataclasses import dataclass, field
from pathlib import Path

from ..images.options import ReadOptions
from ..state.view import Layout


@dataclass(frozen=True)
class ViewOptions:
    paths: tuple[Path, ...] = ()
    against: Path | None = None
    reference: Path | None = None
    listen: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    cache_gb: float | None = None

    scene: str | None = None
    sky: Path | None = None
    size: tuple[int, int] | None = None
    samples: int | None = None
    seed: int | None = None
    camera_path: str | None = None

    backend: str = "auto"
    quality: str | None = None
    weights: Path | None = None
    threads: int | None = None
    prefilter: bool = False
    temporal: bool | None = None

    window: tuple[int, int] | None = None
    headless: bool = False
    vsync: bool = True
    layout: Layout | None = None
    view: str | None = None
    ui_scale: float | None = None
    remembers: bool = False  # the user's settings, unless it is unattended

    frames: int | None = None
    screenshot: Path | None = None
    record: Path | None = None
    save_frames: Path | None = None
    export: Path | None = None
    overwrite: bool = False

    @property
    def is_repeatable(self) -> bool:
        """The tracer then goes by frames, not by the clock, and drops none."""
        return any(choice is not None for choice in (self.samples, self.seed, self.camera_path))

    @property
    def needs_one_size(self) -> bool:
        """A renderer's frames are counted, saved, repeated or compared with a file, so they keep one size."""
        uses = self.frames, self.save_frames, self.export, self.reference, self.against
        return self.is_repeatable or any(use is not None for use in uses)

    @property
    def is_unattended(self) -> bool:
        """Nobody may be watching, so a failure that a window would only show must end the run."""
        return self.headless or self.frames is not None
