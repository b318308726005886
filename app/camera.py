"""A thin-lens camera that orbits a point."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = tuple[float, float, float]

_STEEPEST_DEG = 89.0
# Dollying stops only where single precision, which renderers use, could no longer tell the eye from the target.
_NEAREST_SHARE, _NEAREST, _FARTHEST = 1e-5, 1e-15, 1e15
_FRAMING_MARGIN = 1.05
_TOLERANCE = 1e-3  # of unit vectors; matrices in scene files often have few digits


def _finite(name: str, value: Any, shape: tuple[int, ...], wanted: str) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(value)
    except ValueError:  # rows of different lengths
        numbers = np.asarray(None)
    if numbers.dtype.kind not in "iuf":
        raise TypeError(f"a camera's {name} must be {wanted}, not {value!r}")
    if numbers.shape != shape:
        raise ValueError(f"a camera's {name} must be {wanted}, but its shape is {numbers.shape}")
    if not np.isfinite(numbers).all():
        raise ValueError(f"a camera's {name} must be finite, not {numbers.tolist()}")
    return numbers.astype(np.float64)


def _vector(name: str, value: Any) -> Vector:
    x, y, z = _finite(name, value, (3,), "three numbers").tolist()
    return x, y, z


def _level_axes(up: Vector) -> NDArray[np.float64]:
    """Rows: right, up and back, at a yaw and pitch of 0."""
    unit_up = np.divide(up, math.hypot(*up))
    side = np.eye(3)[int(abs(unit_up[0]) > 0.9)]
    right = side - (side @ unit_up) * unit_up
    right /= math.hypot(*right)
    return np.array([right, unit_up, np.cross(right, unit_up)])


@dataclass(frozen=True)
class Camera:
    """Looks at `target` from `distance` away, in a right-handed world of any scale.

    Numbers of any type are stored as floats, and vectors as tuples, so equal cameras compare and hash alike.
    """

    target: Vector = (0.0, 0.0, 0.0)  # in focus
    distance: float = 5.0
    yaw_deg: float = 0.0  # about `up`, anticlockwise from above; 0 looks along -z, or along +y if z is up
    pitch_deg: float = 0.0  # positive looks down
    fov_deg: float = 35.0  # vertical
    lens_radius: float = 0.0
    up: Vector = (0.0, 1.0, 0.0)  # the world's, which the camera orbits about

    def __post_init__(self) -> None:
        for name in ("target", "up"):
            object.__setattr__(self, name, _vector(name, getattr(self, name)))
        for name in ("distance", "yaw_deg", "pitch_deg", "fov_deg", "lens_radius"):
            object.__setattr__(self, name, float(_finite(name, getattr(self, name), (), "a number")))
        for name, is_sound, wanted in (
            ("distance", self.distance > 0, "above 0"),
            ("pitch_deg", abs(self.pitch_deg) <= 90, "from -90 to 90"),
            ("fov_deg", 0 < self.fov_deg < 180, "between 0 and 180"),
            ("lens_radius", self.lens_radius >= 0, "0 or more"),
            ("up", any(self.up), "a direction"),
        ):
            if not is_sound:
                raise ValueError(f"a camera's {name} must be {wanted}, not {getattr(self, name)}")

    @classmethod
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        up: ArrayLike = (0.0, 1.0, 0.0),
        *,
        fov_deg: float = 35.0,
        lens_radius: float = 0.0,
    ) -> Self:
        camera = cls(_vector("target", target), fov_deg=fov_deg, lens_radius=lens_radius, up=_vector("up", up))
        x, y, z = _level_axes(camera.up) @ np.subtract(_vector("eye", eye), camera.target)
        if x == y == z == 0:
            raise ValueError(f"a camera's eye must differ from its target, but both are {camera.target}")
        yaw, pitch = math.atan2(x, z), math.atan2(y, math.hypot(x, z))
        return replace(camera, distance=math.hypot(x, y, z), yaw_deg=math.degrees(yaw), pitch_deg=math.degrees(pitch))

    @classmethod
    def from_matrix(
        cls, to_world: ArrayLike, distance: float, *, fov_deg: float = 35.0, lens_radius: float = 0.0
    ) -> Self:
        """The reverse of `to_world()`, with the target `distance` ahead. A scale in the matrix is ignored.

        It orbits about the world axis that its picture is level with or, if it is rolled, about its own up.
        """
        matrix = _finite("matrix", to_world, (4, 4), "4x4 numbers")
        lengths = np.linalg.norm(matrix[:3, :3], axis=0)
        right, up, back = axes = (matrix[:3, :3] / np.where(lengths > 0, lengths, 1)).T
        if abs(np.linalg.det(axes) - 1) > _TOLERANCE or np.abs(matrix[3] - (0, 0, 0, 1)).max() > _TOLERANCE:
            raise ValueError(
                "a camera's matrix must have right, up, back and the eye as its columns, with no mirror or shear"
            )
        level = [axis for axis in (*np.eye(3), *-np.eye(3)) if abs(axis @ right) < _TOLERANCE and axis @ up > 0.1]
        # y and z come before x, since hardly any world has x up.
        world_up = max(level, key=lambda axis: (not axis[0], float(axis @ up)), default=up) + 0.0
        eye, ahead = matrix[:3, 3], cls(distance=distance).distance
        return cls.look_at(eye, eye - back * ahead, world_up, fov_deg=fov_deg, lens_radius=lens_radius)

    @property
    def eye(self) -> Vector:
        x, y, z = self.to_world()[:3, 3].tolist()
        return x, y, z

    def to_world(self) -> NDArray[np.float64]:
        """The 4x4 matrix that takes the camera's space to the world's: `world = matrix @ (x, y, z, 1)`.

        Its columns are right, up, back and the eye. The camera looks along its own -z, as in OpenGL and Blender.
        """
        yaw, pitch = math.radians(self.yaw_deg), math.radians(self.pitch_deg)
        right = (math.cos(yaw), 0.0, -math.sin(yaw))
        up = (-math.sin(yaw) * math.sin(pitch), math.cos(pitch), -math.cos(yaw) * math.sin(pitch))
        back = (math.sin(yaw) * math.cos(pitch), math.sin(pitch), math.cos(yaw) * math.cos(pitch))
        matrix = np.eye(4)
        matrix[:3, :3] = (np.array([right, up, back]) @ _level_axes(self.up)).T
        matrix[:3, 3] = self.target + matrix[:3, 2] * self.distance
        return matrix

    def pixel_rays(self, size: tuple[int, int]) -> NDArray[np.float64]:
        """The 3x3 matrix from (column, row, 1) to the direction through that pixel's centre, reaching 1 ahead."""
        (width, height), half = size, math.tan(math.radians(self.fov_deg) / 2)
        step = 2 * half / height
        to_camera = [[step, 0, step * (1 - width) / 2], [0, -step, step * (height - 1) / 2], [0, 0, -1]]
        return np.asarray(self.to_world()[:3, :3] @ np.array(to_camera), np.float64)

    def projection(self, size: tuple[int, int], origin: Vector) -> NDArray[np.float64]:
        """The 3x4 matrix from a point, measured from `origin`, to (column, row, 1) times its distance ahead."""
        shift = np.column_stack([np.eye(3), np.subtract(origin, self.eye)])
        return np.asarray(np.linalg.solve(self.pixel_rays(size), shift), np.float64)

    def points_at(self, size: tuple[int, int], columns: Any, rows: Any, depths: Any) -> NDArray[np.float64]:
        """In the world, so far along the rays of those pixels."""
        rays = np.stack(np.broadcast_arrays(columns, rows, 1.0), axis=-1) @ self.pixel_rays(size).T
        return np.asarray(self.eye + rays * np.expand_dims(depths / np.linalg.norm(rays, axis=-1), -1))

    def aimed_at(self, point: ArrayLike) -> Self:
        """From where it stands."""
        return self.look_at(self.eye, point, self.up, fov_deg=self.fov_deg, lens_radius=self.lens_radius)

    def framing(self, points: NDArray[np.float64], aspect: float) -> Self:
        """It faces the same way, and stands where it just sees all of these (n, 3) points."""
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        right, up, back = ((points - centre) @ self.to_world()[:3, :3]).T
        half = math.tan(math.radians(self.fov_deg) / 2) / _FRAMING_MARGIN
        distance = float((back + np.maximum(abs(right) / aspect, abs(up)) / half).max())
        return replace(self, target=_vector("target", centre), distance=distance if distance > 0 else self.distance)

    def turned(self, dx_rad: float, dy_rad: float) -> Self:
        """Looks to the right and down, from where it stands."""
        orbited = self.orbited(dx_rad, dy_rad)
        if orbited == self:
            return self
        return replace(orbited, target=_vector("target", self.eye - orbited.to_world()[:3, 2] * self.distance))

    def walked(self, right: float, up: float, forward: float) -> Self:
        """Moves the eye and the target together, in multiples of `distance`. Up is the world's."""
        sideways, _, back = self.to_world()[:3, :3].T
        step = right * sideways + up * _level_axes(self.up)[1] - forward * back
        return replace(self, target=self.target + step * self.distance)

    def orbited(self, dx_rad: float, dy_rad: float) -> Self:
        """The scene turns with a drag to the right and down. The camera stops short of the poles."""
        steepest_deg = max(_STEEPEST_DEG, abs(self.pitch_deg))
        pitch_deg = min(max(self.pitch_deg + math.degrees(dy_rad), -steepest_deg), steepest_deg)
        return replace(self, yaw_deg=self.yaw_deg - math.degrees(dx_rad), pitch_deg=pitch_deg)

    def dollied(self, factor: float) -> Self:
        """Multiplies the distance to the target."""
        nearest = min(max(_NEAREST_SHARE * math.hypot(*self.target), _NEAREST), self.distance)
        return replace(self, distance=min(max(self.distance * factor, nearest), max(_FARTHEST, self.distance)))

    def panned(self, dx: float, dy: float) -> Self:
        """The scene follows a drag to the right and down, measured in picture heights."""
        right, up, _ = self.to_world()[:3, :3].T
        height = 2 * math.tan(math.radians(self.fov_deg) / 2) * self.distance
        return replace(self, target=self.target + (up * dy - right * dx) * height)
