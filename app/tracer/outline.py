"""Where the things in a scene are, for a camera that is to frame them."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from ..camera import Camera
from .mesh.framing import FRAMED_ASPECT
from .packing import to_local
from .scene import UP_AXES, Scene, Shape

_STRAY = 3.0  # times as far from the middle as the median shape reaches


def _corners(shape: Shape, time_s: float) -> NDArray[np.float64]:
    matrix = to_local(shape, time_s)
    local = np.array(list(product((-1, 1), (0, 0) if shape.kind == "panel" else (-1, 1), (-1, 1))))
    return np.asarray(np.linalg.solve(matrix[:, :3], (local - matrix[:, 3]).T).T, np.float64)


def outline_of(scene: Scene, time_s: float) -> NDArray[np.float64]:
    """The corners of its shapes. A floor, a backdrop or a far lamp would leave the rest tiny, and is left out."""
    boxes = [_corners(shape, time_s) for shape in scene.shapes]
    corners = np.array([*boxes, scene.mesh.outline] if scene.mesh else boxes)
    middle = np.median(corners.mean(axis=1), axis=0)
    reaches = np.linalg.norm(corners - middle, axis=2).max(axis=1)
    typical = np.sort(reaches)[(len(reaches) - 1) // 2]
    return np.asarray(corners[reaches <= _STRAY * typical].reshape(-1, 3))


def authored_view(scene: Scene) -> object:
    """Equal for two saves of a scene unless its author has moved its camera. Moving a mesh moves no camera."""
    camera = scene.mesh and scene.mesh.file_camera
    placed = camera and (camera.to_world().astype(np.float32).round(5).tolist(), camera.fov_deg)
    return scene.up_axis, scene.camera if scene.has_own_camera else placed


def home_camera(scene: Scene) -> Camera:
    """The scene's own, or its mesh file's, or one that frames it. The first two hold only for the file's up axis."""
    mesh = scene.mesh
    if mesh is None or (scene.up_axis == mesh.up_axis and scene.has_own_camera):
        return scene.camera
    if scene.up_axis == mesh.up_axis and mesh.file_camera:
        return mesh.file_camera
    return Camera(yaw_deg=35, pitch_deg=20, up=UP_AXES[scene.up_axis]).framing(outline_of(scene, 0), FRAMED_ASPECT)
