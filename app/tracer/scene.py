"""What the path tracer draws. Scene files use these field names."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..camera import Camera, Vector

if TYPE_CHECKING:
    from .environment import Environment
    from .mesh.build import Mesh

# In the order of the shaders' constants.
SHAPE_KINDS = ("sphere", "box", "cylinder", "panel")
MATERIAL_KINDS = ("diffuse", "plastic", "metal", "glass", "light")
PATTERNS = ("plain", "checks", "stripes", "bricks", "clouds", "marble", "wood")
UP_AXES = {"y": (0.0, 1.0, 0.0), "z": (0.0, 0.0, 1.0)}

_ZERO = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Material:
    kind: str = "diffuse"
    color: Vector = (0.8, 0.8, 0.8)  # a light's radiance
    roughness: float = 0.0
    ior: float = 1.5
    pattern: str = "plain"  # blends in the second colour; lights have none
    second_color: Vector = _ZERO
    frequency: float = 1.0  # of the pattern and the bumps, per unit of length
    bump: float = 0.0


@dataclass(frozen=True)
class Motion:
    period_s: float
    phase: float = 0.0  # in periods
    orbits: float = 0.0  # about the world's y axis, per period
    spins: float = 0.0  # about the vertical through the shape, per period
    hop: Vector = _ZERO  # the top of a bounce, once a period


@dataclass(frozen=True)
class Shape:
    """A cylinder's axis is y. A panel spans x and z, and as a light it shines towards +y."""

    kind: str
    material: Material
    position: Vector = _ZERO
    half_size: Vector = (1.0, 1.0, 1.0)
    rotation_deg: Vector = _ZERO  # about x, then z, then y
    slats: int = 0  # cuts a panel into strips along z
    slat_share: float = 1.0
    motion: Motion | None = None


@dataclass(frozen=True)
class PlacedMesh:
    file: Path
    material: Material | None = None  # in place of the file's
    position: Vector = _ZERO
    scale: Vector = (1.0, 1.0, 1.0)
    rotation_deg: Vector = _ZERO


@dataclass(frozen=True)
class Sky:
    zenith: Vector = _ZERO
    horizon: Vector = _ZERO
    sun_direction: Vector = (0.0, 1.0, 0.0)  # towards the sun
    sun_irradiance: Vector = _ZERO
    sun_radius_deg: float = 1.0


@dataclass(frozen=True)
class Pose:
    """All that changes from one frame of a scene to the next."""

    camera: Camera
    time_s: float = 0.0


@dataclass(frozen=True)
class Scene:
    shapes: tuple[Shape, ...]
    camera: Camera
    sky: Sky = Sky()
    bounces: int = 4
    indirect_limit: float = math.inf  # caps fireflies, at the price of some energy
    # The rest are no keys of a file.
    placed_meshes: tuple[PlacedMesh, ...] = ()
    has_own_camera: bool = True  # or else its meshes decide
    mesh: "Mesh | None" = None  # all of them, once loaded
    environment: "Environment | None" = None  # in place of the sky
    sky_rotation_deg: float = 0.0
    sky_strength: float = 1.0
    up_axis: str = "y"
    looks_dark: bool = False  # it has a mesh, which its own lights do not show to its camera
    has_dark_rooms: bool = False  # the same, from inside
    eye_lamp: float = 0.0  # the irradiance from a light at the camera

    @property
    def is_animated(self) -> bool:
        return any(shape.motion for shape in self.shapes)
