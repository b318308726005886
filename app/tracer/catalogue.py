"""Finds a scene: one that ships in assets/scenes, or a user's file."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...weights.errors import GrainlessError
from ..camera import Camera
from .loading import Loading
from .outline import home_camera
from .scene import PlacedMesh, Scene
from .scene_file import MESH_SUFFIXES, read_scene

if TYPE_CHECKING:
    from .mesh.build import Mesh

SCENE_SUFFIXES = (".toml", *MESH_SUFFIXES)
_FOLDER = Path(__file__).resolve().parents[2] / "assets" / "scenes"
_DEFAULT = "studio"
# As Cycles has them by default.
_MESH_BOUNCES, _MESH_INDIRECT_LIMIT = 5, 10.0


def scene_names() -> list[str]:
    """The first is the default."""
    return sorted((path.stem for path in _FOLDER.glob("*.toml")), key=lambda name: (name != _DEFAULT, name))


def is_scene_file(name: str | Path) -> bool:
    return Path(name).suffix.lower() in SCENE_SUFFIXES


def scene_path(name: str | Path) -> Path:
    """The file for a name or a file. A user's file need not exist yet."""
    if is_scene_file(name):
        return Path(name)
    if str(name).casefold() not in scene_names():
        choices = ", ".join(scene_names())
        raise GrainlessError(f"there is no scene {str(name)!r}; choose from {choices}, or give a FILE.toml or a mesh")
    return _FOLDER / f"{str(name).casefold()}.toml"


def describe_scene(name: str | Path) -> Scene:
    """It is quick, since no mesh is loaded. A mesh file stands for a scene of that mesh alone."""
    path = scene_path(name)
    if path.suffix.lower() not in MESH_SUFFIXES:
        return read_scene(path)
    alone = (PlacedMesh(path),)
    return Scene(
        (),
        Camera(),
        bounces=_MESH_BOUNCES,
        indirect_limit=_MESH_INDIRECT_LIMIT,
        placed_meshes=alone,
        has_own_camera=False,
    )


def load_meshes(scene: Scene, loading: Loading) -> Scene:
    if not scene.placed_meshes:
        return scene
    # trimesh is slow to import.
    from .placing import placed_mesh

    return with_mesh(scene, placed_mesh(scene, loading))


def with_mesh(scene: Scene, mesh: "Mesh") -> Scene:
    scene = replace(scene, mesh=mesh, up_axis=mesh.up_axis)
    return replace(scene, camera=home_camera(scene))


def load_scene(name: str | Path) -> Scene:
    return load_meshes(describe_scene(name), Loading())
