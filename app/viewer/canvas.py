"""Draws the picture in two steps: toned once at its own size into 8 bits, then placed on the screen for each redraw."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray
from OpenGL import GL

from ..frame import Frame
from ..gl.objects import Framebuffer, ScreenProgram, Texture, shader_text
from ..state.geometry import Box, Content, Pane, panes, regions
from ..state.viewer import ViewerState
from .analysis import layer_picture
from .color_views import ToneProgram

PANEL_COLOR = (0.105, 0.113, 0.133)
CANVAS_COLOR = (0.055, 0.06, 0.07)
CHECKER_PX = 10

_Pixels = NDArray[Any] | int  # an int is a GL texture


class Tone(IntEnum):
    COLOR = 0
    DATA = 1
    SIGNED = 2
    DIFFERENCE = 3
    HEAT = 4


@dataclass(frozen=True, eq=False)
class _Recipe:
    tone: Tone
    inputs: dict[str, _Pixels | None]  # by sampler name
    is_srgb: bool = False


def _is_signed(state: ViewerState) -> bool:
    frame = state.host_frame
    return state.layer == "normal" or (frame is not None and state.layer == frame.origins.get("normal"))


def _recipe(state: ViewerState, content: Content) -> _Recipe:
    assert state.result is not None
    frame, denoised = state.result.frame, state.result.denoised
    host = frame if isinstance(frame, Frame) else None
    is_srgb, alpha = (host.srgb, host.alpha) if host else (False, None)
    faults = host.faults if host and state.mark_faults else None
    reference, scores = state.usable_reference, state.scores
    match content:
        case Content.NOISY:
            return _Recipe(Tone.COLOR, {"picture": frame.color, "alpha": alpha, "faults": faults}, is_srgb)
        case Content.DENOISED:
            # Until the first result the noisy frame stands in, under a caption that says so.
            picture = frame.color if denoised is None else denoised
            return _Recipe(Tone.COLOR, {"picture": picture, "alpha": alpha, "faults": faults}, is_srgb)
        case Content.ALBEDO:
            return _Recipe(Tone.DATA, {"picture": frame.albedo})
        case Content.NORMAL:
            return _Recipe(Tone.SIGNED, {"picture": frame.normal})
        case Content.DIFFERENCE:
            return _Recipe(Tone.DIFFERENCE, {"picture": denoised, "other": frame.color}, is_srgb)
        case Content.REFERENCE if reference:
            return _Recipe(Tone.COLOR, {"picture": reference.color, "alpha": reference.alpha}, reference.srgb)
        case Content.NOISY_ERROR | Content.DENOISED_ERROR if scores:
            half = scores.noisy if content is Content.NOISY_ERROR else scores.denoised
            return _Recipe(Tone.HEAT, {"picture": half.error_map})
        case Content.FEATURES if state.features:
            return _Recipe(Tone.HEAT, {"picture": state.features.pixels})
    return _Recipe(Tone.SIGNED if _is_signed(state) else Tone.DATA, {"picture": layer_picture(state)})


class _Toned:
    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self.texture = Texture(*size, GL.GL_RGBA8)
        self.framebuffer = Framebuffer([self.texture])
        self.inputs: list[object] = []  # compared by identity
        self.settings: tuple[object, ...] = ()
        self.has_mipmaps = self.has_alpha = False

    def close(self) -> None:
        self.framebuffer.close()
        self.texture.close()


class Canvas:
    def __init__(self) -> None:
        self._plain = ToneProgram()
        self._view: ToneProgram | None = None
        self._placers: dict[bool, ScreenProgram] = {}
        self._toned: dict[Content, _Toned] = {}
        self._uploads: dict[tuple[Content, str], tuple[NDArray[Any], Texture]] = {}
        self._limit_px = int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE))
        self.upload_ms = 0.0  # in the last draw

    def set_view(self, program: ToneProgram | None) -> None:
        """Takes over the program; None is plain sRGB."""
        if self._view is not None:
            self._view.close()
        self._view = program

    def draw(self, state: ViewerState, bind_target: Callable[[], None]) -> None:
        self.upload_ms = 0.0
        shown = panes(state)
        self._release_all_but({pane.content for pane in shown})
        toned = [self._tone(state, pane.content) for pane in shown]
        bind_target()
        height_px = state.size_px[1]
        _fill(Box(0, 0, *state.size_px), PANEL_COLOR, height_px)
        _fill(regions(state).canvas, CANVAS_COLOR, height_px)
        for pane, picture in zip(shown, toned, strict=True):
            if picture is not None:
                self._place(state, pane, picture)

    def _release_all_but(self, contents: set[Content]) -> None:
        # The two halves stay, so that flipping between them uploads nothing.
        kept = contents | {Content.NOISY, Content.DENOISED} if contents else contents
        for content in set(self._toned) - kept:
            self._toned.pop(content).close()
        for key in [key for key in self._uploads if key[0] not in kept]:
            self._uploads.pop(key)[1].close()

    def _thinned(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Every nth pixel of a picture that is larger than a texture may be."""
        stride = math.ceil(max(pixels.shape[:2]) / self._limit_px)
        return pixels[::stride, ::stride]

    def _texture_of(self, key: tuple[Content, str], pixels: _Pixels) -> int:
        if isinstance(pixels, int):
            return pixels
        held, texture = self._uploads.get(key, (None, None))
        if texture is None or held is not pixels:
            started_s = time.perf_counter()
            thinned = self._thinned(pixels)
            height, width = thinned.shape[:2]
            if texture is None or (texture.width, texture.height) != (width, height):
                if texture is not None:
                    self._uploads.pop(key)[1].close()
                texture = Texture(width, height, GL.GL_R32F if pixels.ndim == 2 else GL.GL_RGBA32F)
            self._uploads[key] = (pixels, texture)
            texture.upload(thinned)
            self.upload_ms += (time.perf_counter() - started_s) * 1000
        return texture.id

    def _tone(self, state: ViewerState, content: Content) -> _Toned | None:
        assert state.result is not None
        recipe, frame = _recipe(state, content), state.result.frame
        inputs = {name: pixels for name, pixels in recipe.inputs.items() if pixels is not None}
        if (picture := inputs.get("picture")) is None:
            return None
        size = (frame.width, frame.height) if isinstance(picture, int) else self._thinned(picture).shape[1::-1]
        toned = self._toned.get(content)
        if toned is None or toned.size != size:
            if toned is not None:
                self._toned.pop(content).close()
            toned = self._toned[content] = _Toned((size[0], size[1]))
        # An 8-bit picture has had its view applied already.
        program = self._view if self._view and recipe.tone is Tone.COLOR and not recipe.is_srgb else self._plain
        # A texture keeps its number when its pixels change, so it is known by the result it belongs to.
        identities = [state.result if isinstance(pixels, int) else pixels for pixels in inputs.values()]
        settings = (program, recipe.tone, tuple(inputs), state.exposure_stops, state.offset)
        if settings == toned.settings and all(a is b for a, b in zip(identities, toned.inputs, strict=True)):
            return toned
        textures = {name: self._texture_of((content, name), pixels) for name, pixels in inputs.items()}
        toned.framebuffer.bind()
        program.draw(
            # Every sampler gets a texture, or it could alias a view's 3D table.
            {name: textures.get(name, textures["picture"]) for name in ("picture", "other", "alpha", "faults")},
            mode=int(recipe.tone),
            is_srgb=recipe.is_srgb,
            has_alpha="alpha" in inputs,
            has_faults="faults" in inputs,
            gain=2.0**state.exposure_stops,
            offset=float(state.offset),
        )
        toned.inputs, toned.settings = list(identities), settings
        toned.has_mipmaps, toned.has_alpha = False, "alpha" in inputs
        return toned

    def _placer(self, checkerboard: bool) -> ScreenProgram:
        if checkerboard not in self._placers:
            text = shader_text("display_srgb.glsl", "display_place.glsl")
            self._placers[checkerboard] = ScreenProgram("#define CHECKERBOARD\n" * checkerboard + text)
        return self._placers[checkerboard]

    def _place(self, state: ViewerState, pane: Pane, toned: _Toned) -> None:
        visible = pane.data.clipped(pane.clip)
        left, top, right, bottom = (
            math.ceil(edge - 0.5) for edge in (visible.x, visible.y, visible.right, visible.bottom)
        )
        if right <= left or bottom <= top:
            return
        GL.glBindTexture(GL.GL_TEXTURE_2D, toned.texture.id)
        if pane.zoom < 0.5 and not toned.has_mipmaps:
            GL.glGenerateMipmap(GL.GL_TEXTURE_2D)
            toned.has_mipmaps = True
        shrinking = GL.GL_LINEAR_MIPMAP_NEAREST if pane.zoom < 0.5 else GL.GL_LINEAR if pane.zoom < 1 else GL.GL_NEAREST
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, shrinking)
        GL.glViewport(left, state.size_px[1] - bottom, right - left, bottom - top)
        data, program = pane.data, self._placer(toned.has_alpha and state.checkerboard)
        # GL counts rows upward and pictures downward.
        corner = ((left - data.x) / data.width, (bottom - data.y) / data.height)
        extent = ((right - left) / data.width, (top - bottom) / data.height)
        program.set(uv_box=(*corner, *extent), square_px=float(CHECKER_PX * state.ui_scale))
        program.draw(toned=toned.texture.id)

    def close(self) -> None:
        self._release_all_but(set())
        self.set_view(None)
        self._plain.close()
        for program in self._placers.values():
            program.close()


def _fill(box: Box, color: tuple[float, float, float], height_px: int) -> None:
    """A clear costs a software rasteriser far less than a blended panel would."""
    GL.glEnable(GL.GL_SCISSOR_TEST)
    GL.glScissor(int(box.x), int(height_px - box.bottom), int(box.width), int(box.height))
    GL.glClearColor(*color, 1.0)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glDisable(GL.GL_SCISSOR_TEST)
