"""The scenes that ship in assets/scenes."""

import tomllib
from pathlib import Path
from typing import Any

from ...weights.errors import GrainlessError
from ..camera import Camera
from .scene import Material, Motion, Scene, Shape, Sky

_FOLDER = Path(__file__).resolve().parents[2] / "assets" / "scenes"
_DEFAULT = "studio"


def scene_names() -> list[str]:
    """The first is the default."""
    return sorted((path.stem for path in _FOLDER.glob("*.toml")), key=lambda name: (name != _DEFAULT, name))


def _fields(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


def _shape(table: dict[str, Any], materials: dict[str, Material]) -> Shape:
    fields = _fields(table)
    fields["material"] = materials[fields["material"]]
    if "radius" in fields:
        fields["half_size"] = (fields.pop("radius"),) * 3
    if "motion" in fields:
        fields["motion"] = Motion(**_fields(fields["motion"]))
    return Shape(**fields)


def load_scene(name: str) -> Scene:
    if name not in scene_names():
        raise GrainlessError(f"there is no scene {name!r}; choose from {', '.join(scene_names())}")
    data = tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    materials = {key: Material(**_fields(table)) for key, table in data.pop("materials").items()}
    shapes = tuple(_shape(table, materials) for table in data.pop("shapes"))
    return Scene(shapes, Camera(**_fields(data.pop("camera"))), Sky(**_fields(data.pop("sky", {}))), **data)
