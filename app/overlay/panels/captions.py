"""What is drawn on the canvas itself: captions above the panes, the wipe, window borders and marks on faulty pixels."""

from typing import Any

import imgui
import numpy as np

from ...state.geometry import CAPTION_PX, Box, Content, Pane, panes, regions, wipe_x
from ...state.viewer import ViewerState
from .. import theme
from ..theme import packed
from ..widgets import Ui

MOST_RINGS = 200
_NAMES = {
    Content.NOISY: "Noisy",
    Content.DENOISED: "Denoised",
    Content.ALBEDO: "Albedo",
    Content.NORMAL: "Normal",
    Content.DIFFERENCE: "Difference",
    Content.REFERENCE: "Reference",
    Content.NOISY_ERROR: "FLIP error, noisy",
    Content.DENOISED_ERROR: "FLIP error, denoised",
    Content.LAYER: "Layer",
    Content.FEATURES: "Feature maps",
}


def psnr_text(psnr_db: float | None) -> str:
    return "identical" if psnr_db is None else f"{psnr_db:.2f} dB"


def _detail(state: ViewerState, content: Content) -> str:
    result, scores, features = state.result, state.scores, state.features
    assert result is not None
    match content:
        case Content.NOISY:
            samples = result.shot.samples
            layer = state.host_frame.origins.get("color") if state.host_frame else None
            parts = [
                f"{samples} sample{'s' * (samples > 1)}" if samples else layer,
                scores and psnr_text(scores.noisy.psnr_db),
            ]
            return " · ".join(part for part in parts if part)
        case Content.DENOISED if result.info is None:
            return "denoising…" if state.denoising else "failed, so this is the noisy frame"
        case Content.DENOISED if result.info:
            parts = [result.info.model, scores and psnr_text(scores.denoised.psnr_db), "updating…" * state.denoising]
            return " · ".join(part for part in parts if part)
        case Content.ALBEDO | Content.NORMAL:
            return "none in this frame" if getattr(result.frame, content.name.lower()) is None else ""
        case Content.DIFFERENCE:
            return "|denoised - noisy|"
        case Content.REFERENCE if state.reference:
            return state.reference.name
        case Content.NOISY_ERROR | Content.DENOISED_ERROR if scores:
            return f"mean {(scores.noisy if content is Content.NOISY_ERROR else scores.denoised).flip:.4f}"
        case Content.FEATURES if features:
            which = f"{features.shape[2]} channels" if features.channel is None else f"channel {features.channel}"
            return f"{features.layer} · {which} · Esc goes back"
    return f"{state.layer} · Esc goes back"


def _caption(ui: Ui, state: ViewerState, pane: Pane, strip: Box, align: float, canvas: Any) -> None:
    name, gap_px = _NAMES[pane.content], ui.px(8)
    detail = ui.fitted(_detail(state, pane.content), strip.width - ui.width_of(name) - 3 * gap_px)
    width_px = ui.width_of(name) + (gap_px + ui.width_of(detail) if detail else 0)
    x = strip.x + gap_px + align * (strip.width - 2 * gap_px - width_px)
    y = strip.middle[1] - imgui.get_font_size() / 2
    color = {Content.NOISY: theme.NOISY, Content.DENOISED: theme.ACCENT}.get(pane.content, theme.TEXT)
    ui.write(ui.write(x, y, name, color, on=canvas) + gap_px, y, detail, theme.MUTED, on=canvas)


def _borders_and_marks(ui: Ui, state: ViewerState, pane: Pane, canvas: Any) -> None:
    canvas.push_clip_rect(pane.clip.x, pane.clip.y, pane.clip.right, pane.clip.bottom)
    if pane.display != pane.data:
        box = pane.display
        canvas.add_rect(box.x, box.y, box.right, box.bottom, packed(theme.MUTED), thickness=ui.px(1))
    frame = state.host_frame
    if state.mark_faults and frame and frame.faults is not None and pane.content in (Content.NOISY, Content.DENOISED):
        # One pixel is lost when the picture is shrunk, so a few are ringed as well as coloured.
        faults = np.flatnonzero(frame.faults)
        for row, column in (divmod(int(index), frame.width) for index in faults[:: len(faults) // MOST_RINGS + 1]):
            x, y = pane.data.x + (column + 0.5) * pane.zoom, pane.data.y + (row + 0.5) * pane.zoom
            canvas.add_circle(x, y, ui.px(7) + pane.zoom * 0.7, packed(theme.FAULT), 16, ui.px(1.5))
    canvas.pop_clip_rect()


def _wipe(ui: Ui, x: float, picture: Box, canvas: Any) -> None:
    y, radius_px, arrow_px = picture.middle[1], ui.px(12), ui.px(4)
    canvas.add_rect_filled(x - ui.px(1), picture.y, x + ui.px(1), picture.bottom, packed(theme.TEXT, 0.9))
    canvas.add_circle_filled(x, y, radius_px, packed(theme.TEXT), 24)
    for side in (-1, 1):
        base, point = x + side * ui.px(3), x + side * ui.px(8)
        canvas.add_triangle_filled(base, y - side * arrow_px, point, y, base, y + side * arrow_px, packed(theme.WELL))
    ui.controls["wipe"] = Box(x - radius_px, y - radius_px, 2 * radius_px, 2 * radius_px)


def _welcome(ui: Ui, state: ViewerState, area: Box, canvas: Any) -> None:
    if state.wanted and not state.wanted.problem:
        title, hint = "Loading…", state.wanted.name
    elif state.listening_on:
        title, hint = "Waiting for a renderer", f"Listening on {state.listening_on} for tev's protocol"
    else:
        title, hint = "Drop a render here", "An image, several passes together, or a folder of frames"
    x, y = area.middle
    with imgui.font(ui.fonts.title):
        ui.write(x, y - ui.px(30), title, align=0.5, on=canvas)
    ui.write(x, y + ui.px(4), ui.fitted(hint, area.width), theme.MUTED, 0.5, canvas)


def draw_captions(ui: Ui, state: ViewerState) -> None:
    canvas, area, shown = imgui.get_background_draw_list(), regions(state).canvas, panes(state)
    canvas.push_clip_rect(area.x, area.y, area.right, area.bottom)
    if not shown:
        _welcome(ui, state, area, canvas)
    wipe_px = wipe_x(shown)
    for index, pane in enumerate(shown):
        strip = Box(pane.area.x, pane.area.y - ui.px(CAPTION_PX), pane.area.width, ui.px(CAPTION_PX))
        if wipe_px is None:
            _caption(ui, state, pane, strip, 0.5, canvas)
        else:
            half = Box(strip.x + index * strip.width / 2, strip.y, strip.width / 2, strip.height)
            _caption(ui, state, pane, half, index, canvas)
        _borders_and_marks(ui, state, pane, canvas)
    if wipe_px is not None:
        _wipe(ui, wipe_px, shown[0].area, canvas)
    canvas.pop_clip_rect()
