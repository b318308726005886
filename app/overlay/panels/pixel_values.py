"""At high zoom, each pixel's stored values are written in it."""

import math

import numpy as np

from ....gpu.transfer import LUMINANCE, Image
from ...state.contents import Layers, layers_of
from ...state.geometry import Pane, panes
from ...state.view import Channel, Coloring
from ...state.viewer import ViewerState
from ..binding import imgui
from ..theme import TEXT, WELL, Color, packed
from ..widgets import Ui

SMALLEST_PIXEL_PX = 68
_CHANNEL_COLORS: tuple[Color, ...] = ((1.0, 0.55, 0.5, 1.0), (0.55, 0.95, 0.55, 1.0), (0.55, 0.72, 1.0, 1.0), TEXT)


def _span(start: float, end: float, origin: float, step: float, count: int) -> slice:
    return slice(max(math.floor((start - origin) / step), 0), min(math.ceil((end - origin) / step), count))


def _lines(state: ViewerState, layers: Layers, rows: slice, columns: slice) -> list[tuple[Image, Color]]:
    assert layers.picture is not None
    values, channel = np.atleast_3d(layers.picture.region(rows, columns)), state.view.tone.channel
    if values.shape[2] != 3:
        return [(plane, TEXT) for plane in np.moveaxis(values, 2, 0)]
    alpha = layers.frame.buffers.get("alpha") if layers.frame else None
    with np.errstate(all="ignore"):
        if layers.other and layers.other.picture:
            values = np.abs(values - layers.other.picture.region(rows, columns))
        if channel is Channel.LUMINANCE:
            return [(values @ LUMINANCE, TEXT)]
    planes = [*np.moveaxis(values, 2, 0), alpha.region(rows, columns) if alpha else np.ones_like(values[..., 0])]
    lines = list(zip(planes, _CHANNEL_COLORS, strict=True))
    return (
        lines[: 3 + (alpha is not None and layers.coloring is Coloring.LIGHT)] if not channel else [lines[channel - 1]]
    )


def _write(ui: Ui, state: ViewerState, pane: Pane) -> None:
    layers, clip, data = layers_of(state, pane.content), pane.clip, pane.data
    if layers.picture is None:
        return
    rows = _span(clip.y, clip.bottom, data.y, pane.zoom, layers.picture.height)
    columns = _span(clip.x, clip.right, data.x, pane.pixel_width, layers.picture.width)
    if rows.start >= rows.stop or columns.start >= columns.stop:
        return
    lines, line_px = _lines(state, layers, rows, columns), imgui.get_font_size()
    canvas, half_px, half_height_px = imgui.get_background_draw_list(), ui.px(31), len(lines) * line_px / 2
    canvas.push_clip_rect(clip.x, clip.y, clip.right, clip.bottom)
    for row, column in np.ndindex(lines[0][0].shape):
        x = data.x + (columns.start + column + 0.5) * pane.pixel_width
        top = data.y + (rows.start + row + 0.5) * pane.zoom - half_height_px
        canvas.add_rect_filled(x - half_px, top, x + half_px, top + 2 * half_height_px + 1, packed(WELL, 0.6))
        for index, (plane, color) in enumerate(lines):
            ui.write(x, top + index * line_px, f"{plane[row, column]:.4g}", color, 0.5, canvas)
    canvas.pop_clip_rect()


def draw_pixel_values(ui: Ui, state: ViewerState) -> None:
    for pane in panes(state):
        if min(pane.zoom, pane.pixel_width) >= ui.px(SMALLEST_PIXEL_PX):
            with ui.small():
                _write(ui, state, pane)
