"""What the key table is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from . import needs
from .viewer import ViewerState

_Label = str | Callable[[ViewerState], str]  # an empty one leaves it out of the menu
_Need = Callable[[ViewerState], str]


@dataclass(frozen=True)
class Command:
    label: _Label
    chords: tuple[str, ...]  # or the characters typed; the menu shows the first
    run: Callable[[ViewerState], None]
    need: _Need = needs.nothing
    is_on: Callable[[ViewerState], object] | None = None
    held_key: str = ""  # that does the same while it is down

    def label_in(self, state: ViewerState) -> str:
        return self.label if isinstance(self.label, str) else self.label(state)

    @property
    def key_text(self) -> str:
        if self.held_key:
            return f"Hold {self.held_key}"
        return self.chords[0].replace("escape", "esc").title() if self.chords else ""

    def ticked(self, is_on: Callable[[ViewerState], object]) -> "Command":
        return replace(self, is_on=is_on)

    def needing(self, need: _Need) -> "Command":
        return replace(self, need=need)


@dataclass(frozen=True)
class Row:
    """A line of the help, unless it has no keys. The controls follow the mouse and held keys themselves."""

    keys: str
    meaning: str
    menu: str = ""  # such as "View/Tone"
    commands: tuple[Command, ...] = ()
    is_apart: bool = False  # its menu has a line above it


def row(keys: str, meaning: str, menu: str, *commands: Command, need: _Need | None = None, apart: bool = False) -> Row:
    return Row(keys, meaning, menu, tuple(each.needing(need) if need else each for each in commands), apart)


def on(label: _Label, chords: str, command: Callable[..., None], *arguments: Any, **options: Any) -> Command:
    return Command(label, tuple(chords.split()), lambda state: command(state, *arguments, **options))


def both_ways(labels: str, forward: str, backward: str, command: Callable[..., None], step: float = 1) -> list[Command]:
    first, second = labels.split(", ")
    return [on(first, forward, command, step), on(second, backward, command, -step)]
