"""What the user chooses of a scene's light, and what "automatic" means for a mesh."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .outline import home_camera
from .scene import Scene, Sky

if TYPE_CHECKING:
    from .environment import Environment

AUTOMATIC, BUILT_IN, NONE = SKIES = ("automatic", "built-in", "none")
BUILT_IN_SKY = Sky((0.22, 0.32, 0.55), (0.55, 0.6, 0.66), (-0.25, 0.75, 0.6), (2.2, 2.05, 1.8), 2.5)
_OPEN_SHARE = 0.04  # of all directions; with less sky than this in sight, the eye is in a closed room
_EYE_IRRADIANCE = 1.0


@dataclass(frozen=True)
class Lighting:
    sky: "Environment | str" = AUTOMATIC  # or another of SKIES
    rotation_deg: float = 0.0
    stops: float = 0.0  # of the sky's strength
    has_eye_lamp: bool = True  # in a closed room that has no light of its own
    up_axis: str | None = None  # None for the file's


def lit(scene: Scene, lighting: Lighting) -> Scene:
    skies = {
        AUTOMATIC: BUILT_IN_SKY if scene.looks_dark and scene.sky == Sky() else scene.sky,
        BUILT_IN: BUILT_IN_SKY,
        NONE: Sky(),
    }
    sky, environment = (skies[lighting.sky], None) if isinstance(lighting.sky, str) else (Sky(), lighting.sky)
    scene = replace(
        scene,
        sky=sky,
        environment=environment,
        sky_rotation_deg=lighting.rotation_deg,
        sky_strength=2**lighting.stops,
        up_axis=(scene.mesh and lighting.up_axis) or scene.up_axis,
    )
    return replace(scene, camera=home_camera(scene))


def eye_lamp_irradiance(sky_share: float) -> float:
    """It fades in as the sky goes out of sight."""
    return _EYE_IRRADIANCE * max(1 - sky_share / _OPEN_SHARE, 0)
