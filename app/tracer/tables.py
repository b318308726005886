"""Reads the TOML files that users write. Every mistake is named by its key, with what would be right."""

import difflib
import math
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from ...weights.errors import GrainlessError
from ..camera import Camera, Vector

REMOTE_NAME = re.compile(r"[a-z][a-z0-9+.-]+://|[/\\]{2}", re.IGNORECASE)  # a URL, or a Windows share
_LONGEST_QUOTE = 60


class Mistake(Exception):
    """What is wrong, without the file's name."""


def _quoted(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def _offer(given: Any, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(str(given)[:_LONGEST_QUOTE].casefold(), choices, n=1)
    guess = f" (did you mean {close[0]}?)" if close else ""
    return f"{guess}; choose from {', '.join(choices)}" if choices else "; there are none to choose from"


def _is_within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


class Table:
    """A TOML table. `where` is how the user finds it, such as `shapes[2].motion`."""

    def __init__(self, values: Any, where: str, keys: Collection[str] | None) -> None:
        """With `keys` None, the user names the keys."""
        if not isinstance(values, dict):
            raise Mistake(f"{where} must be a table of keys and values, not {_quoted(values)}")
        self.values: dict[str, Any] = values
        self.where = where
        for key in values:
            if keys is not None and key not in keys:
                raise Mistake(f"{self.name(key)} is not a key{_offer(key, keys)}")

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def name(self, key: str) -> str:
        return f"{self.where}.{key}" if self.where else key

    def wrong(self, key: str, wanted: str) -> Mistake:
        found = f", not {_quoted(self.values[key])}" if key in self else ", but it is missing"
        return Mistake(f"{self.name(key)} must be {wanted}{found}")

    def number(self, key: str, default: float | None, low: float, high: float) -> float:
        """A `default` of None, here and below, means that the key is required."""
        if key not in self and default is not None:
            return default
        if not _is_within(self.values.get(key), low, high):
            raise self.wrong(key, f"a number from {low:g} to {high:g}")
        return float(self.values[key])

    def count(self, key: str, default: int, low: int, high: int) -> int:
        value = self.values.get(key, default)
        if not _is_within(value, low, high) or value % 1:
            raise self.wrong(key, f"a whole number from {low} to {high}")
        return int(value)

    def vector(self, key: str, default: Vector, low: float, high: float, *, or_one: bool = False) -> Vector:
        """With `or_one`, one number stands for all three."""
        value = self.values.get(key, list(default))
        parts = [value] * 3 if or_one and not isinstance(value, list) else value
        if not isinstance(parts, list) or len(parts) != 3 or not all(_is_within(part, low, high) for part in parts):
            raise self.wrong(key, f"{'one number or ' * or_one}a list of three numbers from {low:g} to {high:g}")
        return float(parts[0]), float(parts[1]), float(parts[2])

    def choice(self, key: str, default: str | None, choices: Collection[str]) -> str:
        value = self.values.get(key, default)
        if value is None:
            raise Mistake(f"{self.name(key)} is missing; choose from {', '.join(choices)}")
        fitting = [name for name in choices if isinstance(value, str) and name.casefold() == value.strip().casefold()]
        if not fitting:
            raise Mistake(f"{self.name(key)} cannot be {_quoted(value)}{_offer(value, choices)}")
        return str(value) if value in fitting else fitting[0]

    def table(self, key: str, keys: Collection[str] | None) -> "Table":
        return Table(self.values.get(key, {}), self.name(key), keys)

    def tables(self, key: str, keys: Collection[str], most: int) -> Iterator["Table"]:
        """They are counted from 1, as a reader of the file would."""
        values = self.values.get(key)
        if not isinstance(values, list) or not values:
            raise self.wrong(key, f"a list of one or more tables, each written as [[{key}]]")
        if len(values) > most:
            raise Mistake(f"{self.name(key)} has {len(values)} entries, but the most is {most}")
        return (Table(value, f"{self.name(key)}[{number}]", keys) for number, value in enumerate(values, 1))


def keys_of(kind: Any) -> tuple[str, ...]:
    """A dataclass's fields."""
    return tuple(field.name for field in fields(kind))


@contextmanager
def reading(path: Path, most_mb: int) -> Iterator[dict[str, Any]]:
    """The file's values. A Mistake raised in the block reaches the user with the file's name."""
    try:
        with path.open("rb") as file:
            data = file.read((most_mb << 20) + 1)
        if len(data) > most_mb << 20:
            raise Mistake(f"it is larger than {most_mb} MB")
        values = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise GrainlessError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise GrainlessError(f"cannot read {path}: TOML must be saved as UTF-8") from None
    except (Mistake, ValueError, RecursionError) as error:
        raise GrainlessError(f"cannot read {path} as TOML: {error}") from None
    try:
        yield values
    except Mistake as error:
        raise GrainlessError(f"{path}: {error}") from None


CAMERA_KEYS = (*keys_of(Camera), "eye")


def read_camera(table: Table, base: Camera) -> Camera:
    """What the table leaves out is as in `base`."""
    values = asdict(base)
    for key in values.keys() & table.values.keys():
        read: Any = table.vector if isinstance(values[key], tuple) else table.number
        values[key] = read(key, values[key], -1e30, 1e30)
    try:
        camera = replace(base, **values)
        if "eye" not in table:
            return camera
        for key in ("distance", "yaw_deg", "pitch_deg"):
            if key in table:
                raise Mistake(f"{table.where} has both eye and {key}; give eye, or distance, yaw_deg and pitch_deg")
        eye = table.vector("eye", base.eye, -1e30, 1e30)
        camera = Camera.look_at(eye, camera.target, camera.up, fov_deg=camera.fov_deg, lens_radius=camera.lens_radius)
    except ValueError as error:
        raise Mistake(str(error).replace("a camera's ", f"{table.where}.")) from None
    # An eye does not say how many turns it has made, so it takes the shorter way from `base`.
    return replace(camera, yaw_deg=base.yaw_deg + math.remainder(camera.yaw_deg - base.yaw_deg, 360))
