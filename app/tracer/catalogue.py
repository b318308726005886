"""Finds a scene: one that ships in assets/scenes, or a user's file."""

from pathlib import Path

from ...weights.errors import GrainlessError
from .scene import Scene
from .scene_file import read_scene

_FOLDER = Path(__file__).resolve().parents[2] / "assets" / "scenes"
_DEFAULT = "studio"


def scene_names() -> list[str]:
    """The first is the default."""
    return sorted((path.stem for path in _FOLDER.glob("*.toml")), key=lambda name: (name != _DEFAULT, name))


def is_scene_file(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".toml"


def scene_path(name: str | Path) -> Path:
    """The file for `NAME` or `FILE.toml`. A user's file need not exist yet."""
    if is_scene_file(name):
        return Path(name)
    if str(name).casefold() not in scene_names():
        choices = ", ".join(scene_names())
        raise GrainlessError(f"there is no scene {str(name)!r}; choose from {choices}, or give a FILE.toml")
    return _FOLDER / f"{str(name).casefold()}.toml"


def load_scene(name: str | Path) -> Scene:
    return read_scene(scene_path(name))
