"""What the load of a scene tells its caller."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..images.sequences.watching import Stamp, stamp_of


@dataclass
class Loading:
    """The stamps hold even if the load fails, so that a repair can be noticed."""

    report: Callable[[str, float], None] = lambda step, share: None  # it may raise, to end the load
    stamps: dict[Path, Stamp] = field(default_factory=dict)  # of each file, from before it was read
    left_out: list[str] = field(default_factory=list)

    def watch(self, path: Path) -> None:
        self.stamps.setdefault(path.absolute(), stamp_of([path]))

    def leave_out(self, what: str) -> None:
        if what not in self.left_out:
            self.left_out.append(what)

    @property
    def changed_files(self) -> set[Path]:
        return {path for path, stamp in self.stamps.items() if stamp_of([path]) != stamp}
