"""Puts a toned picture into its pane: shrunk, as square pixels, or enlarged with a bicubic filter."""

import math

from OpenGL import GL

from ...gl.objects import ScreenProgram, Target, Texture, shader_text
from ...state.geometry import Box, Pane
from ...state.view import Window

CHECKER_PX = 10


class Placement:
    """Where a pane's picture covers whole pixels of the window."""

    def __init__(self, pane: Pane) -> None:
        visible, data, self.zoom = pane.data.clipped(pane.clip), pane.data, pane.zoom
        edges = visible.x, visible.y, visible.right, visible.bottom
        self.left, top, right, self.bottom = (math.ceil(edge - 0.5) for edge in edges)
        self.width, self.height = right - self.left, self.bottom - top
        # The start and extent in the picture. GL counts rows upward and pictures downward.
        self.across = (self.left - data.x) / data.width, self.width / data.width
        self.down = (self.bottom - data.y) / data.height, -self.height / data.height

    @property
    def is_empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    @property
    def needs_mipmaps(self) -> bool:
        return self.zoom < 0.5


def uncovered(canvas: Box, placements: list[Placement]) -> list[Box]:
    """The bands above and below pictures that span the canvas side by side, or else all of it."""
    rows = {(at.bottom - at.height, at.bottom) for at in placements}
    if len(rows) != 1 or sum(at.width for at in placements) != canvas.width:
        return [canvas]
    top, bottom = rows.pop()
    return [
        Box(canvas.x, start, canvas.width, end - start) for start, end in ((canvas.y, top), (bottom, canvas.bottom))
    ]


class Placer:
    def __init__(self) -> None:
        text = shader_text("srgb.glsl", "display_place.glsl")
        kinds = "PLAIN", "CHECKERBOARD", "CUBIC_AXIS 0", "CUBIC_AXIS 1"
        self._programs = [ScreenProgram(f"#define {kind}\n{text}") for kind in kinds]
        self._plain, self._checkered, self._along_rows, self._along_columns = self._programs

    def widen(self, toned: Texture, at: Placement, window: Window, target: Target, stored: int) -> None:
        """The first pass of the bicubic filter, along the rows."""
        # As wide as the window, so that dragging the wipe allocates nothing.
        target.bind((window.size_px[0], toned.height), stored)
        GL.glViewport(0, 0, at.width, toned.height)
        _shrink_with(toned, GL.GL_NEAREST)
        self._along_rows.set(uv_box=(at.across[0], 0, at.across[1], 1), texels=float(toned.width))
        self._along_rows.draw(toned=toned.id)

    def place(self, texture: Texture, at: Placement, window: Window, *, is_widened: bool, checkerboard: bool) -> None:
        filtered = GL.GL_LINEAR_MIPMAP_NEAREST if at.needs_mipmaps else GL.GL_LINEAR
        _shrink_with(texture, filtered if at.zoom < 1 else GL.GL_NEAREST)
        GL.glViewport(at.left, window.size_px[1] - at.bottom, at.width, at.height)
        across = (0, at.width / texture.width) if is_widened else at.across
        program = self._along_columns if is_widened else self._checkered if checkerboard else self._plain
        program.set(
            uv_box=(across[0], at.down[0], across[1], at.down[1]),
            texels=float(texture.height),
            square_px=float(CHECKER_PX * window.ui_scale),
        )
        program.draw(toned=texture.id)

    def close(self) -> None:
        for program in self._programs:
            program.close()


def _shrink_with(texture: Texture, method: int) -> None:
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture.id)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, method)
