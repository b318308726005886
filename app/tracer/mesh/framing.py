"""Finds the heart of a mesh, and a camera for it."""

import math
from itertools import product

import numpy as np

from ...camera import Camera
from ..mesh_files.contents import Array, Viewpoint

_GAP = 3.0  # what lies so many times farther out than all that is nearer is a floor, a backdrop or a stray
_LEAST_KEPT = 0.7  # of the triangles
FRAMED_ASPECT = 4 / 3  # narrower than most canvases
_SLIGHT_ROLL = math.tan(math.radians(2))  # is taken out, or the horizon would tilt as the camera orbits


def outline_of_triangles(corners: Array) -> Array:
    """The corners of a box around them, without those that would leave the rest tiny."""
    middle = np.median(corners[:: len(corners) // 4096 + 1].mean(axis=1), axis=0)
    offsets = corners - middle
    reaches = np.sqrt(np.einsum("nkc,nkc->kn", offsets, offsets).max(axis=0))
    far = np.sort(reaches)[int(_LEAST_KEPT * (len(reaches) - 1)) :]
    gaps = np.flatnonzero(far[1:] > _GAP * far[:-1])
    x, y, z = (corners[reaches <= far[gaps[0]]] if len(gaps) else corners).reshape(-1, 3).T
    return np.array(list(product(*((axis.min(), axis.max()) for axis in (x, y, z)))))


def file_camera(viewpoint: Viewpoint, corners: Array, outline: Array) -> Camera:
    """Its target is as far as what it sees, which sets the speed of a flight."""
    placement = viewpoint.placement.copy()
    # The nearest rotation, without the scale, shear or mirror of its parents.
    left, _, right = np.linalg.svd(placement[:3, :3])
    _, up, back = (left @ right).T
    placement[:3, :3], placement[3] = np.column_stack([np.cross(up, back), up, back]), (0, 0, 0, 1)
    eye, fov_deg = placement[:3, 3], viewpoint.fov_deg or Camera.fov_deg
    x, y, z = ((corners[:: len(corners) // 4096 + 1].mean(axis=1) - eye) @ placement[:3, :3]).T
    seen = -z[np.hypot(x, y) < -z * math.tan(math.radians(fov_deg) / 2)]
    distance = float(np.median(seen) if len(seen) else np.linalg.norm(outline - eye, axis=1).mean())
    if up[1] > 1e-3 and abs(placement[1, 0]) < _SLIGHT_ROLL * up[1]:
        camera = Camera.look_at(eye, eye - back * distance, fov_deg=fov_deg)
    else:
        camera = Camera.from_matrix(placement, distance, fov_deg=fov_deg)
    return camera if viewpoint.fov_deg else camera.framing(outline, FRAMED_ASPECT)
