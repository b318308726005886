"""Keeps a renderer fit for a scene and its lighting, as either changes."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from ..camera import Vector
from .film import Film
from .lighting import Lighting, eye_lamp_irradiance, lit
from .renderer import Renderer, Style
from .scene import Pose, Scene

_TRIAL_SIZE, _TRIAL_SAMPLES = (32, 18), 8
_DARK = 0.01  # the radiance of a white surface
# The share of what is in view that must be brighter. Lamps are meant as the lighting; a glow may be a detail.
_LIT_BY_LAMPS, _LIT_BY_GLOW = 0.05, 0.25


class LitRenderer:
    def __init__(self, scene: Scene, lighting: Lighting, seed: int) -> None:
        self._seed, self.renderer = seed, Renderer(lit(scene, lighting, is_dark=False), seed)
        self._light(scene, lighting, is_dark=self._is_dark(scene, lighting))

    def load(self, scene: Scene, lighting: Lighting) -> None:
        """If it raises, the last scene stays."""
        shown = lit(scene, lighting, is_dark=False)
        if not self.renderer.can_load(shown):
            # More changes will follow, and should not each wait for the compiler.
            old, self.renderer = self.renderer, Renderer(shown, self._seed, editable=True)
            old.close()
        self._light(
            scene, lighting, is_dark=self.scene.is_dark if scene is self.given else self._is_dark(scene, lighting)
        )

    def _light(self, scene: Scene, lighting: Lighting, *, is_dark: bool) -> None:
        self._show(lit(scene, lighting, is_dark=is_dark))
        self.given, self.lighting = scene, lighting
        self._lamp_eye: Vector | None = None

    def prepare(self, pose: Pose) -> None:
        """Call it before each frame. The lamp at the eye depends on the place alone, so runs repeat."""
        if self.scene.is_dark and self.lighting.has_eye_lamp and (eye := pose.camera.eye) != self._lamp_eye:
            self._lamp_eye, irradiance = eye, eye_lamp_irradiance(self.renderer.sky_share(pose))
            if irradiance != self.scene.eye_lamp:
                self._show(replace(self.scene, eye_lamp=irradiance))

    def _show(self, scene: Scene) -> None:
        self.renderer.load(scene, Style(), self._seed)
        self.scene = scene

    def _is_dark(self, scene: Scene, lighting: Lighting) -> bool:
        """By a small trial picture with no sky."""
        unlit = replace(lit(scene, lighting, is_dark=False), camera=scene.camera, sky_strength=0.0)
        if unlit.mesh is None:
            return False
        if not unlit.mesh.has_lights and all(shape.material.kind != "light" for shape in unlit.shapes):
            return True
        glow, (color, albedo, normal) = self._trial(replace(unlit, bounces=0))[0], self._trial(unlit)
        seen = normal > 0
        if not seen.any() or (glow[seen] > _DARK).mean() > 0.9:
            return False
        reflecting = seen & (glow <= _DARK)
        lit_share = (color[reflecting] > _DARK * np.maximum(albedo[reflecting], 0.01)).mean()
        return bool(lit_share < (_LIT_BY_LAMPS if unlit.mesh.lamps else _LIT_BY_GLOW))

    def _trial(self, scene: Scene) -> list[np.ndarray]:
        """The largest channel of the colour, the albedo and the normal."""
        self.renderer.load(scene, Style(), 0)
        with closing(Film(*_TRIAL_SIZE)) as film:
            self.renderer.add_samples(film, scene.camera, _TRIAL_SAMPLES)
            return [np.abs(buffer).max(axis=2) for buffer in np.split(film.read(), 3, axis=2)]

    def close(self) -> None:
        self.renderer.close()
