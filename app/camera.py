"""A thin-lens camera that orbits a point."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Vector = tuple[float, float, float]

_STEEPEST_DEG = 89.0
_NEAREST, _FARTHEST = 0.05, 200.0


@dataclass(frozen=True)
class Camera:
    target: Vector = (0.0, 0.0, 0.0)  # in focus
    distance: float = 5.0
    yaw_deg: float = 0.0  # 0 looks along -z
    pitch_deg: float = 0.0  # positive looks down
    fov_deg: float = 35.0  # vertical
    lens_radius: float = 0.0

    def axes(self) -> NDArray[np.float64]:
        """Rows: right, up, forward."""
        yaw, pitch = math.radians(self.yaw_deg), math.radians(self.pitch_deg)
        back = np.array([math.sin(yaw) * math.cos(pitch), math.sin(pitch), math.cos(yaw) * math.cos(pitch)])
        right = np.array([math.cos(yaw), 0, -math.sin(yaw)])
        return np.array([right, np.cross(back, right), -back])

    def orbited(self, dx_rad: float, dy_rad: float) -> Self:
        """The scene turns with a drag to the right and down."""
        pitch_deg = min(max(self.pitch_deg + math.degrees(dy_rad), -_STEEPEST_DEG), _STEEPEST_DEG)
        return replace(self, yaw_deg=self.yaw_deg - math.degrees(dx_rad), pitch_deg=pitch_deg)

    def dollied(self, factor: float) -> Self:
        return replace(self, distance=min(max(self.distance * factor, _NEAREST), _FARTHEST))

    def panned(self, dx: float, dy: float) -> Self:
        """The scene follows a drag to the right and down, measured in picture heights."""
        right, up, _ = self.axes()
        x, y, z = self.target + (up * dy - right * dx) * 2 * self._half_height * self.distance
        return replace(self, target=(float(x), float(y), float(z)))

    def uniforms(self, aspect: float) -> dict[str, Any]:
        right, up, forward = self.axes()
        return {
            "eye": self.target - forward * self.distance,
            "right": right * self._half_height * aspect,
            "up": up * self._half_height,
            "forward": forward,
            "lens": (self.lens_radius, self.distance),
        }

    @property
    def _half_height(self) -> float:
        return math.tan(math.radians(self.fov_deg) / 2)
