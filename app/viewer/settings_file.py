"""The file in which the viewer remembers its settings. Nothing in it can stop a launch."""

import json
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ...weights.atomic import write_atomically
from ...weights.errors import GrainlessError
from ..images.formats.view_transforms import ColorView
from ..state.images import MOST_RECENT
from ..state.view import PASS_LIST_WIDTHS_PX, SIDEBAR_WIDTHS_PX, TABS, Layout

FORMAT = 1
LARGEST_BYTES = 1 << 20

_log = logging.getLogger(__name__)


def settings_path() -> Path:
    if chosen := os.environ.get("GRAINLESS_CONFIG"):
        return Path(os.path.expanduser(chosen)) / "settings.json"  # noqa: PTH111 (Path.expanduser raises on "~nobody")
    import platformdirs

    return platformdirs.user_config_path("grainless", appauthor=False) / "settings.json"


def _is_whole(value: Any, low: int, high: int) -> bool:
    return type(value) is int and low <= value <= high


def _is_pair(value: Any, low: int, high: int) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(_is_whole(each, low, high) for each in value)


def _is_path(value: Any) -> bool:
    try:
        return isinstance(value, str) and b"\0" not in os.fsencode(value) and Path(value).is_absolute()
    except UnicodeError:
        return False


def _is_view(value: Any) -> bool:
    names = {"ocio", *(each.name for each in fields(ColorView))}
    return isinstance(value, dict) and value.keys() == names and all(isinstance(each, str) for each in value.values())


_IS_SOUND: dict[str, Callable[[Any], bool]] = {
    "window_size": lambda value: _is_pair(value, 200, 16384),
    "window_position": lambda value: _is_pair(value, -(2**15), 2**15),
    "window_maximised": lambda value: isinstance(value, bool),
    "sidebar_width": lambda value: _is_whole(value, *SIDEBAR_WIDTHS_PX),
    "pass_list_width": lambda value: _is_whole(value, *PASS_LIST_WIDTHS_PX),
    "show_passes": lambda value: isinstance(value, bool),
    "tab": lambda value: value in TABS,
    "layout": lambda value: value in list(Layout),
    "view": _is_view,
    "last_folder": _is_path,
    "recent": lambda value: isinstance(value, list) and len(value) <= MOST_RECENT and all(map(_is_path, value)),
}


class _DamagedError(Exception):
    pass


def _stored(path: Path) -> dict[str, Any]:
    """Raises GrainlessError for a file that must be left as it is."""
    try:
        if not path.is_file():
            return {}
        values = json.loads(path.read_bytes()) if path.stat().st_size <= LARGEST_BYTES else None
    except OSError as error:
        raise GrainlessError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise _DamagedError from None
    if not isinstance(values, dict) or not _is_whole(values.get("format"), 1, 2**31):
        raise _DamagedError
    if values["format"] > FORMAT:
        raise GrainlessError(f"{path} has format {values['format']}, from a newer grainless")
    return values


def read_settings(path: Path) -> dict[str, Any]:
    """Those that are sound."""
    try:
        stored = _stored(path)
    except _DamagedError:
        _log.warning(f"{path} is damaged, so the viewer starts with its usual settings")
        return {}
    except GrainlessError as error:
        _log.warning(f"{error}; the viewer starts with its usual settings, and will not save them")
        return {}
    return {name: stored[name] for name, is_sound in _IS_SOUND.items() if name in stored and is_sound(stored[name])}


def update_settings(path: Path, changes: Mapping[str, Any]) -> None:
    """The rest stay as they are now, since another window may have saved its own. A damaged file is kept aside."""
    try:
        try:
            stored = _stored(path)
        except _DamagedError:
            stored = {}
            path.replace(path.with_suffix(".damaged.json"))
        except GrainlessError:
            return
        if "recent" in changes and _IS_SOUND["recent"](stored.get("recent")):
            changes = {**changes, "recent": list(dict.fromkeys(changes["recent"] + stored["recent"]))[:MOST_RECENT]}
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, json.dumps({"format": FORMAT, **stored, **changes}, indent=2).encode() + b"\n")
    except (OSError, GrainlessError) as error:
        _log.warning(f"the viewer's settings are not saved in {path}: {getattr(error, 'strerror', error)}")
