"""What clients ask of the viewer's list of images."""

from dataclasses import dataclass
from pathlib import Path

from .image import LiveImage


@dataclass(frozen=True)
class Opened:
    """A new image. It comes again with the same source when a client wants that image brought to the front."""

    source: LiveImage
    grab_focus: bool


@dataclass(frozen=True)
class Closed:
    name: str  # of a live image, or the path of a file that a client opened


@dataclass(frozen=True)
class OpenFile:
    path: Path
    grab_focus: bool


@dataclass(frozen=True)
class ReloadFile:
    name: str


Event = Opened | Closed | OpenFile | ReloadFile
