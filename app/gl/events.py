"""Input, free of the window library. Positions are in framebuffer pixels."""

import time
from dataclasses import dataclass, field
from pathlib import Path

LEFT, RIGHT, MIDDLE = 0, 1, 2


@dataclass(frozen=True)
class Key:
    name: str  # "e", "3", "left", "shift"...
    down: bool
    ctrl: bool = False  # or Cmd
    shift: bool = False
    repeat: bool = False


@dataclass(frozen=True)
class Typed:
    character: str


@dataclass(frozen=True)
class Moved:
    position: tuple[float, float] | None  # None: the pointer left the window


@dataclass(frozen=True)
class Button:
    button: int
    down: bool
    shift: bool = False
    ctrl: bool = False
    at_s: float = field(default_factory=time.monotonic, compare=False)


@dataclass(frozen=True)
class Scrolled:
    steps: float
    ctrl: bool = False


@dataclass(frozen=True)
class Dropped:
    paths: tuple[Path, ...]


@dataclass(frozen=True)
class Exposed:
    """The window system lost the picture."""


Event = Key | Typed | Moved | Button | Scrolled | Dropped | Exposed
