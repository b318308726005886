"""What is drawn on the canvas itself: captions above the panes, the wipe, window borders and marks on faulty pixels."""

from typing import Any

import numpy as np

from ...sources.source import Converges
from ...state.compare import Scores
from ...state.contents import ERRORS, GUIDE_OF, SIDES, Content, layers_of
from ...state.geometry import CAPTION_PX, Box, Pane, panes, regions, wipe_x
from ...state.results import Result
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui

MOST_RINGS = 200
_NAMES = {
    Content.ALBEDO: "Albedo",
    Content.NORMAL: "Normal",
    Content.DIFFERENCE: "Difference",
    Content.REFERENCE: "Reference",
    Content.REJECTED: "History rejected",
    Content.LAYER: "Layer",
    Content.FEATURES: "Feature maps",
}
SIDE_COLORS = (theme.NOISY, theme.ACCENT)


def side_names(state: ViewerState) -> tuple[str, str]:
    return ("A", "B") if state.compare.against else ("Noisy", "Denoised")


def psnr_text(scores: Scores) -> str:
    if scores.psnr_db is not None:
        return f"{scores.psnr_db:.2f} dB"
    return "identical" if scores.identical else "same in 0 to 1"


def _how_denoised(state: ViewerState, result: Result) -> list[str]:
    if result.denoised is None:
        return ["failed, so this is the noisy frame" if result.settings else "denoising…"]
    if result.info is None:
        return ["data, so not denoised" if result.frame.is_data else f"already denoised with {result.model}"]
    return [result.info.model, "temporal" * result.is_temporal, "updating…" * state.denoising.is_busy]


def _side_detail(state: ViewerState, index: int) -> str:
    side, against, scores = state.sides[index], state.compare.against, state.scores[index]
    if side.problem or side.result is None:
        return side.problem or ""
    frame, parts = side.result.frame, []
    if against:
        parts = [frame.name, "noisy" * (not side.is_denoised)]
    if side.is_denoised:
        parts += _how_denoised(state, side.result)
    elif frame.live.samples:
        parts.append(f"{frame.live.samples} sample{'s' * (frame.live.samples > 1)}")
    elif frame.live.averaged_frames > 1:
        parts.append(f"mean of {frame.live.averaged_frames} frames")
    elif not against:
        parts.append(frame.origin.roles.get("color", ""))
    if not side.is_denoised and not against and (source := state.can(Converges)) and source.has_converged:
        parts.append("done")
    return " · ".join(filter(None, [*parts, psnr_text(scores) if scores and state.usable_reference else ""]))


def _words(state: ViewerState, content: Content) -> tuple[str, str]:
    """A pane's name, and what is said after it."""
    names, features, result = side_names(state), state.inspection.features, state.result
    assert result is not None
    if content in SIDES:
        return names[SIDES.index(content)], _side_detail(state, SIDES.index(content))
    if content in ERRORS:
        scores, whose = state.scores[ERRORS.index(content)], names[ERRORS.index(content)]
        whose = whose if state.usable_reference else "A against B"
        return "FLIP error", f"{whose} · mean {scores.flip:.4f}" if scores and scores.flip is not None else whose
    detail = f"{state.view.layer} · Esc goes back"
    match content:
        case Content.ALBEDO | Content.NORMAL:
            detail = "" if GUIDE_OF[content] in result.frame.buffers else "none in this frame"
        case Content.DIFFERENCE:
            detail = state.sides[1].problem or ("|B - A|" if state.compare.against else "|denoised - noisy|")
        case Content.REFERENCE if state.compare.reference:
            detail = state.compare.reference.name
        case Content.REJECTED:
            detail = "bright is where" if result.rejected else "only for a live source, with Temporal on (T)"
        case Content.FEATURES if features:
            which = f"{features.shape[2]} channels" if features.channel is None else f"channel {features.channel}"
            detail = f"{features.layer} · {which} · Esc goes back"
    return _NAMES[content], detail


def _caption(ui: Ui, state: ViewerState, pane: Pane, strip: Box, align: float, canvas: Any) -> None:
    (name, detail), gap_px = _words(state, pane.content), ui.px(8)
    detail = ui.fitted(detail, strip.width - ui.width_of(name) - 3 * gap_px)
    width_px = ui.width_of(name) + (gap_px + ui.width_of(detail) if detail else 0)
    x = strip.x + gap_px + align * (strip.width - 2 * gap_px - width_px)
    y = strip.middle[1] - imgui.get_font_size() / 2
    color = dict(zip(SIDES, SIDE_COLORS, strict=True)).get(pane.content, theme.TEXT)
    ui.write(ui.write(x, y, name, color, on=canvas) + gap_px, y, detail, theme.MUTED, on=canvas)


def _borders_and_marks(ui: Ui, state: ViewerState, pane: Pane, canvas: Any) -> None:
    canvas.push_clip_rect(pane.clip.x, pane.clip.y, pane.clip.right, pane.clip.bottom)
    if pane.display != pane.data:
        box = pane.display
        canvas.add_rect(box.x, box.y, box.right, box.bottom, packed(theme.MUTED), thickness=ui.px(1))
    frame = layers_of(state, pane.content).frame
    if state.view.mark_faults and frame and frame.diagnosis.faults is not None and pane.content in SIDES:
        # One pixel is lost when the picture is shrunk, so a few are ringed as well as coloured.
        faults = np.flatnonzero(frame.diagnosis.faults)
        for row, column in (divmod(int(index), frame.width) for index in faults[:: len(faults) // MOST_RINGS + 1]):
            x, y = pane.data.x + (column + 0.5) * pane.pixel_width, pane.data.y + (row + 0.5) * pane.zoom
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
    if state.images.wanted and not state.images.wanted.problem:
        title, hint = "Loading…", state.images.wanted.name
    elif state.images.progress:
        title, hint = "Loading…", ""
    elif state.images.listening_on:
        title, hint = "Waiting for a renderer", f"Listening on {state.images.listening_on} for tev's protocol"
    else:
        title, hint = "Drop a render here", "An image, several passes, a folder of frames, or a 3D scene"
    x, y = area.middle
    with imgui.font(ui.fonts.title):
        ui.write(x, y - ui.px(30), title, align=0.5, on=canvas)
    ui.write(x, y + ui.px(4), ui.fitted(hint, area.width), theme.MUTED, 0.5, canvas)


def _progress(ui: Ui, step: str, share: float, area: Box, canvas: Any) -> None:
    (x, y), half_px, pad_px = area.middle, min(ui.px(190), area.width / 2), ui.px(14)
    left, right, bar_y = x - half_px + pad_px, x + half_px - pad_px, y + ui.px(42)
    canvas.add_rect_filled(x - half_px, y + ui.px(4), x + half_px, y + ui.px(60), packed(theme.WELL, 0.92), ui.px(6))
    ui.write(x, y + pad_px, ui.fitted(step, right - left, keep_end=True), align=0.5, on=canvas)
    for end, color in ((right, packed(theme.MUTED, 0.35)), (left + share * (right - left), packed(theme.ACCENT))):
        canvas.add_rect_filled(left, bar_y, end, bar_y + ui.px(5), color)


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
    if state.images.progress:
        _progress(ui, *state.images.progress, area, canvas)
    canvas.pop_clip_rect()
