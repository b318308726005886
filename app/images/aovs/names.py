"""Loads names.toml, the table of what renderers call their layers and files."""

import re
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
PASS_TERMS: dict[str, str] = {
    light.casefold(): color.casefold() for color, lights in _TABLE["passes"]["times"].items() for light in lights
}
PASS_SUMS = [re.compile(pattern) for pattern in _TABLE["passes"]["sums"]]


def is_named(label: str, kind: str) -> bool:
    return any(re.fullmatch(pattern, label) for pattern in _TABLE["passes"]["kinds"][kind])


def layer_names(role: str, present: Collection[str]) -> list[str]:
    """The case-folded names for a role, best first, given the case-folded names that the view layer holds."""
    return [
        name.casefold()
        for renderer in _TABLE["renderer"]
        if "only_with" not in renderer or any(marker.casefold() in present for marker in renderer["only_with"])
        for name in renderer.get(role, ())
    ]
