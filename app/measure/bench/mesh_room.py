"""The benchmark's scene: a lit room with twelve textured, lumpy balls, at any number of triangles."""

import io
import math
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from ...camera import Camera

CAMERA = Camera.look_at((0.3, 1.9, 3.8), (0.0, 0.6, 0.0), fov_deg=45)
LAMP, LAMP_RADIANCE = "lamp", 1.0
_ROWS, _COLUMNS = 3, 4


def _ball(rings: int, place: tuple[float, float, float], material: object) -> trimesh.Trimesh:
    v, u = np.mgrid[0 : 1 : (rings + 1) * 1j, 0 : 1 : (2 * rings + 1) * 1j]
    down, around = np.pi * v, 2 * np.pi * u
    outward = np.dstack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)]).reshape(-1, 3)
    radii = 0.42 + 0.04 * np.sin(9 * outward).prod(axis=1, keepdims=True)
    first = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1, 1)
    faces = (first + np.array([[0, 1, u.shape[1]], [1, u.shape[1] + 1, u.shape[1]]])).reshape(-1, 3)
    look = trimesh.visual.TextureVisuals(np.column_stack([u.ravel(), v.ravel()]), material)
    return trimesh.Trimesh(radii * outward + place, faces, vertex_normals=outward, visual=look, process=False)


def _box(extents: tuple[float, float, float], height: float, **material: object) -> trimesh.Trimesh:
    box = trimesh.creation.box(extents)
    look = trimesh.visual.TextureVisuals(material=trimesh.visual.material.PBRMaterial(metallicFactor=0, **material))
    corners, normals = np.add(box.triangles.reshape(-1, 3), (0, height, 0)), box.face_normals.repeat(3, axis=0)
    return trimesh.Trimesh(corners, np.arange(36).reshape(-1, 3), vertex_normals=normals, visual=look, process=False)


def room_meshes(triangles: int) -> dict[str, trimesh.Trimesh]:
    """With about so many triangles."""
    rings, file = math.ceil(math.sqrt(triangles / (4 * _ROWS * _COLUMNS))), io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(60, 250, (16, 16, 3), np.uint8)).resize((1024, 1024)).save(
        file, "JPEG"
    )
    paint = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.open(file), metallicFactor=0, roughnessFactor=0.4
    )
    balls = {
        f"ball {row} {column}": _ball(rings, (1.1 * column - 1.65, 0.45, 1.1 * row - 1.1), paint)
        for row, column in np.ndindex(_ROWS, _COLUMNS)
    }
    room = _box((6, 3, 8), 1.5, baseColorFactor=(0.7, 0.7, 0.7, 1.0))
    return balls | {"room": room, LAMP: _box((4, 0.02, 4), 2.9, emissiveFactor=(LAMP_RADIANCE,) * 3)}


def write_room(path: Path, triangles: int) -> None:
    scene = trimesh.Scene(room_meshes(triangles))
    scene.camera, scene.camera_transform = trimesh.scene.Camera(fov=(CAMERA.fov_deg,) * 2), CAMERA.to_world()
    path.write_bytes(scene.export(file_type="glb", include_normals=True))
