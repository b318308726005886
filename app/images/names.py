"""Loads names.toml, the table of what renderers call their layers and files."""

import tomllib
from collections.abc import Collection
from importlib.resources import files

_TABLE = tomllib.loads(files(__package__).joinpath("names.toml").read_text(encoding="utf-8"))

NEVER_GUESSED = frozenset(name.casefold() for name in _TABLE["layers"]["never"])
CYCLES_MOTION: str = _TABLE["motion"]["cycles"].casefold()
MOTION_NAMES = (*(name.casefold() for name in _TABLE["motion"]["names"]), CYCLES_MOTION)
FILE_WORDS: dict[str, list[tuple[str, ...]]] = {
    role: [tuple(phrase.split()) for phrase in phrases] for role, phrases in _TABLE["files"].items()
}


def layer_names(role: str, present: Collection[str]) -> list[str]:
    """The case-folded names for a role, best first, given the case-folded names that the view layer holds."""
    return [
        name.casefold()
        for renderer in _TABLE["renderer"]
        if "only_with" not in renderer or any(marker.casefold() in present for marker in renderer["only_with"])
        for name in renderer.get(role, ())
    ]
