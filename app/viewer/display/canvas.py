"""Draws the picture in two steps: toned once at its own size into 8 bits, then placed on the screen for each redraw."""

from collections.abc import Callable

import numpy as np
from OpenGL import GL

from ...frame import Frame
from ...gl.objects import Target
from ...gl.pictures import Slot
from ...picture import Picture, picture_of
from ...sources.source import HasCamera
from ...state.contents import SIDES, Content, Layers, layers_of
from ...state.geometry import Box, Pane, panes, regions
from ...state.view import Coloring
from ...state.viewer import ViewerState
from .placing import Placement, Placer, uncovered
from .tone_shader import Switches, ToneShader

PANEL_COLOR = (0.105, 0.113, 0.133)
CANVAS_COLOR = (0.055, 0.06, 0.07)
_SAMPLERS = ("picture", "other", "alpha", "faults")


class _Toned:
    """One content: the textures that go into it, and what comes out."""

    def __init__(self) -> None:
        self.slots = {name: Slot() for name in _SAMPLERS}
        self.inputs: dict[str, Picture] = {}
        self.made_from: object = None
        self.has_mipmaps = False
        self.target, self.widened = Target(), Target()
        self._faults: tuple[Frame, Picture] | None = None

    def faults_of(self, frame: Frame) -> Picture | None:
        if frame.diagnosis.faults is None:
            return None
        if self._faults is None or self._faults[0] is not frame:
            self._faults = frame, picture_of(frame.diagnosis.faults.astype(np.float32))
        return self._faults[1]

    def make_mipmaps(self) -> None:
        if not self.has_mipmaps:
            GL.glBindTexture(GL.GL_TEXTURE_2D, self.target.texture.id)
            GL.glGenerateMipmap(GL.GL_TEXTURE_2D)
            self.has_mipmaps = True

    def close(self) -> None:
        self.target.close()
        self.widened.close()
        for slot in self.slots.values():
            slot.close()


class Canvas:
    def __init__(self) -> None:
        self._plain = ToneShader()
        self._view: ToneShader | None = None
        self._placer = Placer()
        self._toned: dict[Content, _Toned] = {}
        self.stored: int = GL.GL_RGBA8  # the format of its display values

    def set_view(self, program: ToneShader | None) -> None:
        """Takes over the program; None is plain sRGB."""
        if self._view is not None:
            self._view.close()
        self._view = program

    def upload(self, state: ViewerState) -> None:
        """The first part of `draw`, for a caller who times it apart."""
        contents = {pane.content for pane in panes(state)}
        # The two sides stay, so that flipping between them uploads nothing.
        for content in set(self._toned) - (contents and contents | set(SIDES)):
            self._toned.pop(content).close()
        for content in contents:
            if content not in self._toned:
                self._toned[content] = _Toned()
            toned, layers = self._toned[content], layers_of(state, content)
            frame = layers.frame if layers.coloring is Coloring.LIGHT else None
            inputs = {
                "picture": layers.picture,
                "other": layers.other.picture if layers.other else None,
                "alpha": frame.buffers.get("alpha") if frame else None,
                "faults": toned.faults_of(frame) if frame and state.view.mark_faults and content in SIDES else None,
            }
            toned.inputs = {name: picture for name, picture in inputs.items() if picture and layers.picture}
            for name, picture in toned.inputs.items():
                toned.slots[name].texture_of(picture)

    def draw(self, state: ViewerState, bind_target: Callable[[], None]) -> None:
        self.upload(state)
        placed = [(pane, self._toned[pane.content], Placement(pane)) for pane in panes(state)]
        shown = [(pane, toned, at) for pane, toned, at in placed if toned.inputs and not at.is_empty]
        # Step by step for all panes: software GL stops until a texture that it is to read has been drawn.
        for pane, toned, _ in shown:
            self._tone(state, layers_of(state, pane.content), toned)
        for pane, toned, at in shown:
            if _is_smooth(state, pane):
                self._placer.widen(toned.target.texture, at, state.window, toned.widened, self.stored)
            elif at.needs_mipmaps:
                toned.make_mipmaps()
        bind_target()
        height_px = state.window.size_px[1]
        fill(Box(0, 0, *state.window.size_px), PANEL_COLOR, height_px)
        for band in uncovered(regions(state).canvas, [at for _, _, at in shown]):
            fill(band, CANVAS_COLOR, height_px)
        for pane, toned, at in shown:
            is_smooth, checkerboard = _is_smooth(state, pane), "alpha" in toned.inputs and state.view.checkerboard
            texture = (toned.widened if is_smooth else toned.target).texture
            self._placer.place(texture, at, state.window, is_widened=is_smooth, checkerboard=checkerboard)

    def _tone(self, state: ViewerState, layers: Layers, toned: _Toned) -> None:
        frame, other, tone = layers.frame, layers.other.frame if layers.other else None, state.view.tone
        is_srgb = bool(frame and frame.encoding.srgb)
        # An 8-bit picture has had its view applied already.
        program = self._view if self._view and layers.coloring is Coloring.LIGHT and not is_srgb else self._plain
        if (made_from := (program, layers.coloring, layers.span, toned.inputs, tone, self.stored)) == toned.made_from:
            return
        textures = {name: toned.slots[name].texture_of(picture) for name, picture in toned.inputs.items()}
        toned.target.bind(toned.slots["picture"].size_of(toned.inputs["picture"]), self.stored)
        program.draw(
            # Every sampler gets a texture, or it could alias a view's 3D table.
            {name: textures.get(name, textures["picture"]) for name in _SAMPLERS},
            Switches(
                mode=layers.coloring,
                channel=tone.channel,
                is_srgb=is_srgb,
                other_is_srgb=bool(other and other.encoding.srgb),
                false_color=tone.false_color,
                has_alpha="alpha" in textures,
                has_faults="faults" in textures,
                gamma=float(tone.gamma),
                middle=sum(layers.span) / 2,
                extent=layers.span[1] - layers.span[0],
            ),
            primaries=_primaries(frame if program.takes_rec709 else None),
            other_primaries=_primaries(other),
            gain=2.0**tone.exposure_stops,
            offset=float(tone.offset),
        )
        toned.made_from, toned.has_mipmaps = made_from, False

    def close(self) -> None:
        self.set_view(None)
        self._plain.close()
        for toned in self._toned.values():
            toned.close()
        self._placer.close()


def _is_smooth(state: ViewerState, pane: Pane) -> bool:
    """Files keep their square pixels, and so does a renderer's full-size picture for a user who zooms in on it."""
    is_scene = state.can(HasCamera) is not None and pane.content is not Content.FEATURES
    return is_scene and pane.zoom > 1 and (state.view.zoom is None or pane.zoom != pane.view_zoom)


def _primaries(frame: Frame | None) -> object:
    return np.eye(3) if frame is None or frame.encoding.to_rec709 is None else frame.encoding.to_rec709


def fill(box: Box, color: tuple[float, float, float], height_px: int) -> None:
    """A clear costs a software rasteriser far less than a blended panel would."""
    GL.glEnable(GL.GL_SCISSOR_TEST)
    GL.glScissor(int(box.x), int(height_px - box.bottom), int(box.width), int(box.height))
    GL.glClearColor(*color, 1.0)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glDisable(GL.GL_SCISSOR_TEST)
