"""Keeps a renderer fit for a scene and its lighting, as either changes."""

from dataclasses import replace

from ..camera import Vector
from .darkness import judge_darkness
from .lighting import Lighting, eye_lamp_irradiance, lit
from .renderer import Renderer, Style
from .scene import Pose, Scene


class LitRenderer:
    def __init__(self, scene: Scene, lighting: Lighting, seed: int) -> None:
        self._seed, self.renderer = seed, Renderer(lit(scene, lighting), seed)
        self.load(scene, lighting)

    def load(self, scene: Scene, lighting: Lighting) -> None:
        """If this or `light` raises, the last scene stays."""
        shown = self._fit(lit(scene, lighting))
        looks_dark, has_dark_rooms = judge_darkness(self.renderer, replace(shown, camera=scene.camera))
        self._given = replace(scene, looks_dark=looks_dark, has_dark_rooms=has_dark_rooms)
        self.light(lighting)

    def light(self, lighting: Lighting) -> None:
        self._show(self._fit(lit(self._given, lighting)))
        self.lighting = lighting
        self._lamp_eye: Vector | None = None

    def prepare(self, pose: Pose) -> None:
        """Call it before each frame. The lamp at the eye depends on the place alone, so runs repeat."""
        if self.scene.has_dark_rooms and self.lighting.has_eye_lamp and (eye := pose.camera.eye) != self._lamp_eye:
            self._lamp_eye, irradiance = eye, eye_lamp_irradiance(self.renderer.sky_share(pose))
            if irradiance != self.scene.eye_lamp:
                self._show(replace(self.scene, eye_lamp=irradiance))

    def _fit(self, scene: Scene) -> Scene:
        if not self.renderer.can_load(scene):
            # More changes will follow, and should not each wait for the compiler.
            old, self.renderer = self.renderer, Renderer(scene, self._seed, editable=True)
            old.close()
        return scene

    def _show(self, scene: Scene) -> None:
        self.renderer.load(scene, Style(), self._seed)
        self.scene = scene

    def close(self) -> None:
        self.renderer.close()
