"""The list of open images: files, sequences, the path tracer and renderers' streams."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ..images.options import AUTOMATIC, ReadOptions
from ..sources.source import Source, ability
from .results import Arrival, Result

if TYPE_CHECKING:
    from ..tracer.environment import Environment

SAMPLE_RENDER = Path(__file__).resolve().parents[2] / "assets" / "sample.exr"
MOST_RECENT = 10

_Ability = TypeVar("_Ability")


@dataclass(eq=False)
class OpenImage:
    name: str
    open_source: Callable[[ReadOptions], Source]  # called when first shown, and again after being unloaded
    path: Path | None = None
    remark: str = ""  # a word beside its name in the list
    source: Source | None = None
    newest: Arrival | None = None
    result: Result | None = None
    options: ReadOptions = AUTOMATIC  # outlives its source
    is_closable: bool = True
    opening_problem: str | None = None
    last_problem: str | None = None
    told_problems: set[str] = field(default_factory=set)
    last_shown_s: float = 0.0
    has_had_motion: bool = False
    is_new: bool = True  # it has not been shown yet
    shows_warnings: bool = True  # over the picture, until the user closes them

    def can(self, protocol: type[_Ability]) -> _Ability | None:
        return ability(self.source, protocol)

    @property
    def problem(self) -> str | None:
        return self.source.problem if self.source else self.opening_problem

    @property
    def is_usable(self) -> bool:
        return self.result is not None or self.problem is None


@dataclass
class Images:
    open: list[OpenImage] = field(default_factory=list)
    selected: OpenImage | None = None
    wanted: OpenImage | None = None  # becomes selected once it has a picture
    recent: list[Path] = field(default_factory=list)  # the newest first
    scenes: tuple[str, ...] = ()
    sky: "Environment | None" = None  # the last that was opened
    progress: tuple[str, float] | None = None  # of a scene or a sky that is loading: the step, and the share done
    listen_address: str = "127.0.0.1:14158"
    listening_on: str | None = None

    def note_opened(self, path: Path) -> None:
        self.recent = list(dict.fromkeys([path.absolute(), *self.recent]))[:MOST_RECENT]

    def label(self, image: OpenImage) -> str:
        """Its name, after its folder's if another has the same."""
        is_ambiguous = any(other is not image and other.name == image.name for other in self.open)
        return f"{image.path.parent.name}/{image.name}" if is_ambiguous and image.path else image.name
