"""What a mesh file holds, whatever its format. Materials are glTF's, and a texture's v runs down."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...camera import Vector
from ..tables import Mistake

MOST_TRIANGLES = 5_000_000  # with every instance counted
CUT_SHORT = "it is cut short (still being written?)"
WRAPS = ("repeat", "clamp", "mirror")  # in the shader's order
MAPS = ("color", "finish", "normal", "emission", "transmission")  # the same; finish has roughness in G, metal in B
_LUMENS_A_WATT = 683

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class EncodedImage:
    name: str
    data: bytes | memoryview
    size: tuple[int, int]


@dataclass(frozen=True)
class Bitmap:
    """An image, or white, with some channels replaced by greyscale images."""

    whole: EncodedImage | None
    channels: tuple[tuple[int, EncodedImage], ...] = ()

    @property
    def images(self) -> list[EncodedImage]:
        return [image for image in (self.whole, *(image for _, image in self.channels)) if image]


@dataclass(frozen=True)
class TextureMap:
    bitmap: Bitmap
    transform: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)  # the two rows that take (u, v, 1)
    uv_set: int = 0
    wraps: tuple[str, str] = ("repeat", "repeat")
    is_nearest: bool = False


@dataclass(frozen=True)
class MeshMaterial:
    color: Vector = (0.8, 0.8, 0.8)
    alpha: float = 1.0
    cutoff: float | None = 0.0  # less alpha than this is a hole, and the rest is solid; None blends
    metallic: float = 0.0
    roughness: float = 0.5
    specular: float = 1.0  # scales a dielectric's reflection
    specular_tint: float = 1.0  # scales it only head on
    ior: float = 1.5
    transmission: float = 0.0
    is_solid: bool | None = None  # glass that refracts, and not a sheet; with None, a closed mesh is
    absorption: Vector = (0.0, 0.0, 0.0)  # inside solid glass, per unit of length
    emission: Vector = (0.0, 0.0, 0.0)
    is_double_sided: bool = True  # only emission can tell
    normal_scale: float = 1.0
    maps: tuple[tuple[str, TextureMap], ...] = ()  # by the names of MAPS


WHITE = MeshMaterial(color=(1.0, 1.0, 1.0))  # under vertex colours or a texture


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles of one material."""

    positions: Array
    faces: Array  # (n, 3), anticlockwise
    material: MeshMaterial
    normals: Array | None = None
    uvs: tuple[Array | None, ...] = ()  # up to two sets
    colors: Array | None = None  # linear, RGB or RGBA
    placements: Array = field(default_factory=lambda: np.eye(4)[None])  # a 4x4 matrix for each instance

    def __post_init__(self) -> None:
        count = len(self.positions)
        if len(self.faces) and not 0 <= self.faces.min() <= self.faces.max() < count:
            index = self.faces.min() if self.faces.min() < 0 else self.faces.max()
            raise Mistake(f"a face has the vertex index {index}, but there are {count} vertices")
        for name, values, widths in (
            ("positions", self.positions, (3,)),
            ("normals", self.normals, (3,)),
            ("colours", self.colors, (3, 4)),
            *(("texture coordinates", uvs, (2,)) for uvs in self.uvs),
        ):
            if values is not None and values.shape not in [(count, width) for width in widths]:
                raise Mistake(f"its {name} have the shape {values.shape}, and do not fit {count} vertices")

    @property
    def triangles(self) -> int:
        return len(self.faces) * len(self.placements)


@dataclass(frozen=True, eq=False)
class Lamp:
    """A point, a spot or a sun. It shines along its own -z."""

    placement: Array
    intensity: Vector  # a sun's irradiance
    is_sun: bool = False
    cone_cosines: tuple[float, float] = (-1.0, -2.0)  # where a spot begins to fade, and where it ends
    has_known_unit: bool = False  # the picture's; otherwise it may be in candela or lux


def in_picture_units(lamps: list[Lamp], *, are_photometric: bool) -> list[Lamp]:
    divisor = _LUMENS_A_WATT if are_photometric else 1
    return [replace(lamp, intensity=tuple(np.divide(lamp.intensity, divisor)), has_known_unit=True) for lamp in lamps]


@dataclass(frozen=True, eq=False)
class Viewpoint:
    placement: Array
    fov_deg: float | None  # None if it is orthographic


@dataclass(frozen=True)
class Contents:
    parts: list[Part]
    lamps: list[Lamp] = field(default_factory=list)
    viewpoint: Viewpoint | None = None
    up_axis: str = "y"


def check_triangles(count: int) -> None:
    if count > MOST_TRIANGLES:
        raise Mistake(f"it has {count:,} triangles or more, but the most is {MOST_TRIANGLES:,}")
