"""What the viewer is asked for at launch."""

from dataclasses import dataclass, field
from pathlib import Path

from ..images.options import ReadOptions
from ..state.viewer import Layout


@dataclass(frozen=True)
class ViewOptions:
    paths: tuple[Path, ...] = ()
    scene: str | None = None
    size: tuple[int, int] | None = None
    window: tuple[int, int] | None = None
    layout: Layout = Layout.SPLIT
    reference: Path | None = None
    listen: str | None = None
    headless: bool = False
    frames: int | None = None
    screenshot: Path | None = None
    record: Path | None = None
    backend: str = "auto"
    quality: str | None = None
    weights: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    view: str | None = None
    ui_scale: float | None = None
