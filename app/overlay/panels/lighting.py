"""The part of the Source panel that lights the path tracer's scene."""

from dataclasses import replace

from ...sources.source import HasScene
from ...state.actions import Action
from ...state.viewer import ViewerState
from ...tracer.lighting import AUTOMATIC, BUILT_IN_SKY, SKIES, Lighting
from ...tracer.scene import UP_AXES, Sky
from .. import theme
from ..widgets import Ui

_OPEN = "Open a file…"
_MOST_STOPS = 8


def _sky(ui: Ui, state: ViewerState, source: HasScene, lighting: Lighting) -> Lighting:
    skies = (*SKIES, state.images.sky) if state.images.sky else SKIES
    chosen, *labels = (sky if isinstance(sky, str) else sky.name for sky in (lighting.sky, *skies))
    meaning = {BUILT_IN_SKY: "built-in", Sky(): "none"}.get(source.scene.sky, "the scene's")
    ui.label("Sky")
    shown = f"{chosen} ({meaning})" if lighting.sky == AUTOMATIC else chosen
    index = ui.choice("sky", shown, [*labels, _OPEN], "Automatic gives a sky to a mesh that has no light", chosen)
    if index == len(skies):
        state.window.dialog = Action.OPEN_SKY
    elif index is not None:
        lighting = replace(lighting, sky=skies[index])
    if source.scene.environment is None and source.scene.sky == Sky():
        return lighting
    ui.label("Rotation")
    rotation_deg = ui.slider("sky rotation", lighting.rotation_deg, -180, 180, "%.0f°")
    ui.label("Strength")
    stops = ui.slider("sky strength", lighting.stops, -_MOST_STOPS, _MOST_STOPS, "%+.1f stops")
    return replace(lighting, rotation_deg=rotation_deg, stops=stops)


def draw_lighting(ui: Ui, state: ViewerState, source: HasScene) -> None:
    scene, lighting = source.scene, source.lighting
    if mesh := scene.mesh:
        ui.label("Up axis")
        axes = list(UP_AXES)
        if (index := ui.choice("up axis", scene.up_axis, axes, "For a scene that lies on its side")) is not None:
            lighting = replace(lighting, up_axis=axes[index])
        ui.note(f"{mesh.triangles:,} triangles" + f", {mesh.lamps} light{'s' * (mesh.lamps > 1)}" * bool(mesh.lamps))
    if source.left_out:
        ui.note(f"Shown without {', '.join(source.left_out)}.", theme.WARNING)
    ui.heading("Light")
    lighting = _sky(ui, state, source, lighting)
    if scene.has_dark_rooms:
        tip = "A lamp at the eye comes on where the sky is out of sight"
        lighting = replace(lighting, has_eye_lamp=ui.checkbox("Light closed rooms", lighting.has_eye_lamp, tip))
    if lighting != source.lighting:
        state.request(Action.LIGHT, lighting)
