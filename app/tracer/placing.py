"""Reads the mesh files that a scene places, and joins them into its one mesh."""

from dataclasses import replace

import numpy as np

from ...weights.errors import GrainlessError
from .loading import Loading
from .mesh.build import Mesh, build_mesh
from .mesh_files.contents import Contents, MeshMaterial, check_triangles
from .mesh_files.reader import read_mesh_file
from .packing import rotation
from .scene import Material, PlacedMesh, Scene
from .tables import Mistake


def _mesh_material(material: Material) -> MeshMaterial:
    if material.kind == "light":
        return MeshMaterial(color=(0.0, 0.0, 0.0), specular=0.0, emission=material.color, is_double_sided=False)
    return MeshMaterial(
        color=material.color,
        metallic=float(material.kind == "metal"),
        roughness=material.roughness,
        specular=float(material.kind != "diffuse"),
        ior=material.ior,
        transmission=float(material.kind == "glass"),
    )


def _moved(contents: Contents, placed: PlacedMesh) -> Contents:
    matrix, viewpoint = np.eye(4), contents.viewpoint
    matrix[:3, :3], matrix[:3, 3] = rotation(*placed.rotation_deg) * placed.scale, placed.position
    material = placed.material and _mesh_material(placed.material)
    # A lamp lights the mesh around it as before.
    gain = abs(np.prod(placed.scale)) ** (2 / 3)
    return replace(
        contents,
        parts=[
            replace(part, placements=matrix @ part.placements, material=material or part.material)
            for part in contents.parts
        ],
        lamps=[
            replace(
                lamp,
                placement=matrix @ lamp.placement,
                intensity=tuple(np.multiply(lamp.intensity, 1 if lamp.is_sun else gain)),
            )
            for lamp in contents.lamps
        ],
        viewpoint=viewpoint and replace(viewpoint, placement=matrix @ viewpoint.placement),
    )


def placed_mesh(scene: Scene, loading: Loading) -> Mesh:
    paths = dict.fromkeys(placed.file for placed in scene.placed_meshes)
    files = {}
    for done, path in enumerate(paths):
        loading.report("reading", 0.05 + 0.2 * done / len(paths))
        files[path] = read_mesh_file(path, loading)
    each = [_moved(files[placed.file], placed) for placed in scene.placed_meshes]
    is_bare = not (scene.shapes or scene.has_own_camera) and scene.placed_meshes == (PlacedMesh(next(iter(paths))),)
    joined = Contents(
        [part for contents in each for part in contents.parts],
        [lamp for contents in each for lamp in contents.lamps],
        next((contents.viewpoint for contents in each if contents.viewpoint), None),
        each[0].up_axis if is_bare else "y",
    )
    try:
        check_triangles(sum(part.triangles for part in joined.parts))
        return build_mesh(joined, loading, is_alone=not scene.shapes)
    except Mistake as error:
        raise GrainlessError(f"{', '.join(map(str, paths))}: {error}") from None
